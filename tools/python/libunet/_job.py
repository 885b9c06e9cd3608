"""One run of unet_train, in fresh processes. tools/train/listener.h is the other end of its socket."""

from __future__ import annotations

import contextlib
import json
import math
import os
import selectors
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._progress import Progress
from .errors import Error, InputError, Interrupted

Metric = Callable[[NDArray[np.int64]], Any]


class Job:
    def __init__(self, command: list[str], metrics: Mapping[str, Metric]) -> None:
        self.folder: Path | None = None
        self.results: list[str] = []
        self._metrics = metrics
        self._errors: list[str] = []
        self._metric_failure: Exception | None = None
        self._interrupted = False
        self._progress = Progress()
        self._link, theirs = socket.socketpair()
        with theirs:
            # In a session of their own, the ranks get only the signals that are passed on to them.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"UNET_LISTENER": str(theirs.fileno()), "UNET_LISTENER_METRICS": ",".join(metrics)},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def follow(self) -> None:
        """Show the run until it ends, and raise whatever ended it early."""
        with self._process, self._link, contextlib.closing(self._progress), self._passing_interrupts_on():
            try:
                self._read_all()
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                raise
        status = self._process.returncode
        if self._metric_failure:
            raise self._metric_failure
        if self._errors and status not in (0, *(128 + number for number in signal.Signals)):
            raise (InputError if status == 2 else Error)("\n".join(self._errors))
        if self._interrupted or status > 128:
            raise Interrupted(self.folder)
        if status != 0:
            cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
            raise Error(f"unet_train {cause}")

    @contextlib.contextmanager
    def _passing_interrupts_on(self) -> Iterator[None]:
        """The first asks the ranks to save and stop. Only the second is an exception, which ends them at once."""

        def on_interrupt(*_: object) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True
            self._process.send_signal(signal.SIGINT)

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _read_all(self) -> None:
        assert self._process.stdout and self._process.stderr
        takers: dict[int, Callable[[str], None]] = {
            self._process.stdout.fileno(): self._take_result,
            self._process.stderr.fileno(): self._take_note,
            self._link.fileno(): self._take_event,
        }
        unfinished = dict.fromkeys(takers, b"")
        with selectors.DefaultSelector() as selector:
            for descriptor in takers:
                selector.register(descriptor, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select():
                    chunk = b""
                    with contextlib.suppress(ConnectionResetError):
                        chunk = os.read(key.fd, 1 << 16)
                    if not chunk:
                        selector.unregister(key.fd)
                    *lines, unfinished[key.fd] = (unfinished[key.fd] + chunk).split(b"\n")
                    for line in lines:
                        takers[key.fd](line.decode(errors="replace"))

    def _take_result(self, line: str) -> None:
        self.results.append(line)
        self._progress.print(line, sys.stdout)

    def _take_note(self, line: str) -> None:
        if line.startswith("error: ") or "error while loading shared libraries" in line:
            self._errors.append(line.removeprefix("error: "))
        else:
            self._progress.print(line, sys.stderr if line.startswith("warning: ") else sys.stdout)

    def _take_event(self, line: str) -> None:
        event = json.loads(line)
        if event["event"] == "progress":
            self._progress.show(event["label"], event["fraction"], event["detail"])
        elif event["event"] == "folder":
            self.folder = Path(os.fsdecode(bytes(event["path"]))).absolute()
        else:
            matrix = np.array(event["counts"], dtype=np.int64).reshape(event["classes"], -1)
            score = self._score(self._metrics[event["name"]], matrix)
            with contextlib.suppress(ConnectionError):  # Why it has gone is told by its status.
                self._link.sendall(struct.pack("d", score))

    def _score(self, metric: Metric, matrix: NDArray[np.int64]) -> float:
        try:
            return float(metric(matrix))
        except Exception as failure:  # The epoch is saved before this is raised again.
            self._metric_failure = self._metric_failure or failure
            self._process.send_signal(signal.SIGTERM)
            return math.nan
