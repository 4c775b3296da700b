"""The kinds of fault. Each returns once it has struck and its cause is gone again."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from random import Random

from fault_injection.databases import Server
from fault_injection.loader import Loader
from fault_injection.stage import LOADERS, Stage
from fault_injection.waiting import happens_within, pause, wait_for

SESSION_SECONDS = 3


@dataclass(frozen=True)
class Strike:
    stage: Stage
    random: Random
    # Which of its kind's lanes it has, and so which loader it is aimed at.
    lane: int

    @property
    def loader(self) -> Loader:
        return self.stage.loaders[self.lane]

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


def freeze_loader(shortest: float, longest: float, strike: Strike) -> None:
    with strike.loader.frozen():
        strike.linger(shortest, longest)
    strike.linger(0.5, 1)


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
    proxy = strike.stage.database_proxies[strike.lane]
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
    was_met = strike.primary.watch_log("in a read-only transaction")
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
    has_timed_out = strike.primary.watch_log("due to lock timeout")
    with strike.primary.connect() as connection, connection.transaction():
        connection.execute("LOCK events IN SHARE MODE")
        wait_for("a loader's wait for a lock to time out", has_timed_out)


def cause_deadlock(strike: Strike) -> None:
    """Takes a commit's two tables in the opposite order, and lets the loader be the victim."""
    has_deadlocked = strike.primary.watch_log("deadlock detected")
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


@dataclass(frozen=True)
class Kind:
    name: str
    # Costly kinds are rarer.
    weight: int
    # Faults overlap, except within a lane.
    lanes: tuple[str, ...]
    inject: Callable[[Strike], None]


LOADER = tuple(f"loader {number}" for number in range(LOADERS))
LINK = tuple(f"link {number}" for number in range(LOADERS))
# One broker at a time, so that the cluster keeps its promises.
BROKER = ("broker",)
DATABASE = ("database",)

LONG_FREEZE = Kind(
    "loader frozen past its session",
    6,
    LOADER,
    partial(freeze_loader, SESSION_SECONDS + 2, SESSION_SECONDS + 4),
)
KINDS = (
    Kind("loader killed", 9, LOADER, partial(restart_loader, Loader.kill)),
    Kind("loader terminated", 9, LOADER, partial(restart_loader, Loader.terminate)),
    Kind("loader frozen briefly", 12, LOADER, partial(freeze_loader, 0.1, 1.5)),
    LONG_FREEZE,
    Kind("broker restarted", 1, BROKER, partial(restart_broker, "TERM")),
    Kind("broker killed", 1, BROKER, partial(restart_broker, "KILL")),
    Kind("leader changed", 12, ("leader",), change_leader),
    Kind("partition added", 2, ("topic",), add_partition),
    Kind("network to Kafka silent", 5, ("network",), silence_kafka),
    Kind("network to the database silent", 9, LINK, silence_database),
    Kind("reply to COMMIT swallowed", 14, ("commit",), swallow_commit_reply),
    Kind("database restarted", 3, DATABASE, partial(restart_database, Server.shut_down)),
    Kind("database crashed", 3, DATABASE, partial(restart_database, Server.crash)),
    Kind("database read-only", 3, DATABASE, make_read_only),
    Kind("failover that loses batches", 2, DATABASE, fail_over),
    Kind("deadlock", 3, DATABASE, cause_deadlock),
    Kind("lock time-out", 3, DATABASE, time_out_lock),
    Kind("column added", 2, DATABASE, add_column),
)
