"""Runs the contenders and prints the report. scripts/bench provides services and binary."""

import os
import signal
import sys
from pathlib import Path

from benchmark import bridge, machine, report
from benchmark.contenders import Contender
from benchmark.customers import CUSTOMERS
from benchmark.database import Database
from benchmark.dataset import Recipe, prepare
from benchmark.measure import Measurement, measure
from benchmark.options import Options, parse_options
from benchmark.workload import Workload


def run_workload(workload: Workload, options: Options) -> None:
    # The files lie with the services, so they last exactly as long as their topic.
    folder = Path(os.environ["DGKAFKA_SERVICES_DIR"]) / "datasets"
    database = Database(workload)
    versions = machine.versions(options.contenders, database)
    datasets = {
        contender: prepare(
            Recipe(workload, options.messages, options.seed, contender.has_bad_messages), folder
        )
        for contender in options.contenders
    }

    results: dict[Contender, list[Measurement]] = {contender: [] for contender in datasets}
    # Interleaved, so that a slow spell of the machine falls on all alike.
    for run in range(1, options.runs + 1):
        for contender, dataset in datasets.items():
            measurement = measure(contender, dataset, database)
            results[contender].append(measurement)
            print(f"Run {run}: {contender.name} {measurement.seconds:.2f} s", file=sys.stderr)

    mean_bytes = datasets[options.contenders[0]].message_bytes / options.messages
    print(
        f"\n{options.messages:,} {workload.name} messages of {mean_bytes:.0f} bytes "
        f"in {workload.partitions} partitions, seed {options.seed}, rows verified.\n"
        f"From first row to last commit, median of {options.runs}. Memory (the highest run) "
        "and CPU are the loader's own, over its whole life.",
        report.results_table(results, options.messages),
        report.targets_table(results),
        "\n".join(f"- {line}" for line in (machine.hardware(), *versions)),
        sep="\n\n",
    )


if __name__ == "__main__":
    # As an exception, a signal unwinds through the code that ends the loaders.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    chosen = parse_options()
    if chosen.contenders:
        run_workload(CUSTOMERS, chosen)
    if chosen.has_bridge:
        bridge.run(CUSTOMERS, chosen)
