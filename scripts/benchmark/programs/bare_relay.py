"""A relay with no guarantee: of whatever has arrived, one COPY of its ready-made narrow rows.

It parses no message and stores no offset. Arguments: topic, partitions, messages, seed.
"""

import gc
import sys

from confluent_kafka import Consumer, TopicPartition

from benchmark.pool import keys, pool_of
from benchmark.shapes.customers import CUSTOMERS
from benchmark.targets.postgres import POSTGRES, copy_data
from benchmark.topic import brokers

MOST_MESSAGES = 10_000

topic, (partitions, messages, seed) = sys.argv[1], map(int, sys.argv[2:])
header, *rows, trailer = copy_data(pool_of(CUSTOMERS, seed), keys(messages))
settings = {"group.id": topic, "enable.auto.commit": False, "socket.nagle.disable": True}
consumer = Consumer({"bootstrap.servers": brokers(), **settings})
consumer.assign([TopicPartition(topic, it, 0) for it in range(partitions)])
cursor = POSTGRES.connection.cursor()
gc.disable()
while True:
    arrived = consumer.consume(1) + consumer.consume(MOST_MESSAGES, timeout=0)
    # The messages were dealt to the partitions in turn.
    wanted = (rows[(it.offset() or 0) * partitions + (it.partition() or 0)] for it in arrived)
    with cursor.copy(f"COPY {CUSTOMERS.name} FROM STDIN (FORMAT binary)") as copy:
        copy.write(b"".join([header, *wanted, trailer]))
