"""Times xdrive's tables against postgres_fdw over a real table, with the same rows and options."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median

import psycopg

from benchmark import database, report, topic
from benchmark.contenders import dgkafka_binary
from benchmark.dataset import to_json
from benchmark.options import Options
from benchmark.workload import Workload

LEAST_SHARE = 0.8
MEMORY_FACTOR = 10
# OFFSET 0 keeps the sum on this side, so that the rows really travel.
CHECKSUM = "SELECT count(*), sum(hashtext(jdata::text)) FROM (SELECT jdata FROM {} OFFSET 0) rows"


@dataclass(frozen=True)
class Timing:
    write_seconds: float
    scan_seconds: float


@dataclass(frozen=True)
class Xdrive:
    folder: Path
    port: int
    pid: int

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / report.MEGABYTE


@contextmanager
def running_xdrive() -> Iterator[Xdrive]:
    with tempfile.TemporaryDirectory(dir=os.environ["DGKAFKA_SERVICES_DIR"]) as name:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            folder, port = Path(name), probe.getsockname()[1]
        argv = f'["xdr_kafka/xdr_kafka", "{topic.brokers()}"]'
        config = f'[xdrive]\ndir = "."\nport = {port}\nmount = [{{name = "kafka", argv = {argv}}}]'
        (folder / "xdrive.toml").write_text(config)
        command = [Path(dgkafka_binary()).with_name("xdrive"), folder / "xdrive.toml"]
        at_home = os.environ | {"HOME": name}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=at_home) as process:
            try:
                if not process.stdout or not process.stdout.readline():
                    raise SystemExit("error: xdrive did not start")
                yield Xdrive(folder, port, process.pid)
            finally:
                process.terminate()


class Trial:
    """Writes the table `given` so many times over through a foreign table, and reads it back."""

    def __init__(self, workload: Workload, rows: int, seed: int) -> None:
        self._partitions = workload.partitions
        self._connection = psycopg.connect(database.url(), autocommit=True)
        self._connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        self._connection.execute("CREATE TABLE given (jdata json)")
        keys = [column.json_key for column in workload.columns]
        with self._connection.cursor().copy("COPY given FROM STDIN") as copy:
            for row in workload.rows(Random(seed), rows):
                copy.write_row([to_json(dict(zip(keys, row, strict=True)))])
        self._expected = self._connection.execute(CHECKSUM.format("given")).fetchall()[0]

    def _time(self, write_table: str, read_table: str, times: int) -> Timing:
        self._connection.execute("CHECKPOINT")
        os.sync()
        started = time.monotonic()
        source = " UNION ALL ".join(["TABLE given"] * times)
        self._connection.execute(f"INSERT INTO {write_table} {source}")
        written = time.monotonic()
        # Kafka shows a transaction to readers just after it confirms the commit.
        time.sleep(1)
        scan_started = time.monotonic()
        found = self._connection.execute(CHECKSUM.format(read_table)).fetchall()[0]
        if list(found) != [value * times for value in self._expected]:
            raise SystemExit(f"error: {read_table} gave {found}, not {times} of {self._expected}")
        return Timing(written - started, time.monotonic() - scan_started)

    def through_xdrive(self, xdrive: Xdrive, times: int = 1) -> Timing:
        name = f"bridge_{uuid.uuid4().hex[:8]}"
        topic.fill_new_topic(name, self._partitions, iter(()))
        job = xdrive.folder / "job.toml"
        job.write_text(
            f'dgkafka = {{url = "{database.url()}", xdrive_port = {xdrive.port}}}\n'
            f'kafka.input = {{topic = "{name}", ext_read_table = "{name}_read", '
            f'ext_write_table = "{name}_write"}}\n'
            'kafka.output = {output_table = "unused", mappings = [{name = "j", key = "jdata"}]}'
        )
        at_home = os.environ | {"HOME": str(xdrive.folder)}
        setup = [dgkafka_binary(), "setup", str(job)]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, env=at_home)
        return self._time(f"{name}_write", f"{name}_read", times)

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


def run(workload: Workload, options: Options) -> None:
    rows = max(options.messages // MEMORY_FACTOR, 1)
    trial = Trial(workload, rows, options.seed)
    ours, theirs = [], []
    with running_xdrive() as xdrive:
        for number in range(1, options.runs + 1):
            ours.append(trial.through_xdrive(xdrive))
            theirs.append(trial.through_postgres())
            print(f"Run {number}: xdrive {ours[-1]}, table {theirs[-1]}", file=sys.stderr)
        trial.through_xdrive(xdrive, MEMORY_FACTOR)
        peak = xdrive.peak_megabytes()

    lines = []
    for measure, field in (("INSERT ... SELECT", "write_seconds"), ("Scan", "scan_seconds")):
        rate, baseline = (rows / median(getattr(it, field) for it in run) for run in (ours, theirs))
        found = (
            f"{rate / 1000:,.0f} against {baseline / 1000:,.0f} k rows/s: {rate / baseline:.2f}x"
        )
        verdict = report.verdict(rate / baseline >= LEAST_SHARE)
        lines.append((measure, found, f"at least {LEAST_SHARE}x", verdict))
    most = report.MOST_MEGABYTES
    memory = f"xdrive's peak memory, {MEMORY_FACTOR} times the rows"
    lines.append((memory, f"{peak:.0f} MB", f"at most {most} MB", report.verdict(peak <= most)))
    print(
        f"\n{rows:,} {workload.name} rows through xdrive, against postgres_fdw over a real table; "
        f"median of {options.runs}, rows verified.",
        report.table(("Measure", "Found", "Target", "Verdict"), lines),
        sep="\n\n",
    )
