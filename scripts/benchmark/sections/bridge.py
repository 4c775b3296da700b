"""Times xdrive's tables against postgres_fdw over a real table, with the same rows and options."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmark import topic
from benchmark.contenders import RunError, dgkafka_binary
from benchmark.dataset import Dataset
from benchmark.options import Options
from benchmark.report import MEGABYTE, TARGET_HEADER, Report, at_least, at_most_megabytes, thousands
from benchmark.targets.postgres import POSTGRES
from benchmark.workloads import NARROW, START_UP

BRIDGED = replace(NARROW, messages=400_000)
MOST_MEGABYTES = 150
LEAST_SHARE = 0.8
MEMORY_FACTOR = 10
STATEMENTS = {
    "write": "Insert every message into the write table",
    "scan": "Scan the read table",
    "seek": "Find one message by partition and offset",
    "offsets": "Read the offset table",
}
# OFFSET 0 keeps the sum on this side, so that the rows really travel.
CHECKSUM = "SELECT count(*), sum(hashtext(jdata::text)) FROM (SELECT jdata FROM {} OFFSET 0) rows"


@dataclass(frozen=True)
class Timing:
    """In seconds. A real table has only the first two."""

    write: float
    scan: float
    seek: float = 0
    offsets: float = 0


@dataclass(frozen=True)
class Xdrive:
    folder: Path
    port: int
    pid: int

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / MEGABYTE


@contextmanager
def running_xdrive() -> Iterator[Xdrive]:
    with tempfile.TemporaryDirectory(dir=os.environ["DGKAFKA_SERVICES_DIR"]) as name:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            folder, port = Path(name), probe.getsockname()[1]
        mounts = (
            f'{{name = "{it}", argv = ["xdr_{it}/xdr_{it}", "{topic.brokers()}"]}}'
            for it in ("kafka", "kafkaoffset")
        )
        config = f'[xdrive]\ndir = "."\nport = {port}\nmount = [{", ".join(mounts)}]'
        (folder / "xdrive.toml").write_text(config)
        command = [Path(dgkafka_binary()).with_name("xdrive"), folder / "xdrive.toml"]
        at_home = os.environ | {"HOME": name}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=at_home) as process:
            try:
                if not process.stdout or not process.stdout.readline():
                    raise RunError("xdrive did not start")
                yield Xdrive(folder, port, process.pid)
            finally:
                process.terminate()


class Trial:
    """Writes the table `given` so many times over through a foreign table, and reads it back."""

    def __init__(self, dataset: Dataset) -> None:
        self._workload = dataset.workload
        self._connection = POSTGRES.connection
        POSTGRES.clear()
        self._connection.execute("CREATE TABLE given (jdata json)")
        with self._connection.cursor().copy("COPY given FROM STDIN") as copy:
            for message in dataset.messages():
                copy.write_row([message.decode()])
        self._expected = self._connection.execute(CHECKSUM.format("given")).fetchall()[0]

    def _time(self, write_table: str, read_table: str, times: int) -> Timing:
        POSTGRES.settle()
        started = time.monotonic()
        source = " UNION ALL ".join(["TABLE given"] * times)
        self._connection.execute(f"INSERT INTO {write_table} {source}")
        written = time.monotonic()
        # Kafka shows a transaction to readers just after it confirms the commit.
        time.sleep(1)
        scan_started = time.monotonic()
        found = self._connection.execute(CHECKSUM.format(read_table)).fetchall()[0]
        if list(found) != [value * times for value in self._expected]:
            raise RunError(f"{read_table} gave {found}, not {times} of {self._expected}")
        return Timing(written - started, time.monotonic() - scan_started)

    def _time_number(self, query: str, expected: int) -> float:
        started = time.monotonic()
        if (found := POSTGRES.value(query)) != expected:
            raise RunError(f"{query} gave {found}, not {expected}")
        return time.monotonic() - started

    def through_xdrive(self, xdrive: Xdrive, times: int = 1) -> Timing:
        with topic.temporary_topic(self._workload.partitions) as name:
            self._set_up(xdrive, name)
            timing = self._time(f"{name}_write", f"{name}_read", times)
            ends = f"FROM {name}_offsets WHERE topic = '{name}'"
            # Each partition that was written to also holds the transaction's marker.
            written = f"SELECT sum(greatest(latest_offset - 1, 0)) {ends}"
            offsets = self._time_number(written, self._workload.messages * times)
            longest = f"SELECT partition_number, latest_offset - 2 {ends} ORDER BY 2 DESC LIMIT 1"
            last = "_partition = {} AND _offset = {}".format(*POSTGRES.numbers(longest))
            seek = self._time_number(f"SELECT count(*) FROM {name}_read_messages WHERE {last}", 1)
        return replace(timing, seek=seek, offsets=offsets)

    def _set_up(self, xdrive: Xdrive, name: str) -> None:
        job = xdrive.folder / "job.toml"
        job.write_text(
            f'dgkafka = {{url = "{POSTGRES.url}", xdrive_port = {xdrive.port}}}\n'
            f'kafka.input = {{topic = "{name}", ext_read_table = "{name}_read", '
            f'ext_write_table = "{name}_write", ext_offset_table = "{name}_offsets"}}\n'
            'kafka.output = {output_table = "unused", mappings = [{name = "j", key = "jdata"}]}'
        )
        at_home = os.environ | {"HOME": str(xdrive.folder)}
        setup = [dgkafka_binary(), "setup", str(job)]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, env=at_home)

    def through_postgres(self) -> Timing:
        self._connection.execute(
            "DROP SERVER IF EXISTS itself CASCADE; DROP TABLE IF EXISTS real_table;"
            "CREATE TABLE real_table (jdata json) WITH (autovacuum_enabled = false);"
            "CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS "
            "(host '{PGHOST}', port '{PGPORT}', dbname 'postgres');"
            "CREATE USER MAPPING FOR CURRENT_USER SERVER itself OPTIONS (user '{PGUSER}');"
            "CREATE FOREIGN TABLE remote (jdata json) SERVER itself OPTIONS "
            "(table_name 'real_table', batch_size '100', fetch_size '2000')".format_map(os.environ)
        )
        return self._time("remote", "remote", 1)


def run(options: Options, report: Report) -> None:
    if POSTGRES not in options.targets:
        return
    dataset = options.dataset(BRIDGED)
    rows = dataset.workload.messages
    ours, theirs = [], []
    with running_xdrive() as xdrive:
        small = Trial(options.dataset(START_UP)).through_xdrive(xdrive)
        trial = Trial(dataset)
        for number in range(1, options.runs + 1):
            ours.append(trial.through_xdrive(xdrive))
            theirs.append(trial.through_postgres())
            print(f"Run {number}: xdrive {ours[-1]}, table {theirs[-1]}", file=sys.stderr)
        large = trial.through_xdrive(xdrive, MEMORY_FACTOR)
        peak = xdrive.peak_megabytes()
    POSTGRES.clear()

    lines = []
    for measure, field in (("INSERT ... SELECT", "write"), ("Scan", "scan")):
        rate, baseline = (rows / median(getattr(it, field) for it in run) for run in (ours, theirs))
        rates = f"{measure}, {thousands(rate)} against {thousands(baseline)} k rows/s"
        lines.append(at_least(rates, rate / baseline, LEAST_SHARE))
    memory = f"xdrive's peak memory, {MEMORY_FACTOR} times the rows"
    report.table(
        f"{rows:,} narrow rows through xdrive, against postgres_fdw over a real table; "
        f"median of {options.runs}, rows verified.",
        TARGET_HEADER,
        [*lines, at_most_megabytes(memory, peak, MOST_MEGABYTES)],
    )
    report.table(
        "Milliseconds for each of the bridge's tables, by the messages in its topic.",
        ("Statement", f"{START_UP.messages:,}", f"{rows * MEMORY_FACTOR:,}"),
        [
            (statement, *(f"{getattr(it, field) * 1000:,.0f}" for it in (small, large)))
            for field, statement in STATEMENTS.items()
        ],
    )
