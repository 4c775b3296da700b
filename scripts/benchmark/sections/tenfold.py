"""Whether rate and memory stay the same at ten times the messages."""

from dataclasses import replace

from benchmark.contenders import Job
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.dataset import Dataset
from benchmark.options import Options
from benchmark.race import race
from benchmark.report import Report, thousands, verdict
from benchmark.workloads import NARROW

TOLERANCE = 0.1


def large_dataset(options: Options) -> Dataset:
    return options.dataset(replace(NARROW, name="tenfold", messages=10 * NARROW.messages))


def run(options: Options, report: Report) -> None:
    small, large = options.dataset(NARROW), large_dataset(options)
    rows = []
    for target in options.targets:
        once = race([DGKAFKA], Job(small, target), options.runs, report).get(DGKAFKA)
        tenfold = race([DGKAFKA], Job(large, target), 1, report).get(DGKAFKA)
        if not (once and tenfold and once.peak_megabytes and tenfold.peak_megabytes):
            continue
        rate, memory = tenfold.rate / once.rate, tenfold.peak_megabytes / once.peak_megabytes
        rows.append(
            (
                target.title,
                *(thousands(once.rate), thousands(tenfold.rate), f"{rate:.2f}x"),
                *(f"{once.peak_megabytes:.0f}", f"{tenfold.peak_megabytes:.0f}", f"{memory:.2f}x"),
                verdict(rate >= 1 - TOLERANCE and memory <= 1 + TOLERANCE),
            )
        )
    report.table(
        f"{small.workload.messages:,} narrow rows, then one run of {large.workload.messages:,}. "
        f"Neither rate nor memory may be {TOLERANCE:.0%} worse.",
        ("Into", "k/s", "Tenfold", "Ratio", "Peak MB", "Tenfold", "Ratio", "Verdict"),
        rows,
    )
