"""A `dgkafka load` process that may end only when it is told to."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmark.contenders import dgkafka_binary
from benchmark.loader import LOG_LINES_SHOWN
from fault_injection.waiting import RunError, happens_within, wait_for

# The loader promises 10; the rest is for a busy machine.
EXIT_SECONDS = 15
FENCED = 6


class Loader:
    def __init__(self, job: Path, log: Path, variables: Mapping[str, str] | None = None) -> None:
        self._job = job
        self.log = log
        self._environment = {**os.environ, **(variables or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._is_meant_to_run = False
        self._lock = threading.Lock()

    @property
    def pid(self) -> int:
        return self._running().pid

    def set_up(self) -> None:
        if self._spawn("setup").wait() != 0:
            raise self._failure("could not set up the job")

    def start(self) -> None:
        with self._lock:
            self._process, self._is_meant_to_run = self._spawn("load"), True
        wait_for("a loader to handle signals", self._handles_sigterm)

    def check(self) -> None:
        with self._lock:
            if self._is_meant_to_run and (status := self._running().poll()) is not None:
                raise self._failure(f"ended by itself with status {status}")

    def kill(self) -> None:
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def terminate(self) -> None:
        self._end(signal.SIGTERM, 0)

    def successor(self) -> Loader:
        """Starts another process of the same job, with the same log."""
        loader = Loader(self._job, self.log, self._environment)
        loader.start()
        return loader

    def await_fence(self) -> None:
        process = self._running()
        wait_for("a replaced loader to end", lambda: process.poll() is not None)
        if process.returncode != FENCED:
            raise self._failure(f"ended with status {process.returncode} after a takeover")

    def discard(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self._running().send_signal(signal.SIGSTOP)
        yield
        self._running().send_signal(signal.SIGCONT)

    def status_field(self, name: str) -> str:
        self.check()
        status = Path(f"/proc/{self.pid}/status").read_text()
        return str(re.findall(rf"^{name}:\s*(\w+)", status, re.MULTILINE)[0])

    def _handles_sigterm(self) -> bool:
        return bool(int(self.status_field("SigCgt"), 16) >> (signal.SIGTERM - 1) & 1)

    def _running(self) -> subprocess.Popen[bytes]:
        assert self._process, "the loader was never started"
        return self._process

    def _spawn(self, command: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [dgkafka_binary(), command, self._job],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _end(self, ending: signal.Signals, expected_status: int) -> None:
        self.check()
        with self._lock:
            self._is_meant_to_run = False
        process = self._running()
        process.send_signal(ending)
        if not happens_within(EXIT_SECONDS, lambda: process.poll() is not None):
            raise self._failure(f"did not end within {EXIT_SECONDS} seconds of {ending.name}")
        if process.returncode != expected_status:
            raise self._failure(f"ended with status {process.returncode} after {ending.name}")

    def _failure(self, problem: str) -> RunError:
        log_end = self.log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        return RunError("\n".join([f"{self.log.stem} {problem}. Its log ends:", *log_end]))
