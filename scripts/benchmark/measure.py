"""Times one load, by the same rule for every contender on every target.

The clock starts when the broker begins to send messages, so neither start-up nor joining a group
counts, while filling the first batch does. It stops when the last row is committed, by the
database's own record, so nothing scans the table while rows arrive.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmark import processes
from benchmark.contenders import Contender, Job, Role, RunError
from benchmark.dataset import services_folder
from benchmark.loader import Loader, running

# More than a broker says to a client that only joins a group, and less than one fetch.
FIRST_FETCH_BYTES = 100_000
START_POLL_SECONDS = 0.001
END_POLL_SECONDS = 0.02
SIZE_POLL_SECONDS = 0.5
START_SECONDS = 60
STALLED_SECONDS = 20


@dataclass(frozen=True)
class Measurement:
    """`messages` is less than the workload's if the run was cut short."""

    messages: int
    seconds: float
    peak_bytes: int | None
    # Of "loader", "database" and "broker", from the loader's start to its end.
    cpu_seconds: dict[str, float]
    thread_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return self.messages / self.seconds


def measure(
    contender: Contender, job: Job, time_limit: float | None = None, by_thread: bool = False
) -> Measurement:
    """Watching the threads costs CPU, so a run `by_thread` gives no rate to report."""
    target, workload = job.target, job.workload
    target.clear()
    target.create_table(workload)
    commands = contender.prepare(job)
    read_into_cache(inputs(contender, job))
    target.settle()

    services = {"database": target.name, "broker": "kafka"}
    pids = {stage: processes.service_pid(name) for stage, name in services.items()}
    cpu_before = {stage: processes.cpu_seconds(pid) for stage, pid in pids.items()}
    has_begun = first_sign(contender, job)
    threads: dict[int, tuple[str, float]] = {}
    started = time.time()
    with contender.companion(job), running(commands, job, contender.name) as loaders:
        if not workload.times_start_up:
            started = await_start(loaders, has_begun)
        watched = loaders[0].pids() if by_thread else []
        progress = Progress(contender, job, loaders, started + time_limit if time_limit else None)
        while not progress.is_over():
            time.sleep(END_POLL_SECONDS)
            for pid in watched:
                threads |= processes.thread_seconds(pid)
        usages = [loader.finish() for loader in loaders]
    cpu = {stage: processes.cpu_seconds(pid) - cpu_before[stage] for stage, pid in pids.items()}

    rows = verify(contender, job, loaders[0], progress.is_cut_short)
    seconds = contender.last_commit(job) - started
    if seconds <= START_POLL_SECONDS:
        raise RunError("too quick to time; raise --scale")
    by_name: dict[str, float] = defaultdict(float)
    for name, thread_seconds in threads.values():
        by_name[name] += thread_seconds
    return Measurement(
        messages=rows * workload.messages // len(job.dataset.good_keys),
        seconds=seconds,
        peak_bytes=None if contender.runs_in_server else sum(it.peak_bytes for it in usages),
        cpu_seconds={"loader": sum(usage.cpu_seconds for usage in usages)} | cpu,
        thread_seconds=dict(by_name),
    )


def inputs(contender: Contender, job: Job) -> Iterable[Path]:
    if contender.role is Role.FLOOR:
        return (path for files in job.target.floor_files(job.dataset) for path in files)
    if contender.reads_kafka:
        return (services_folder() / "kafka" / "data").glob(f"{job.topic}-*/*.log")
    return ()


def read_into_cache(files: Iterable[Path]) -> None:
    """Otherwise the first contender on a kept topic would wait for the disk."""
    buffer = bytearray(1 << 20)
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def first_sign(contender: Contender, job: Job) -> Callable[[], bool]:
    """Gives the test for the start of the clock."""
    if not contender.reads_kafka:
        # ClickHouse shows nothing until a whole insert is in, but curl starts at once.
        return lambda: not job.target.shows_uncommitted_size or job.target.size(job.shape.name) > 0
    broker = processes.service_pid("kafka")
    before = processes.bytes_read_and_written(broker)
    return lambda: all(
        now - then >= FIRST_FETCH_BYTES
        for now, then in zip(processes.bytes_read_and_written(broker), before, strict=True)
    )


def await_start(loaders: Sequence[Loader], has_begun: Callable[[], bool]) -> float:
    deadline = time.time() + START_SECONDS
    while not has_begun():
        if time.time() > deadline or not any(loader.is_running() for loader in loaders):
            raise loaders[0].failure("was never seen to start; is --scale too small?")
        time.sleep(START_POLL_SECONDS)
    return time.time()


class Progress:
    """A load is over when its loaders have ended, all rows are there, or its time is up."""

    def __init__(
        self, contender: Contender, job: Job, loaders: Sequence[Loader], deadline: float | None
    ) -> None:
        self._ends_by_itself = contender.role is not Role.PEER
        self._job, self._loaders, self._deadline = job, loaders, deadline
        self._size = 0
        self._polled = self._grown = time.time()
        self.is_cut_short = False

    def is_over(self) -> bool:
        if not any(loader.is_running() for loader in self._loaders):
            return True
        now = time.time()
        if now < self._polled + SIZE_POLL_SECONDS:
            return False
        target, table = self._job.target, self._job.shape.name
        size = target.size(table)
        self._polled = now
        if self._deadline and now > self._deadline and target.row_count(table) > 0:
            self.is_cut_short = True
            return True
        if size != self._size:
            self._size, self._grown = size, now
            return False
        wanted = len(self._job.dataset.good_keys)
        if now > self._grown + STALLED_SECONDS:
            raise self._loaders[0].failure(f"stalled at {target.row_count(table)} of {wanted} rows")
        return not self._ends_by_itself and target.row_count(table) >= wanted


def verify(contender: Contender, job: Job, loader: Loader, is_cut_short: bool = False) -> int:
    """Gives the count of rows, if each is right and there once."""
    target, shape, dataset = job.target, job.shape, job.dataset
    keys = dataset.good_keys
    if is_cut_short:
        stored = target.numbers(f"SELECT {shape.key} FROM {shape.name}")
        keys = list(set(stored).intersection(keys))
    found = target.contents(shape, contender.row_condition)
    if found != (expected := target.expected(dataset.pool, keys)):
        raise loader.failure(f"left {found}, not {expected}")
    if contender.role is Role.OURS:
        rejects = target.row_count(f"{shape.name}_rejects")
        if rejects != len(dataset.bad_keys):
            raise loader.failure(f"left {rejects} rejects, not {len(dataset.bad_keys)}")
    return found.rows
