"""Creates and fills a Kafka topic."""

import os
from collections.abc import Iterable

from confluent_kafka import KafkaError, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

DELIVERY_SECONDS = 120


def brokers() -> str:
    return os.environ["KAFKA_BROKERS"]


def fill_new_topic(topic: str, partitions: int, messages: Iterable[bytes]) -> None:
    """Deals the messages to the partitions in turn, uncompressed."""
    admin = AdminClient({"bootstrap.servers": brokers()})
    never_expires = NewTopic(topic, partitions, config={"retention.ms": "-1"})
    admin.create_topics([never_expires])[topic].result()

    def raise_failure(error: KafkaError | None, _message: Message) -> None:
        raise SystemExit(f"error: Kafka did not take a message for {topic}: {error}")

    producer = Producer(
        {
            "bootstrap.servers": brokers(),
            "enable.idempotence": True,
            # A new broker is briefly not ready for producers, which is not worth a warning.
            "log_level": 3,
            # Full batches, so that the log does not depend on the speed of the generator.
            "linger.ms": 1000,
            "delivery.report.only.error": True,
            "on_delivery": raise_failure,
        }
    )
    for index, message in enumerate(messages):
        while True:
            try:
                producer.produce(topic, message, partition=index % partitions)
                break
            except BufferError:
                producer.poll(0.05)
    if undelivered := producer.flush(DELIVERY_SECONDS):
        raise SystemExit(f"error: {undelivered} messages did not reach {topic}")
