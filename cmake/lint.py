"""Check the format of all C++ and Python, and lint what has changed.

clang-tidy takes seconds a file, so by default it sees only files that differ from the upstream branch, or, where
there is no difference, from the commit a day before HEAD; UNET_LINT_BASE names another commit. A changed header is
checked through one file that includes it. A file that has passed with the same content and headers is not run again.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "libunet-lint"
PYTHON_TOOLS = ["ruff==0.14.0", "mypy==1.18.2", "numpy==2.2.6"]
# From version 22 on it does not search system headers, which makes it four times as fast.
TIDY = "clang-tidy-22"
CONFIGS = [".clang-tidy", "tests/.clang-tidy"]


def git(*words: str) -> list[str]:
    return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True).stdout.splitlines()


def project_files(*suffixes: str) -> list[str]:
    names = git("ls-files", "--cached", "--others", "--exclude-standard")
    if not names:
        sys.exit("the lint needs a git checkout")
    return sorted(name for name in names if name.endswith(suffixes) and (ROOT / name).exists())


def changed_files() -> set[str] | None:
    """None stands for all."""
    base = [os.environ["UNET_LINT_BASE"]] if "UNET_LINT_BASE" in os.environ else git("merge-base", "HEAD", "@{u}")
    if "UNET_LINT_BASE" not in os.environ and base in ([], git("rev-parse", "HEAD")):
        committed = git("log", "-1", "--format=%ct")
        base = git("rev-list", "-1", f"--before={int(committed[0]) - 86400}", "HEAD") if committed else []
    if not base:
        return None
    return {*git("diff", "--name-only", base[0]), *git("ls-files", "--others", "--exclude-standard")}


@functools.cache
def direct_includes(name: str) -> list[str]:
    found = re.findall(r'^#include "(.+)"', (ROOT / name).read_text(), re.MULTILINE)
    return [header for header in found if (ROOT / header).exists()]


@functools.cache
def with_includes(name: str) -> frozenset[str]:
    return frozenset([name]).union(*map(with_includes, direct_includes(name)))


def choose_units(units: list[str], changed: set[str] | None) -> list[str]:
    if changed is None:
        return units
    chosen = [unit for unit in units if unit in changed]
    for header in sorted(changed):
        if not any(header in with_includes(unit) for unit in chosen):
            chosen += [unit for unit in units if header in with_includes(unit)][:1]
    return chosen


def cuda_flags(nvcc: Path, build: Path) -> list[str]:
    """What clang needs to parse a toolkit that is newer than itself."""
    toolkit = nvcc.resolve().parent.parent
    (CACHE / "include").mkdir(exist_ok=True)
    (CACHE / "include/texture_fetch_functions.h").touch()
    return [
        *("--", "-x", "cuda", "-std=c++20", "--cuda-host-only", f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_86"),
        *("-Wno-unknown-cuda-version", "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__", "-DUNET_HAS_CUDA=true", f"-I{ROOT}"),
        *("-isystem", f"{toolkit}/include/cccl", "-isystem", f"{CACHE}/include"),
        *("-isystem", f"{build}/tools/cpp/include"),
    ]


def plain_commands(build: Path) -> list[dict[str, str]]:
    """Writes a command for each source to the build's lint/ folder, with no merged units and no precompiled headers.

    Both would hide a missing include, and clang cannot read GCC's headers.
    """
    commands = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command, unit = re.sub(r"-include \S*cmake_pch\.hxx", "", entry["command"]), entry["file"]
        merged = Path(unit).parent.name == "merged"
        sources = re.findall(r'"(.+\.(?:cpp|cu))"', Path(unit).read_text()) if merged else [unit]
        for source in (str(ROOT / name) for name in sources):
            commands.append(entry | {"file": source, "command": command.replace(unit, source)})
    (build / "lint").mkdir(exist_ok=True)
    (build / "lint/compile_commands.json").write_text(json.dumps(commands))
    return commands


def tidy(build: Path, everything: bool) -> bool:
    commands = plain_commands(build)
    built = {os.path.relpath(command["file"], ROOT) for command in commands}
    nvcc = re.search(r"^CMAKE_CUDA_COMPILER:\w+=(.+)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    compiler = nvcc[1] if nvcc else shutil.which("nvcc")
    has_cuda = compiler is not None and any(name.endswith(".cu") for name in built)
    units = [name for name in project_files(".c", ".cpp", ".cu") if has_cuda or name in built]
    version = subprocess.check_output([TIDY, "--version"]).splitlines()[0]

    def check(unit: str) -> bool:
        contents = [(ROOT / name).read_bytes() for name in [*CONFIGS, *sorted(with_includes(unit))]]
        stamp = CACHE / hashlib.sha256(b"\0".join([version, unit.encode(), *contents])).hexdigest()
        if stamp.exists():
            return True
        flags = cuda_flags(Path(str(compiler)), build) if unit.endswith(".cu") else ["-p", str(build / "lint")]
        done = subprocess.run([TIDY, "--quiet", unit, *flags], cwd=ROOT, capture_output=True, text=True)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    chosen = choose_units(units, None if everything else changed_files())
    print(f"clang-tidy: {len(chosen)} of {len(units)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(check, chosen)))


def python_tool(name: str) -> str:
    environment = CACHE / "-".join(PYTHON_TOOLS).replace("==", "-")
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", *PYTHON_TOOLS], check=True)
        (environment / "ready").touch()
    return str(environment / "bin" / name)


def spells_no_flag(names: list[str]) -> bool:
    """The callers of the embeddable layers have no command line."""
    embeddable = [name for name in names if re.match(r"core/|kernels/|nn/(?!train/)", name)]
    found = [name for name in embeddable if re.search(r'("|//).*--[a-z]{2}', (ROOT / name).read_text())]
    for name in found:
        print(f"{name} spells a flag; throw an error of its own type, and let the tool add the flag")
    return not found


def passes(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--all", action="store_true", help="run clang-tidy on every file")
    parser.add_argument("--format", action="store_true", help="reformat the files, and check nothing")
    options = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    cpp, python = project_files(".h", ".c", ".cpp", ".cu", ".cuh"), project_files(".py", ".pyi", ".ipynb")

    if options.format:
        results = [passes("clang-format", "-i", *cpp), passes(python_tool("ruff"), "format", "--no-cache", *python)]
    else:
        typed = [name for name in python if not name.startswith(("tests/", "examples/"))]
        results = [
            passes("clang-format", "--dry-run", "--Werror", *cpp),
            passes(python_tool("ruff"), "format", "--no-cache", "--check", *python),
            passes(python_tool("ruff"), "check", "--no-cache", *python),
            passes(python_tool("mypy"), "--cache-dir", str(CACHE / "mypy"), *typed),
            spells_no_flag(cpp),
            tidy(options.build.resolve(), options.all),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
