"""Creates, fills and removes Kafka topics."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

DELIVERY_SECONDS = 120
WARM_UP_PARTITIONS = 2
WARM_UP_FETCHES = 20_000


def brokers() -> str:
    return os.environ["KAFKA_BROKERS"]


def new_producer(linger_ms: int, compression: str = "none") -> Producer:
    def raise_failure(error: KafkaError | None, message: Message) -> None:
        raise SystemExit(f"error: Kafka did not take a message for {message.topic()}: {error}")

    return Producer(
        {
            "bootstrap.servers": brokers(),
            "enable.idempotence": True,
            # A new broker is briefly not ready for producers, which is not worth a warning.
            "log_level": 3,
            "linger.ms": linger_ms,
            "compression.type": compression,
            # Room for a full batch in each of many partitions.
            "queue.buffering.max.messages": 2_000_000,
            "delivery.report.only.error": True,
            "on_delivery": raise_failure,
        }
    )


def fill_new_topic(
    topic: str, partitions: int, messages: Iterable[bytes], compression: str = "none"
) -> None:
    """Deals the messages to the partitions in turn."""
    admin = AdminClient({"bootstrap.servers": brokers()})
    never_expires = NewTopic(topic, partitions, config={"retention.ms": "-1"})
    admin.create_topics([never_expires])[topic].result()
    # Full batches, so that the log does not depend on the speed of the generator.
    producer = new_producer(10_000, compression)
    for index, message in enumerate(messages):
        while True:
            try:
                producer.produce(topic, message, partition=index % partitions)
                break
            except BufferError:
                producer.poll(0.05)
    if undelivered := producer.flush(DELIVERY_SECONDS):
        raise SystemExit(f"error: {undelivered} messages did not reach {topic}")


def warm_up_broker() -> None:
    """Until its JVM has compiled the way of a fetch, a broker takes CPU from whoever runs first."""
    with temporary_topic(WARM_UP_PARTITIONS) as topic:
        producer = new_producer(linger_ms=0)
        reading = {"fetch.wait.max.ms": 1, "group.id": topic, "enable.auto.commit": False}
        consumer = Consumer({"bootstrap.servers": brokers(), **reading})
        consumer.assign([TopicPartition(topic, it, 0) for it in range(WARM_UP_PARTITIONS)])
        for index in range(WARM_UP_FETCHES):
            producer.produce(topic, bytes(2000), partition=index % WARM_UP_PARTITIONS)
            consumer.poll(1)
        consumer.close()


def await_leaders(topic: str, partitions: int) -> None:
    """A broker confirms a new topic before it serves it."""
    deadline = time.monotonic() + DELIVERY_SECONDS
    while True:
        try:
            message_count(topic, partitions)
            return
        except KafkaException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


@contextmanager
def temporary_topic(partitions: int) -> Iterator[str]:
    name = f"temporary_{uuid.uuid4().hex[:8]}"
    fill_new_topic(name, partitions, ())
    try:
        await_leaders(name, partitions)
        yield name
    finally:
        admin = AdminClient({"bootstrap.servers": brokers()})
        admin.delete_topics([name])[name].result()


def message_count(topic: str, partitions: int) -> int:
    with Consumer({"bootstrap.servers": brokers(), "group.id": "unused"}) as consumer:
        places = (TopicPartition(topic, partition) for partition in range(partitions))
        return sum(consumer.get_watermark_offsets(place)[1] for place in places)
