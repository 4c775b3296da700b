"""Runs one round and prints its result. scripts/chaos provides the folder and the binary."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from fault_injection import audit, kinds
from fault_injection.clickhouse_stage import ClickHouseStage
from fault_injection.options import Options, parse_options
from fault_injection.postgres_stage import PostgresStage
from fault_injection.schedule import Schedule, announce
from fault_injection.stage import Stage
from fault_injection.waiting import RunError, run_has_ended, run_to_exit

TARGETS: dict[str, tuple[type[Stage], tuple[kinds.Kind, ...]]] = {
    "postgres": (PostgresStage, kinds.POSTGRES),
    "clickhouse": (ClickHouseStage, kinds.CLICKHOUSE),
}


def load_under_faults(stage: Stage, schedule: Schedule, options: Options) -> None:
    with ExitStack() as stack:
        stack.callback(stage.discard_loaders)
        for loader in stage.loaders:
            loader.start()
        pool = stack.enter_context(ThreadPoolExecutor(options.faults + 1))
        stack.callback(run_has_ended.set)
        producing = pool.submit(stage.producer.run, options.messages, schedule.seconds_left)
        schedule.run(pool, producing)
        producing.result()

        announce("reading the topic for the audit")
        ends = audit.record_topic(stage)
        if options.without_fence:
            # A late writer may have set offsets back, behind a loader that sees no more to do.
            for loader in stage.loaders:
                loader.terminate()
                loader.start()
        audit.await_end_of_load(stage, ends)
        for loader in stage.loaders:
            loader.terminate()


def main() -> None:
    options, started = parse_options(), time.monotonic()
    announce("starting the servers")
    new_stage, all_kinds = TARGETS[options.target]
    stage = new_stage(Path(os.environ["DGKAFKA_SERVICES_DIR"]), options)
    schedule = Schedule(stage, all_kinds, options.faults, options.seed)
    load_under_faults(stage, schedule, options)
    verdict = audit.judge(stage)

    print("\n| Fault | Count |\n|---|--:|")
    for kind in all_kinds:
        print(f"| {kind.name} | {schedule.injected[kind.name]} |")
    print(
        f"\nSeed {options.seed}: {schedule.injected.total()} faults "
        f"in {time.monotonic() - started:.0f} seconds, with {stage.producer.aborted:,} aborted "
        "messages and {read:,} committed: {loaded:,} good, {rejected:,} bad, "
        "{tombstones:,} tombstones.".format_map(verdict.totals)
    )
    for finding, details in verdict.findings.items():
        print(f"- {finding}: {details}")

    if not options.without_fence:
        if verdict.findings:
            raise RunError("the audit failed")
        print("The audit passed: each message is accounted for exactly once.")
    elif not stage.tampering.fences_removed:
        raise RunError("no statement matched the fence in tampering.py, so the fence stayed in")
    elif audit.STORED_TWICE not in verdict.findings:
        raise RunError("no message was stored twice without the fence; raise --faults")
    else:
        print("The audit failed without the fence, as it must.")


if __name__ == "__main__":
    run_to_exit(main)
