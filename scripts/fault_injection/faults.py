"""How each fault is injected. Each returns once it has struck and its cause is gone again."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from fault_injection.databases import Server
from fault_injection.loader import Loader
from fault_injection.stage import Stage
from fault_injection.waiting import happens_within, pause, wait_for

SESSION_SECONDS = 3
TAKEOVER_SECONDS = 9


@dataclass(frozen=True)
class Strike:
    stage: Stage
    random: Random
    # The loader that it is aimed at, if its kind aims at one.
    target: int

    @property
    def loader(self) -> Loader:
        return self.stage.loaders[self.target]

    @property
    def primary(self) -> Server:
        return self.stage.databases.primary

    def linger(self, shortest: float, longest: float) -> None:
        pause(self.random.uniform(shortest, longest))


def restart_loader(end: Callable[[Loader], None], strike: Strike) -> None:
    end(strike.loader)
    strike.linger(0, 0.5)
    strike.loader.start()
    # Time to join, or the next fault of this lane would find it holding nothing.
    strike.linger(0.5, 2)


def freeze_briefly(strike: Strike) -> None:
    with strike.loader.frozen():
        strike.linger(0.1, 1.5)
    strike.linger(0.5, 1)


def freeze_until_replaced(strike: Strike) -> None:
    name = f"% pid {strike.loader.pid} %"
    owned = f"SELECT count(*) FROM kafka_offset_summary WHERE owner LIKE '{name}'"
    with strike.loader.frozen():
        pause(SESSION_SECONDS + 0.5)
        # The other loaders may be frozen too, and then nobody takes over.
        happens_within(TAKEOVER_SECONDS, lambda: strike.primary.value(owned) == 0)
        strike.linger(0, 0.5)


def write_late(strike: Strike) -> None:
    """The loader wakes in a batch whose partitions are another's. Only the fence stops it."""
    with strike.stage.gates[strike.target].closed():
        freeze_until_replaced(strike)
    # Another fault now would forestall the write.
    pause(1)


def restart_broker(signal: str, strike: Strike) -> None:
    cluster = strike.stage.cluster
    broker = strike.random.choice(cluster.brokers)
    broker.stop(signal)
    broker.start()
    wait_for("all replicas to be in sync", cluster.is_in_sync)


def change_leader(strike: Strike) -> None:
    wait_for("a leader to move", lambda: strike.stage.cluster.try_to_move_a_leader(strike.random))


def add_partition(strike: Strike) -> None:
    stage = strike.stage
    stage.partition_count += 1
    wait_for("a new partition", lambda: stage.cluster.try_to_grow_to(stage.partition_count))
    wait_for("the new partition to be loaded", stage.watch_commits(stage.partition_count - 1))


def silence_kafka(strike: Strike) -> None:
    brokers, random = strike.stage.cluster.brokers, strike.random
    with ExitStack() as stack:
        for broker in random.sample(brokers, random.randint(1, len(brokers))):
            stack.enter_context(broker.proxy.silent(drops_connections=random.random() < 0.5))
        strike.linger(0.5, SESSION_SECONDS + 1)


def silence_database(strike: Strike) -> None:
    proxy = strike.stage.database_proxies[strike.target]
    with proxy.silent(drops_connections=strike.random.random() < 0.5):
        strike.linger(0.5, SESSION_SECONDS + 1)


def swallow_commit_reply(strike: Strike) -> None:
    wanted = strike.stage.tampering.wants_commit_reply
    wanted.set()
    wait_for("a reply to COMMIT", lambda: not wanted.is_set())


def restart_database(end: Callable[[Server], None], strike: Strike) -> None:
    end(strike.primary)
    strike.primary.start()


def make_read_only(strike: Strike) -> None:
    was_met = strike.stage.watch_logs("read-only")
    strike.primary.configure("default_transaction_read_only", "on")
    wait_for("a loader to meet the read-only database", was_met)
    strike.linger(0, 1)
    strike.primary.configure("default_transaction_read_only", "off")
    # A reload takes effect a moment later, and the next fault may write.
    is_writable = "SELECT NOT current_setting('transaction_read_only')::boolean"
    wait_for("the database to be writable", lambda: strike.primary.value(is_writable))


def fail_over(strike: Strike) -> None:
    strike.stage.databases.cut_off_standby()
    wait_for("a batch that the standby lacks", strike.stage.watch_commits())
    strike.linger(0, 1)
    strike.stage.databases.fail_over()


def time_out_lock(strike: Strike) -> None:
    has_timed_out = strike.stage.watch_logs("due to lock timeout")
    with strike.primary.connect() as connection, connection.transaction():
        connection.execute("LOCK events IN SHARE MODE")
        wait_for("a loader's wait for a lock to time out", has_timed_out)


def cause_deadlock(strike: Strike) -> None:
    """Takes a commit's two tables in the opposite order, and lets the loader be the victim."""
    has_deadlocked = strike.stage.watch_logs("deadlock detected")
    waiters = """SELECT FROM pg_locks
        WHERE NOT granted AND relation = 'kafka_offset_summary_counters'::regclass"""

    def attempt() -> bool:
        with strike.primary.connect() as connection, connection.transaction():
            connection.execute("SET LOCAL deadlock_timeout = '1h'")
            connection.execute("LOCK kafka_offset_summary_counters IN SHARE MODE")
            if happens_within(1, lambda: connection.execute(waiters).rowcount, poll=0.02):
                connection.execute("LOCK events IN SHARE MODE")
        return has_deadlocked()

    wait_for("a deadlock", attempt)


def add_column(strike: Strike) -> None:
    strike.stage.added_columns += 1
    column = f"added_{strike.stage.added_columns}"
    strike.primary.execute(f"ALTER TABLE events ADD COLUMN {column} integer")
    strike.stage.producer.added_column = column
