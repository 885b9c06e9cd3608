"""In a real Jupyter kernel."""

import os
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

from libunet._tools import tool


@pytest.fixture(autouse=True)
def tools_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tool("")), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_the_example_trains_twice_on_two_ranks():
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/notebook.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("max(epoch['dice'] for epoch in run.history[-3:])"))
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) == 2
    text = "".join(output.get("text", "") for output in outputs)
    assert "2 ranks" in text and "resuming after 4 epochs" in text
    last, counts, best_of_last_three = (
        eval(output["data"]["text/plain"]) for output in outputs if output["output_type"] == "execute_result"
    )
    # All background scores 0.23. At a constant rate, neighbouring epochs score from 0.41 to 0.67.
    assert last["epoch"] == 18 and last["dice"] > 0.35 and last["worst_recall"] > 0
    assert best_of_last_three > 0.5
    assert sum(counts.values()) == 64 * 64 > counts["background"]


def test_progress_is_live_and_interrupting_the_cell_saves_and_stops(data, tmp_path):
    manager, client = start_new_kernel()
    errors, interrupted = [], []

    def on_output(message):
        content = message["content"]
        if (
            "<progress" in content.get("data", {}).get("text/html", "")
            and "epoch 2/" in str(content)
            and not interrupted
        ):
            interrupted.append(manager.interrupt_kernel())
        errors.extend([content["ename"]] if "ename" in content else [])

    try:
        out = str(tmp_path / "run")
        options = f"arch='tiny', devices='cpu,cpu', batch_size=4, steps_per_epoch=30, epochs=999, out={out!r}"
        client.execute_interactive(
            f"import libunet; libunet.train({str(data['segment'])!r}, {options})", output_hook=on_output, timeout=120
        )
        assert errors == ["Interrupted"]
        assert (tmp_path / "run/checkpoint.safetensors").exists()
        ranks = [
            path for path in Path("/proc").glob("[0-9]*/cmdline") if str(tmp_path / "run") in read_or_nothing(path)
        ]
        assert not ranks
        assert (
            client.execute_interactive(f"libunet.Model({str(tmp_path / 'run')!r})", timeout=60)["content"]["status"]
            == "ok"
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def read_or_nothing(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
