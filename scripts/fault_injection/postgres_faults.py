"""The faults that only PostgreSQL, or a group of loaders, can meet."""

from collections.abc import Callable

from fault_injection.databases import Server
from fault_injection.faults import SESSION_SECONDS, Strike
from fault_injection.postgres_stage import PostgresStage
from fault_injection.waiting import happens_within, pause, wait_for

TAKEOVER_SECONDS = 9

PostgresStrike = Strike[PostgresStage]


def freeze_until_replaced(strike: PostgresStrike) -> None:
    name = f"% pid {strike.loader.pid} %"
    owned = f"SELECT count(*) FROM kafka_offset_summary WHERE owner LIKE '{name}'"
    with strike.loader.frozen():
        pause(SESSION_SECONDS + 0.5)
        # The other loaders may be frozen too, and then nobody takes over.
        happens_within(TAKEOVER_SECONDS, lambda: strike.stage.primary.value(owned) == 0)
        strike.linger(0, 0.5)


def write_late(strike: PostgresStrike) -> None:
    """The loader wakes in a batch whose partitions are another's. Only the fence stops it."""
    with strike.stage.gates[strike.target].closed():
        freeze_until_replaced(strike)
    # Another fault now would forestall the write.
    pause(1)


def restart_database(end: Callable[[Server], None], strike: PostgresStrike) -> None:
    end(strike.stage.primary)
    strike.stage.primary.start()


def make_read_only(strike: PostgresStrike) -> None:
    was_met = strike.stage.watch_logs("read-only")
    strike.stage.primary.configure("default_transaction_read_only", "on")
    wait_for("a loader to meet the read-only database", was_met)
    strike.linger(0, 1)
    strike.stage.primary.configure("default_transaction_read_only", "off")
    # A reload takes effect a moment later, and the next fault may write.
    is_writable = "SELECT NOT current_setting('transaction_read_only')::boolean"
    wait_for("the database to be writable", lambda: strike.stage.primary.value(is_writable))


def fail_over(strike: PostgresStrike) -> None:
    strike.stage.databases.cut_off_standby()
    wait_for("a batch that the standby lacks", strike.stage.watch_commits())
    strike.linger(0, 1)
    strike.stage.databases.fail_over()


def time_out_lock(strike: PostgresStrike) -> None:
    has_timed_out = strike.stage.watch_logs("due to lock timeout")
    with strike.stage.primary.connect() as connection, connection.transaction():
        connection.execute("LOCK events IN SHARE MODE")
        wait_for("a loader's wait for a lock to time out", has_timed_out)


def cause_deadlock(strike: PostgresStrike) -> None:
    """Takes a commit's two tables in the opposite order, and lets the loader be the victim."""
    has_deadlocked = strike.stage.watch_logs("deadlock detected")
    waiters = """SELECT FROM pg_locks
        WHERE NOT granted AND relation = 'kafka_offset_summary_counters'::regclass"""

    def attempt() -> bool:
        with strike.stage.primary.connect() as connection, connection.transaction():
            connection.execute("SET LOCAL deadlock_timeout = '1h'")
            connection.execute("LOCK kafka_offset_summary_counters IN SHARE MODE")
            if happens_within(1, lambda: connection.execute(waiters).rowcount, poll=0.02):
                connection.execute("LOCK events IN SHARE MODE")
        return has_deadlocked()

    wait_for("a deadlock", attempt)
