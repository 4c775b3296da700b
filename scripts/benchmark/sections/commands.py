"""Every command but `load`, once each on jobs of three sizes with 1% bad messages."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmark import topic
from benchmark.contenders import Job, RunError, dgkafka
from benchmark.contenders.dgkafka import DGKAFKA, run_command
from benchmark.options import Options
from benchmark.pool import WORD_FOR_INTEGER
from benchmark.report import Report
from benchmark.workloads import BAD, START_UP

SMALL = replace(START_UP, has_bad_messages=True)
# Large enough for `stats` to sample.
TENTH = replace(BAD, name="bad-tenth", messages=BAD.messages // 10)


def timed(*arguments: str | Path) -> float:
    started = time.monotonic()
    run_command(*arguments)
    return time.monotonic() - started


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise RunError(f"{what} is {found}, not {expected}")


def init(job: Job) -> float:
    config = job.file("guessed.toml")
    config.unlink(missing_ok=True)
    place = "--brokers", topic.brokers(), "--topic", job.topic, "--url", job.target.url
    return timed("init", config, *place, "--table", "guessed")


def plain(command: str) -> Callable[[Job], float]:
    return lambda job: timed(command, dgkafka.write_config(job))


def replay(job: Job) -> float:
    """With a mapping that mends the rejects that are whole JSON, which is about half of them."""
    column = job.dataset.pool.spoilt_column
    mended = {column: f"coalesce(nullif(jdata->>'{column}', '{WORD_FOR_INTEGER}'), '0')::integer"}
    seconds = timed("replay", dgkafka.write_config(job, mappings=mended))
    cut_short = sum(key % 2 == 0 for key in job.dataset.bad_keys)
    rows = job.target.row_count(job.shape.name)
    expect("the count of rows after replay", rows, job.workload.messages - cut_short)
    return seconds


def produce(job: Job) -> float:
    lines, partitions = job.file("messages.ndjson"), job.workload.partitions
    with lines.open("wb") as file:
        file.writelines(message + b"\n" for message in job.dataset.messages())
    with topic.temporary_topic(partitions) as name:
        seconds = timed("produce", dgkafka.write_config(replace(job, live_topic=name)), lines)
        expect("the count produced", topic.message_count(name, partitions), job.workload.messages)
    lines.unlink()
    return seconds


BEFORE_LOAD = {"init": init, "preview": plain("preview"), "setup": plain("setup")}
AFTER_LOAD = {
    "check": plain("check"),
    "stats": plain("stats"),
    "replay": replay,
    "produce": produce,
}


def timings(job: Job, report: Report) -> dict[str, str]:
    found = {}

    def time_each(commands: dict[str, Callable[[Job], float]]) -> None:
        for name, command in commands.items():
            with report.attempt(DGKAFKA, job):
                found[name] = f"{command(job) * 1000:,.0f}"

    job.target.clear()
    job.target.create_table(job.workload)
    dgkafka.allow_exactly_once(job)
    time_each(BEFORE_LOAD)
    with report.attempt(DGKAFKA, job):
        run_command("load", "--quit-at-eof", dgkafka.write_config(job))
        job.target.settle()
        time_each(AFTER_LOAD)
    job.target.clear()
    return found


def run(options: Options, report: Report) -> None:
    sizes = [options.dataset(it) for it in (SMALL, TENTH, BAD)]
    jobs = [Job(dataset, target) for target in options.targets for dataset in sizes]
    columns = [timings(job, report) for job in jobs]
    report.table(
        "Milliseconds for each command, by the messages in its job, of which 1% are bad.",
        ("Command", *(f"{job.target.title}, {job.workload.messages:,}" for job in jobs)),
        [(name, *(it.get(name, "") for it in columns)) for name in BEFORE_LOAD | AFTER_LOAD],
    )
