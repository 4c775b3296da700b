"""Whether rate and memory stay the same at ten times the messages.

The floor runs too, to show how much of a change is the database's or the machine's.
"""

from dataclasses import replace
from statistics import median

from benchmark.contenders import Job
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.contenders.floor import FLOOR
from benchmark.dataset import Dataset
from benchmark.options import Options
from benchmark.race import Result, race
from benchmark.report import MEGABYTE, Report, thousands, verdict
from benchmark.workloads import NARROW

TOLERANCE = 0.1


def large_dataset(options: Options) -> Dataset:
    return options.dataset(replace(NARROW, name="tenfold", messages=10 * NARROW.messages))


def typical_megabytes(result: Result) -> float:
    """The highest peak of several runs would flatter the single large one."""
    return median(run.peak_bytes or 0 for run in result.runs) / MEGABYTE


def compare(small: Job, large: Job, runs: int, report: Report) -> list[tuple[str, ...]]:
    """Small runs come before and after the large one, since a machine's speed drifts."""
    before, tenfold, after = (
        race([DGKAFKA, FLOOR], job, count, report)
        for job, count in ((small, runs), (large, 1), (small, runs))
    )
    rows: list[tuple[str, ...]] = []
    for contender in (it for it in tenfold if it in before and it in after):
        once = Result(contender, before[contender].runs + after[contender].runs)
        peaks = [typical_megabytes(it) for it in (once, tenfold[contender])]
        rate, memory = tenfold[contender].rate / once.rate, peaks[1] / peaks[0]
        is_met = rate >= 1 - TOLERANCE and memory <= 1 + TOLERANCE
        rows.append(
            (
                *(small.target.title, contender.name),
                *(thousands(once.rate), thousands(tenfold[contender].rate), f"{rate:.2f}x"),
                *(f"{peaks[0]:.0f}", f"{peaks[1]:.0f}", f"{memory:.2f}x"),
                verdict(is_met) if contender is DGKAFKA else "",
            )
        )
    return rows


def run(options: Options, report: Report) -> None:
    small, large = options.dataset(NARROW), large_dataset(options)
    jobs = ((Job(small, target), Job(large, target)) for target in options.targets)
    report.table(
        f"{small.workload.messages:,} narrow rows, and one run of {large.workload.messages:,}. "
        f"Neither rate nor memory may be {TOLERANCE:.0%} worse.",
        ("Into", "Contender", "k/s", "Tenfold", "Ratio", "Peak MB", "Tenfold", "Ratio", "Verdict"),
        [row for pair in jobs for row in compare(*pair, options.runs, report)],
    )
