"""One process of a contender, and what it cost."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark import processes
from benchmark.contenders import Commands, Job, RunError

LOG_LINES_SHOWN = 20


@dataclass(frozen=True)
class Usage:
    peak_bytes: int
    cpu_seconds: float


class Loader:
    def __init__(self, command: Sequence[str], log: Path) -> None:
        self._log = log
        self._usage_file = log.with_suffix(".usage")
        # A direct child would inherit this process's peak memory as its own; GNU time is tiny.
        measured = ["/usr/bin/time", "--format=%M %U %S", f"--output={self._usage_file}", *command]
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                measured,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def is_running(self) -> bool:
        if status := self._process.poll():
            raise self.failure(f"ended with status {status}")
        return status is None

    def pids(self) -> list[int]:
        """That of the program under GNU time, while it runs."""
        return processes.children(self._process.pid)

    def finish(self) -> Usage:
        """Ends the program if it has not ended by itself, as the peers never do."""
        if self.is_running():
            for pid in self.pids():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self._process.wait()
        peak_kib, user_seconds, system_seconds = self._usage_file.read_text().split()[-3:]
        return Usage(int(peak_kib) * 1024, float(user_seconds) + float(system_seconds))

    def kill(self) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def failure(self, problem: str) -> RunError:
        log_end = self._log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        return RunError("\n".join([*(line[:500] for line in log_end), problem]))


@contextmanager
def running(commands: Commands, job: Job, name: str) -> Iterator[list[Loader]]:
    with ExitStack() as stack:
        loaders = []
        for index, command in enumerate(commands):
            loaders.append(Loader(command, job.file(f"{name}-{index}.log")))
            stack.callback(loaders[-1].kill)
        yield loaders
