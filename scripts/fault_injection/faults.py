"""How each fault is injected. Each returns once it has struck and its cause is gone again."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from fault_injection.loader import Loader
from fault_injection.stage import Stage
from fault_injection.waiting import pause, wait_for

SESSION_SECONDS = 3


@dataclass(frozen=True)
class Strike[S: Stage]:
    stage: S
    random: Random
    # The loader that it is aimed at, if its kind aims at one.
    target: int

    @property
    def loader(self) -> Loader:
        return self.stage.loaders[self.target]

    def linger(self, shortest: float, longest: float) -> None:
        pause(self.random.uniform(shortest, longest))


def restart_loader(end: Callable[[Loader], None], strike: Strike[Stage]) -> None:
    end(strike.loader)
    strike.linger(0, 0.5)
    strike.loader.start()
    # Time to join, or the next fault of this lane would find it holding nothing.
    strike.linger(0.5, 2)


def freeze_briefly(strike: Strike[Stage]) -> None:
    with strike.loader.frozen():
        strike.linger(0.1, 1.5)
    strike.linger(0.5, 1)


def restart_broker(signal: str, strike: Strike[Stage]) -> None:
    cluster = strike.stage.cluster
    broker = strike.random.choice(cluster.brokers)
    broker.stop(signal)
    broker.start()
    wait_for("all replicas to be in sync", cluster.is_in_sync)


def change_leader(strike: Strike[Stage]) -> None:
    wait_for("a leader to move", lambda: strike.stage.cluster.try_to_move_a_leader(strike.random))


def add_partition(strike: Strike[Stage]) -> None:
    stage = strike.stage
    stage.partition_count += 1
    wait_for("a new partition", lambda: stage.cluster.try_to_grow_to(stage.partition_count))
    wait_for("the new partition to be loaded", stage.watch_commits(stage.partition_count - 1))


def silence_kafka(strike: Strike[Stage]) -> None:
    brokers, random = strike.stage.cluster.brokers, strike.random
    with ExitStack() as stack:
        for broker in random.sample(brokers, random.randint(1, len(brokers))):
            stack.enter_context(broker.proxy.silent(drops_connections=random.random() < 0.5))
        strike.linger(0.5, SESSION_SECONDS + 1)


def silence_database(strike: Strike[Stage]) -> None:
    proxy = strike.stage.database_proxies[strike.target]
    with proxy.silent(drops_connections=strike.random.random() < 0.5):
        strike.linger(0.5, SESSION_SECONDS + 1)


def swallow_commit_reply(strike: Strike[Stage]) -> None:
    wanted = strike.stage.tampering.wants_commit_reply
    wanted.set()
    wait_for("a reply to a write", lambda: not wanted.is_set())


def add_column(strike: Strike[Stage]) -> None:
    strike.stage.added_columns += 1
    column = f"added_{strike.stage.added_columns}"
    strike.stage.add_column(column)
    strike.stage.producer.added_column = column
