"""Who is timed. Each does its untimed set-up, then gives the commands that load side by side."""

import os
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from benchmark.dataset import Dataset, services_folder
from benchmark.targets import Target
from benchmark.workload import Shape, Workload

SCRIPTS = Path(__file__).resolve().parents[2]

Commands = list[list[str]]


class Role(StrEnum):
    OURS = "dgkafka"
    FLOOR = "floor"
    PEER = "peer"


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    target: Target
    # A topic that fills while the loader runs. The loader is then set for the least delay.
    live_topic: str | None = None
    # A Kinesis stream to read, in place of a topic.
    stream: str | None = None

    @property
    def workload(self) -> Workload:
        return self.dataset.workload

    @property
    def shape(self) -> Shape:
        return self.workload.shape

    @property
    def topic(self) -> str:
        return self.live_topic or self.dataset.topic

    def file(self, name: str) -> Path:
        """For a configuration or a log. The next run overwrites it."""
        folder = services_folder() / "runs"
        folder.mkdir(exist_ok=True)
        return folder / name


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    prepare: Callable[[Job], Commands]
    # Its version and settings, for the report.
    describe: Callable[[], str] | None = None
    # Why it cannot do a job, if it cannot.
    obstacle: Callable[[Job], str | None] = lambda _job: None
    # Runs beside the load.
    companion: Callable[[Job], AbstractContextManager[object]] = lambda _job: nullcontext()
    last_commit: Callable[[Job], float] = lambda job: job.target.last_commit(job.shape.name)
    # Every loaded row must meet it.
    row_condition: str = "true"
    # If it does not, its clock starts with its process.
    reads_kafka: bool = True
    # Its first run is cut short, and is its only one unless no peer is faster.
    is_slow: bool = False
    # Its process only sends statements, so that process's memory means nothing.
    runs_in_server: bool = False


class RunError(Exception):
    """One run failed. The others go on."""


def dgkafka_binary() -> str:
    return os.environ["DGKAFKA_BIN"]


def pinned(requirements: str, package: str) -> str:
    text = (SCRIPTS / "requirements" / f"{requirements}.txt").read_text()
    return text.partition(f"{package}==")[2].split()[0]


@cache
def installed(peer: str) -> Path:
    """Installs a large peer when it is first needed."""
    return Path(subprocess.check_output([SCRIPTS / "lib" / "peers.sh", peer], text=True).strip())
