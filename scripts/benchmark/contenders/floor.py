"""The floor: the database's own bulk load of ready-made rows, over two connections."""

import sys
from pathlib import Path

from benchmark.contenders import Commands, Contender, Job, Role
from benchmark.programs.clickhouse_http import request_target, server_url
from benchmark.targets.postgres import POSTGRES


def binary_copy(job: Job, files: list[Path]) -> list[str]:
    quoted_paths = (str(path).replace("'", "''") for path in files)
    copies = (
        rf"--command=\copy {job.shape.name} FROM '{it}' (FORMAT binary)" for it in quoted_paths
    )
    return ["psql", "--no-psqlrc", *copies, job.target.url]


def native_inserts(job: Job, files: list[Path]) -> list[str]:
    insert = request_target(f"INSERT INTO {job.shape.name} SETTINGS async_insert = 0 FORMAT Native")
    command = ["curl", "--silent", "--show-error", "--fail-with-body", "--fail-early"]
    command += ["--noproxy", "*", "--request", "POST", "--header", "Expect:"]
    # In the URL, it would get the file's name added.
    command += ["--request-target", insert]
    for path in files:
        command += ["--upload-file", str(path), server_url()]
    return command


def prepare(job: Job) -> Commands:
    send = binary_copy if job.target is POSTGRES else native_inserts
    return [send(job, files) for files in job.target.floor_files(job.dataset)]


FLOOR = Contender("floor", Role.FLOOR, prepare, reads_kafka=False)


def prepare_relay(job: Job) -> Commands:
    arguments = job.topic, job.workload.partitions, job.workload.messages, job.dataset.seed
    return [[sys.executable, "-m", "benchmark.programs.bare_relay", *map(str, arguments)]]


# For the delay, which has the broker's part in it too.
LIVE_FLOOR = Contender("bare-relay", Role.FLOOR, prepare_relay)
