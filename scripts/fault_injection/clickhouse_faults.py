"""The faults that only ClickHouse, or a loader that takes over from another, can meet."""

from fault_injection.clickhouse_stage import ClickHouseStage
from fault_injection.faults import Strike
from fault_injection.waiting import wait_for

ClickHouseStrike = Strike[ClickHouseStage]


def kill_in_commit(strike: ClickHouseStrike) -> None:
    """The insert that it was about to send arrives after it has died."""
    with strike.stage.gates[strike.target].closed():
        strike.loader.kill()
    strike.loader.start()


def write_late(strike: ClickHouseStrike) -> None:
    """The loader wakes in a batch that its successor has settled. Only the token stops it."""
    stage, old = strike.stage, strike.loader
    try:
        with stage.gates[strike.target].closed(), old.frozen():
            stage.loaders[strike.target] = old.successor()
            wait_for("the successor to load", stage.watch_commits())
        old.await_fence()
    finally:
        old.discard()


def restart_server(strike: ClickHouseStrike) -> None:
    strike.stage.stop_server()
    strike.stage.start_server()


def refuse_more_parts(strike: ClickHouseStrike) -> None:
    was_met = strike.stage.watch_logs("Too many parts")
    strike.stage.query("ALTER TABLE events MODIFY SETTING max_parts_in_total = 1")
    wait_for("the loader to meet too many parts", was_met)
    strike.linger(0, 1)
    strike.stage.query("ALTER TABLE events RESET SETTING max_parts_in_total")
