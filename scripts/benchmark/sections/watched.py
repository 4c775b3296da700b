"""What it costs a load that its metrics are scraped and its page is open."""

import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPException
from statistics import median

from benchmark.contenders import Commands, Contender, Job, Role, RunError, dgkafka
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.options import Options
from benchmark.race import Result, race
from benchmark.report import Report, at_least, thousands
from benchmark.workloads import NARROW

LEAST_SHARE = 0.97
# Seconds between requests: the page's own, and a scraper that is far busier than most.
INTERVALS = {"/metrics": 1, "/api/status": 2, "/api/stats": 5}
RETRY_SECONDS = 0.05


@cache
def port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_answered(path: str) -> bool:
    connection = HTTPConnection("127.0.0.1", port(), timeout=10)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return bool(reply.read()) and reply.status == 200
    except OSError, HTTPException:
        return False
    finally:
        connection.close()


@contextmanager
def watching(_job: Job) -> Iterator[None]:
    is_over = threading.Event()

    def poll(path: str) -> int:
        answers = 0
        while not is_over.is_set():
            asked = time.monotonic()
            answers += (has_answer := is_answered(path))
            is_over.wait(
                asked + INTERVALS[path] - time.monotonic() if has_answer else RETRY_SECONDS
            )
        return answers

    with ThreadPoolExecutor(len(INTERVALS)) as threads:
        answers = {path: threads.submit(poll, path) for path in INTERVALS}
        try:
            yield
        finally:
            is_over.set()
    if silent := [path for path, count in answers.items() if not count.result()]:
        raise RunError(f"never answered {', '.join(silent)}")


def prepare(job: Job) -> Commands:
    return [[*command, "--listen", f"127.0.0.1:{port()}"] for command in dgkafka.prepare(job)]


WATCHED = Contender("dgkafka-watched", Role.OURS, prepare, companion=watching)


def cpu(result: Result) -> str:
    return f"{result.nanoseconds('loader') + result.nanoseconds('database'):,.0f}"


def run(options: Options, report: Report) -> None:
    # The difference that is looked for is smaller than that between two runs.
    pairs = 2 * options.runs - 1
    rows = []
    for target in options.targets:
        results = race([DGKAFKA, WATCHED], Job(options.dataset(NARROW), target), pairs, report)
        if (alone := results.get(DGKAFKA)) and (watched := results.get(WATCHED)):
            ratios = [a.rate / b.rate for a, b in zip(watched.runs, alone.runs, strict=True)]
            _, *judged = at_least("", median(ratios), LEAST_SHARE)
            rates = thousands(alone.rate), thousands(watched.rate)
            spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
            rows.append((target.title, *rates, cpu(alone), cpu(watched), spread, *judged))
    report.table(
        f"Narrow rows with the metrics scraped and the page open, median of {pairs} pairs. "
        "CPU is that of loader and database, in nanoseconds a message.",
        ("Into", "k/s", "Watched", "CPU", "Watched", "Range", "Ratio", "Target", "Verdict"),
        rows,
    )
