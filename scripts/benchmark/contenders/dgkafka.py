"""dgkafka with its default settings."""

import json
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmark import stream, topic
from benchmark.contenders import Commands, Contender, Job, Role, RunError, dgkafka_binary
from benchmark.targets.clickhouse import CLICKHOUSE
from benchmark.workload import CSV_DELIMITER, Column


def expression(column: Column, job: Job) -> str:
    if column.is_whole_message:
        return "jdata::text" if job.target is CLICKHOUSE else "jdata::jsonb"
    *parents, last = column.path
    steps = "".join(f"->'{parent}'" for parent in parents)
    return f"(jdata{steps}->>'{last}')::{column.sql_type}"


def input_section(job: Job) -> str:
    if job.stream:
        return f'[kinesis.input]\nendpoint_url = "{stream.endpoint()}"\nstream = "{job.stream}"\n'
    section = f'[kafka.input]\nbrokers = "{topic.brokers()}"\ntopic = "{job.topic}"\n'
    if job.shape.is_csv:
        columns = (f'{{name = "{it.name}", type = "{it.sql_type}"}}' for it in job.shape.columns)
        section += f'format = "csv"\ndelimiter = "{CSV_DELIMITER}"\n'
        section += f"columns = [{', '.join(columns)}]\n"
    return section


def write_config(job: Job, output: str = "", mappings: Mapping[str, str] = {}) -> Path:
    """`output` holds more settings of that section, and `mappings` adds or replaces some."""
    columns = () if job.shape.is_matched_by_name else job.shape.columns
    every = {column.name: expression(column, job) for column in columns} | dict(mappings)
    source = "kinesis" if job.stream else "kafka"
    lines = [
        f'[dgkafka]\nurl = "{job.target.url}"',
        input_section(job),
        f'[{source}.output]\noutput_table = "{job.shape.name}"\n{output}',
        *(
            f'[[{source}.output.mappings]]\nname = "{name}"\nkey = {json.dumps(key)}'
            for name, key in every.items()
        ),
    ]
    config = job.file("dgkafka.toml")
    config.write_text("\n".join(lines))
    return config


def run_command(*arguments: str | Path) -> str:
    done = subprocess.run([dgkafka_binary(), *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise RunError(f"{done.stdout}{done.stderr}dgkafka {arguments[0]} failed")
    return done.stdout


def allow_exactly_once(job: Job) -> None:
    """Only dgkafka needs the window, so only it pays for it."""
    if job.target is CLICKHOUSE:
        window = "non_replicated_deduplication_window = 10000"
        job.target.execute(f"ALTER TABLE {job.shape.name} MODIFY SETTING {window}")


def prepare(job: Job, output: str = "", mappings: Mapping[str, str] = {}) -> Commands:
    config = write_config(job, output, mappings)
    allow_exactly_once(job)
    run_command("setup", config)
    until = [] if job.live_topic else ["--quit-at-eof"]
    return [[dgkafka_binary(), "load", *until, str(config)]]


DGKAFKA = Contender(
    "dgkafka", Role.OURS, prepare, describe=lambda: run_command("--version").splitlines()[0]
)
ONE_WRITER = Contender(
    "dgkafka-1-writer", Role.OURS, partial(prepare, output="[kafka.commit]\nwriters = 1\n")
)
