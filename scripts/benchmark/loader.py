"""One process of a contender, and what it cost."""

import os
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

EXIT_SECONDS = 60
LOG_LINES_SHOWN = 20


@dataclass(frozen=True)
class Usage:
    peak_bytes: int
    cpu_seconds: float


class Loader:
    """A loader ends by itself when it is done, or else when its standard input closes."""

    def __init__(self, command: Sequence[str], log: Path) -> None:
        self._command = command
        self._log = log
        self._usage_file = log.with_suffix(".usage")
        # A direct child would inherit this process's peak memory as its own; GNU time is tiny.
        measured = ["/usr/bin/time", "--format=%M %U %S", f"--output={self._usage_file}", *command]
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                measured,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def finish(self) -> Usage:
        try:
            self._process.communicate(timeout=EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise self.failure(f"did not end within {EXIT_SECONDS} seconds") from None
        if self._process.returncode != 0:
            raise self.failure(f"ended with status {self._process.returncode}")
        peak_kib, user_seconds, system_seconds = self._usage_file.read_text().split()
        return Usage(int(peak_kib) * 1024, float(user_seconds) + float(system_seconds))

    def kill(self) -> None:
        if self.is_running():
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def failure(self, problem: str) -> SystemExit:
        log_end = self._log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        return SystemExit("\n".join([*log_end, f"error: {' '.join(self._command)} {problem}"]))
