"""Build the manylinux wheel: the package, the libraries that it needs, PROJ's data, and the licences of them all.

It runs in the Python of `python.sh wheel`, on Debian or Ubuntu, whose packages tell what each library is.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import auditwheel.main
import auditwheel.policy
from auditwheel.libc import Libc

ROOT = Path(__file__).resolve().parent.parent
MAX_MIB = 100  # PyPI's limit.
# manylinux takes these for granted, but they are no part of the C or C++ library.
NOT_ON_EVERY_SYSTEM = {"libexpat.so.1", "libz.so.1"}
# They are in the wheel without a shared library of their own.
COMPILED_IN = ["libcli11-dev", "libexpat1-dev", "libgloo-dev", "nlohmann-json3-dev", "proj-data"]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def build(folder: Path, defines: list[str], out: Path) -> Path:
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    gpus = next(preset for preset in presets if preset["name"] == "all-gpus")["cacheVariables"]
    architectures = gpus["CMAKE_CUDA_ARCHITECTURES"]
    defines = ["UNET_MANYLINUX=ON", "UNET_CUDA=ON", f"CMAKE_CUDA_ARCHITECTURES={architectures}", *defines]
    os.environ.setdefault("CXX", "c++")  # The name that make uses, so that ccache has the objects.
    settings = [f"build-dir={folder}", *(f"cmake.define.{define}" for define in defines)]
    options = ["--verbose", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    options += [f"--config-settings={text}" for text in settings]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", out, ROOT], check=True)
    return only(out, "*.whl")


def cuda_toolkit(build_folder: Path) -> Path:
    """The build's toolkit. Exits if the build would not work with the wheels of the `cuda` extra."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (build_folder / "CMakeCache.txt").read_text(), re.MULTILINE))
    nvcc = Path(cache["CUDAToolkit_NVCC_EXECUTABLE"])
    if (
        "release 13." not in output(nvcc, "--version")
        or "NOTFOUND" in cache["NCCL_LIBRARY"] + cache["NCCL_INCLUDE_DIR"]
    ):
        sys.exit("the wheel needs CUDA 13 and NCCL: set CUDAToolkit_ROOT and NCCL_ROOT, after make clean")
    return nvcc.resolve().parent.parent


def add_libraries(wheel: Path, out: Path) -> Path:
    policies = json.loads(auditwheel.policy._POLICY_JSON_MAP[Libc.GLIBC].read_text())
    for policy in policies:
        policy["lib_whitelist"] = [name for name in policy["lib_whitelist"] if name not in NOT_ON_EVERY_SYSTEM]
    stricter = wheel.with_name("policy.json")
    stricter.write_text(json.dumps(policies))
    auditwheel.policy._POLICY_JSON_MAP[Libc.GLIBC] = stricter  # It has no option for this.

    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # For patchelf.
    sys.argv = ["auditwheel", "repair", "--zip-compression-level", "0", "--wheel-dir", str(out), str(wheel)]
    if auditwheel.main.main():
        sys.exit("auditwheel failed")
    return only(out, "*.whl")


def packages_of(libraries: Path) -> set[str]:
    """The packages that the libraries came from. auditwheel has put a hash into each name."""
    names = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in libraries.iterdir()]
    return {line.split(":")[0] for line in output("dpkg-query", "--search", *(f"*/{n}" for n in names)).splitlines()}


def add_licences(folder: Path, packages: set[str], toolkit: Path) -> None:
    index = ["The wheel holds these works unchanged. Each has its licence in the folder of its name.", ""]

    def add(name: str, origin: str, files: list[Path]) -> None:
        if not files:
            sys.exit(f"the licence of {name} was not found")
        (folder / name).mkdir(parents=True)
        for path in files:
            shutil.copy(path, folder / name)
        index.append(f"{name}: {origin}")

    system = output("sh", "-c", ". /etc/os-release && echo $PRETTY_NAME")
    for package in sorted(packages):
        source = output("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}\n", package)
        origin = f"from {system}, where `apt-get source {source.split()[0]}` gives its source"
        add(package, origin, [Path("/usr/share/doc", package, "copyright")])
    add("common-licenses", "the texts that those refer to", sorted(Path("/usr/share/common-licenses").iterdir()))

    nanobind = metadata.distribution("nanobind")
    add("nanobind", nanobind.version, [Path(file.locate()) for file in nanobind.files or [] if file.name == "LICENSE"])
    places = ["EULA.txt", "LICENSE", "dist-info/nvidia_cuda_runtime-*/licenses/*"]
    add("cuda", "NVIDIA's CUDA runtime and headers", [path for place in places for path in toolkit.glob(place)])
    (folder / "INDEX.txt").write_text("\n".join(index) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a build folder of its own")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the wheel, which replaces older ones")
    parser.add_argument("--define", action="append", default=[], metavar="NAME=VALUE", help="for CMake")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        plain = build(options.build.resolve(), options.define, work / "plain")
        toolkit = cuda_toolkit(options.build)
        output(sys.executable, "-m", "wheel", "unpack", "--dest", work, add_libraries(plain, work / "repaired"))
        tree = only(work, "libunet-*")
        # The .gtx grids are for heights.
        shutil.copytree("/usr/share/proj", tree / "libunet/bundled/proj", ignore=shutil.ignore_patterns("*.gtx"))
        packages = packages_of(tree / "libunet.libs") | set(COMPILED_IN)
        add_licences(only(tree, "*.dist-info") / "licenses", packages, toolkit)

        options.out.mkdir(parents=True, exist_ok=True)
        for older in options.out.glob("libunet-*.whl"):
            older.unlink()
        output(sys.executable, "-m", "wheel", "pack", "--dest-dir", options.out, tree)

    wheel = only(options.out, "libunet-*.whl")
    mib = wheel.stat().st_size / 2**20
    print(f"{wheel} has {mib:.0f} MiB")
    if mib >= MAX_MIB:
        sys.exit(f"it should stay under {MAX_MIB}")


if __name__ == "__main__":
    main()
