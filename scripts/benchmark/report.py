"""The results and the targets, as Markdown tables."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmark.contenders import (
    DGKAFKA,
    DGKAFKA_BAD,
    DGKAFKA_DEDUP,
    DGKAFKA_RULES,
    DGKAFKA_SQL,
    DGKAFKA_UPSERT,
    FLOOR,
    MQ_BRIDGE,
    UPSERT_FLOOR,
    Contender,
)
from benchmark.measure import Measurement

Results = Mapping[Contender, Sequence[Measurement]]

MEGABYTE = 1_000_000
MOST_MEGABYTES = 150
# The first contender's rate must be at least this multiple of the second's.
RATE_TARGETS = (
    (DGKAFKA, FLOOR, 0.5),
    (DGKAFKA, MQ_BRIDGE, 2.5),
    (DGKAFKA_BAD, DGKAFKA, 0.8),
    (DGKAFKA_RULES, DGKAFKA, 0.8),
    (DGKAFKA_SQL, DGKAFKA, 0.5),
    (DGKAFKA_DEDUP, DGKAFKA, 0.35),
    (DGKAFKA_UPSERT, UPSERT_FLOOR, 0.7),
)


def median_seconds(runs: Sequence[Measurement]) -> float:
    return median(run.seconds for run in runs)


def peak_megabytes(runs: Sequence[Measurement]) -> float:
    return max(run.peak_bytes for run in runs) / MEGABYTE


def rate_ratio(results: Results, contender: Contender, baseline: Contender) -> float:
    return median_seconds(results[baseline]) / median_seconds(results[contender])


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in (header, rule, *rows)
    )


def results_table(results: Results, messages: int) -> str:
    def rate(seconds: float) -> str:
        return f"{messages / seconds / 1000:,.0f}"

    header = ("Contender", "k messages/s", "Range", "Seconds", "Of floor", "Peak MB", "CPU seconds")
    rows = [
        (
            contender.name,
            rate(median_seconds(runs)),
            f"{rate(max(run.seconds for run in runs))} to {rate(min(run.seconds for run in runs))}",
            f"{median_seconds(runs):.2f}",
            f"{rate_ratio(results, contender, FLOOR):.0%}" if FLOOR in results else "",
            f"{peak_megabytes(runs):.0f}",
            f"{median(run.cpu_seconds for run in runs):.2f}",
        )
        for contender, runs in results.items()
    ]
    return table(header, rows)


def targets_table(results: Results) -> str:
    rows = []

    def judge(measure: str, found: str, target: str, is_met: bool) -> None:
        rows.append((measure, found, target, verdict(is_met)))

    for contender, baseline, least in RATE_TARGETS:
        if contender in results and baseline in results:
            ratio = rate_ratio(results, contender, baseline)
            measure = f"{contender.name} against {baseline.name}"
            judge(measure, f"{ratio:.2f}x", f"at least {least}x", ratio >= least)
    if DGKAFKA in results:
        peak = peak_megabytes(results[DGKAFKA])
        target = f"at most {MOST_MEGABYTES} MB"
        judge("dgkafka's peak memory", f"{peak:.0f} MB", target, peak <= MOST_MEGABYTES)
    if not rows:
        return "No target applies to these contenders alone."
    return table(("Measure", "Found", "Target", "Verdict"), rows)
