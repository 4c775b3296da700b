"""Writes the topic in transactions, some of them aborted. A message's key names its due fate."""

from collections.abc import Callable
from random import Random

from confluent_kafka import KafkaException, Producer

from fault_injection.cluster import TOPIC, Cluster
from fault_injection.waiting import DEADLINE_SECONDS, pause

LOADED, REJECTED, TOMBSTONE, ABORTED = b"loaded", b"rejected", b"tombstone", b"aborted"
ABORTED_SHARE = 0.1
TRANSACTION_SECONDS = 0.2
LARGEST_TRANSACTION = 50_000


class TransactionalProducer:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.committed = 0
        self.aborted = 0
        # Set only once the table has that column, so no row may lack the value.
        self.added_column: str | None = None
        self._random = Random(seed)
        self._next_id = 0
        self._producer = Producer(
            {
                **cluster.client_settings,
                "transactional.id": "chaos",
                "transaction.timeout.ms": DEADLINE_SECONDS * 1000,
                "acks": "all",
                "linger.ms": 100,
                "partitioner": "random",
                "sticky.partitioning.linger.ms": 0,
                "topic.metadata.refresh.interval.ms": 1000,
            }
        )
        retry(self._producer.init_transactions)

    def run(self, messages: int, seconds_left: Callable[[], float]) -> None:
        """Spreads the messages over the time left, and keeps the last until that is zero."""
        while unsent := messages - self.committed:
            seconds = seconds_left()
            due = int(unsent * TRANSACTION_SECONDS / seconds) + 1 if seconds else unsent
            count = min(due, unsent - bool(seconds), LARGEST_TRANSACTION)
            if count:
                self._transact(count, self._random.random() < ABORTED_SHARE)
            pause(TRANSACTION_SECONDS / 2)

    def _transact(self, count: int, aborts: bool) -> None:
        self._producer.begin_transaction()
        try:
            for _ in range(count):
                fate, value = self._message()
                self._producer.produce(TOPIC, value, ABORTED if aborts else fate)
            # An abort would discard what is unsent, and these messages must reach the log.
            self._producer.flush(DEADLINE_SECONDS)
            if not aborts:
                retry(self._producer.commit_transaction)
                self.committed += count
                return
        except KafkaException as error:
            if error.args[0].fatal():
                raise
        retry(self._producer.abort_transaction)
        self.aborted += count

    def _message(self) -> tuple[bytes, str | None]:
        self._next_id += 1
        draw, bits = self._random.random(), self._random.getrandbits(48)
        if draw < 0.001:
            return TOMBSTONE, None
        if draw < 0.002:
            return REJECTED, self._document("1", bits)[:-10]
        if draw < 0.003:
            return REJECTED, self._document('"many"', bits)
        # Only the database sees this one, and each costs the loader several attempts.
        if draw < 0.0032:
            return REJECTED, self._document("-1", bits)
        return LOADED, self._document(str(bits % 1000), bits)

    def _document(self, quantity: str, bits: int) -> str:
        added = f',"{self.added_column}":{bits % 9973}' if self.added_column else ""
        return (
            f'{{"id":{self._next_id},"quantity":{quantity},"price":{bits % 99991}.{bits % 97:02},'
            f'"note":"n\\u00b0 {bits:x}",'
            f'"happened_at":"2025-03-01T09:{bits % 59:02}:{bits % 53:02}+02:00"{added}}}'
        )


def retry(step: Callable[[float], object]) -> None:
    while True:
        try:
            step(5)
            return
        except KafkaException as error:
            if not error.args[0].retriable():
                raise
            pause(0.1)
