import inspect
import json
import math
import os
import re
import signal
import sys

import pytest

import libunet


@pytest.fixture
def train(data, tmp_path):
    usual = dict(arch="tiny", batch_size=4, epochs=2, schedule="constant", devices=["cpu", "cpu"], out=tmp_path / "run")
    return lambda **options: libunet.train(data["segment"], **usual | options)


def test_help_begins_with_the_ten_most_used_options(run_tool):
    text = run_tool("unet_train", "--help")
    flags = re.findall(r"^  (?:-h,)?--([\w-]+)", text, re.MULTILINE)
    most_used = text.split("Most used:\n")[1].split("\n\n")[0]
    assert re.findall(r"^  --([\w-]+)", most_used, re.MULTILINE) == flags[:10]
    assert flags[0] == "preset" and len(set(flags)) == len(flags)
    assert re.findall(r"^(\w+)=", libunet.train.__doc__, re.MULTILINE)[:10] == [f.replace("-", "_") for f in flags[:10]]


def test_every_option_of_the_tool_is_a_keyword(run_tool):
    flags = set(re.findall(r"^  (?:-h,)?--([\w-]+)", run_tool("unet_train", "--help"), re.MULTILINE)) - {
        "help",
        "version",
    }
    assert len(flags) > 50
    assert {flag.replace("-", "_") for flag in flags} <= set(inspect.signature(libunet.train).parameters)
    assert "batch_size=N [16]" in libunet.train.__doc__
    assert "torch" not in sys.modules


def test_values_reach_the_tool(train, tmp_path):
    out = tmp_path / "-a 'b' $c"
    run = train(
        size=(32, 40),
        lr=slice(1e-4, 1e-3),
        ignore=[200, 201],
        augment=["flip", "zoom"],
        blur=True,
        resume=False,
        epochs=1,
        out=out,
    )
    options = json.loads((out / "config.json").read_text())["options"]
    got = [options[name] for name in ("size", "lr", "ignore", "augment", "blur", "resume", "devices")]
    assert got == ["32x40", "0.0001:0.001", "200,201", "flip,zoom", True, False, "cpu,cpu"]
    assert run.folder == out and run.model.size == (32, 40) and "&lt;svg" in run.report._repr_html_()
    assert json.loads(train(dry_run=True, json=True).output)["ranks"] == 2


def test_a_function_scores_the_matrix_of_all_ranks_and_picks_the_best(train):
    matrices = []

    def right(matrix):
        matrices.append(matrix)
        return matrix.trace() / matrix.sum()

    rising = iter(range(9))
    run = train(
        metrics=["accuracy", right, {"my_error": lambda _: next(rising)}], monitor="my_error", patience=1, epochs=5
    )
    assert [row["my_error"] for row in run.history] == [0, 1]
    assert [row["right"] for row in run.history] == pytest.approx([row["accuracy"] for row in run.history])
    assert matrices[0].sum() == 2 * 44 * 56  # Each rank has one of the two validation images.


def test_a_failing_metric_is_raised_after_its_epoch_is_saved(train, tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(metrics={"bad": lambda _: 1 // 0}, epochs=50)
    history = libunet.Run(tmp_path / "run").history
    assert len(history) == 1 and math.isnan(history[0]["bad"])


def test_an_interrupt_saves_and_the_run_goes_on_to_the_same_bits(train, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(libunet.Interrupted) as stopped:
        train(metrics={"stop": lambda _: os.kill(os.getpid(), signal.SIGINT) or 0}, epochs=4)
    assert signal.getsignal(signal.SIGINT) is handler
    assert len(libunet.Run(stopped.value.folder).history) < 4

    options = dict(metrics={"stop": lambda _: 0}, epochs=4)
    resumed, whole = train(resume=True, **options), train(out=tmp_path / "whole", **options)
    assert resumed.model.path.read_bytes() == whole.model.path.read_bytes()


def test_errors_are_exceptions(train, tmp_path):
    with pytest.raises(libunet.InputError, match="nowhere"):
        libunet.train(tmp_path / "nowhere", devices="cpu,cpu", arch="tiny", out=tmp_path / "run")
    with pytest.raises(ValueError, match="--epochs -1"):
        train(epochs=-1)
    with pytest.raises(libunet.Error, match="NaN or infinite") as failure:
        train(lr=1e30)
    assert not isinstance(failure.value, libunet.InputError)
    for options, cause in [
        ({"epoch": 1}, "did you mean 'epochs'"),
        ({"blur": 1}, "True or False"),
        ({"lr": print}, "lr takes"),
        ({"metrics": [lambda _: 0]}, "plain name"),
    ]:
        with pytest.raises(TypeError, match=cause):
            train(**options)
