"""Runs the chosen sections. scripts/bench provides services and binary."""

import importlib
import signal
import sys
import time

from benchmark import chart, machine, topic
from benchmark.options import Options, parse_options
from benchmark.report import Report
from benchmark.sections import tenfold
from benchmark.workloads import WORKLOADS


def generate(options: Options) -> None:
    workloads = options.chosen(WORKLOADS) if "loads" in options.sections else []
    datasets = [options.dataset(workload) for workload in workloads]
    datasets += [tenfold.large_dataset(options)] if "tenfold" in options.sections else []
    for dataset in datasets:
        print(f"{dataset.workload.name} is in {dataset.topic}")
        for target in options.targets:
            target.clear()
            target.floor_files(dataset)


def run(options: Options) -> None:
    report = Report(options.results, options.seed)
    for line in (machine.hardware(), machine.broker(), *(it.version() for it in options.targets)):
        report.describe(line)
    topic.warm_up_broker()
    for section in options.sections:
        started = time.monotonic()
        with report.guard(section):
            importlib.import_module(f"benchmark.sections.{section}").run(options, report)
        print(f"{section} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    report.finish()
    if options.chart:
        options.chart.write_text(chart.draw(report.bars))
    if report.failures:
        raise SystemExit(f"error: runs failed: {len(report.failures)}")


if __name__ == "__main__":
    # As an exception, a signal unwinds through the code that ends the loaders.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    chosen = parse_options()
    (generate if chosen.only_generates else run)(chosen)
