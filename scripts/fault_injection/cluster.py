"""Three Kafka nodes. Loaders reach them through proxies, everybody else directly."""

import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

from confluent_kafka import ElectionType, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.admin._metadata import PartitionMetadata
from confluent_kafka.cimpl import NewPartitions, NewTopic, TopicPartition

from fault_injection import servers
from fault_injection.proxy import LOOPBACK, Proxy
from fault_injection.waiting import happens_within, wait_for

TOPIC = "events"
FIRST_PARTITIONS = 6
NODES = 3
REQUEST_SECONDS = 5

# Short time-outs, so that the cluster gets over a fault in seconds.
SETTINGS = """
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
default.replication.factor=3
min.insync.replicas=2
offsets.topic.replication.factor=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
group.min.session.timeout.ms=1000
replica.fetch.backoff.ms=100
num.network.threads=1
num.io.threads=2
"""


class Broker:
    def __init__(self, parent: Path, node: int) -> None:
        self.node = node
        self.folder = parent / f"broker-{node}"
        self.folder.mkdir()
        self.port, self.controller_port, self._proxied_port = (
            int(servers.call("claim_port", self.folder, name))
            for name in ("broker", "controller", "proxied")
        )
        self.proxy = Proxy(lambda: self._proxied_port)

    def configure(self, cluster_id: str, voters: str) -> None:
        direct = f"PLAINTEXT://{LOOPBACK}:{self.port}"
        (self.folder / "cluster.id").write_text(cluster_id)
        (self.folder / "extra.properties").write_text(
            f"node.id={self.node}\n"
            f"controller.quorum.voters={voters}\n"
            f"listeners={direct},PROXIED://{LOOPBACK}:{self._proxied_port},"
            f"CONTROLLER://{LOOPBACK}:{self.controller_port}\n"
            f"advertised.listeners={direct},PROXIED://{LOOPBACK}:{self.proxy.port}{SETTINGS}"
        )

    def start(self) -> None:
        servers.call("kafka_start", self.folder)

    def stop(self, signal: str) -> None:
        servers.call("terminate", self.folder, signal)


class Cluster:
    def __init__(self, parent: Path) -> None:
        # These servers live too briefly to repay the optimising compiler.
        os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
        self.brokers = [Broker(parent, node) for node in range(1, NODES + 1)]
        self.proxied_addresses = ",".join(f"{LOOPBACK}:{it.proxy.port}" for it in self.brokers)
        self.client_settings: dict[str, Any] = {
            "bootstrap.servers": ",".join(f"{LOOPBACK}:{it.port}" for it in self.brokers),
            "reconnect.backoff.max.ms": 500,
            # Lost connections are the order of the day.
            "log_level": 0,
        }
        cluster_id = servers.call("kafka_new_cluster_id")
        voters = ",".join(f"{it.node}@{LOOPBACK}:{it.controller_port}" for it in self.brokers)
        for broker in self.brokers:
            broker.configure(cluster_id, voters)
        # None is ready before a majority is up.
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.start, self.brokers))
        self._admin = AdminClient(self.client_settings)
        wait_for("all brokers", lambda: len(self._admin.list_topics().brokers) == NODES)
        topic = NewTopic(TOPIC, FIRST_PARTITIONS, NODES, config={"retention.ms": "-1"})
        self._admin.create_topics([topic])[TOPIC].result()
        wait_for("the topic", self.partitions)

    def partitions(self) -> dict[int, PartitionMetadata]:
        """Empty while the cluster does not answer."""
        with suppress(KafkaException):
            return self._admin.list_topics(TOPIC, REQUEST_SECONDS).topics[TOPIC].partitions
        return {}

    def is_in_sync(self) -> bool:
        with suppress(KafkaException):
            topics = self._admin.list_topics(timeout=REQUEST_SECONDS).topics.values()
            return all(len(it.isrs) == NODES for one in topics for it in one.partitions.values())
        return False

    def try_to_grow_to(self, count: int) -> bool:
        with suppress(KafkaException):
            request = [NewPartitions(TOPIC, count)]
            self._admin.create_partitions(request, request_timeout=REQUEST_SECONDS)[TOPIC].result()
        return len(self.partitions()) >= count

    def try_to_move_a_leader(self, random: Random) -> bool:
        movable = [it for it in self.partitions().values() if len(it.isrs) > 1]
        if not movable:
            return False
        partition = random.choice(movable)
        heir = random.choice([node for node in partition.isrs if node != partition.leader])
        with suppress(KafkaException, OSError):
            replicas = sorted(partition.replicas, key=lambda node: node != heir)
            reorder_replicas(self.brokers[heir - 1].port, partition.id, replicas)
            chosen = [TopicPartition(TOPIC, partition.id)]
            wait([self._admin.elect_leaders(ElectionType.PREFERRED, chosen)], REQUEST_SECONDS)
        return happens_within(
            2, lambda: self.partitions().get(partition.id, partition).leader == heir
        )


def reorder_replicas(port: int, partition: int, replicas: list[int]) -> None:
    """Sends AlterPartitionReassignments, which the client library lacks.

    Lists and strings start with their length plus one, and each structure ends with a zero.
    """
    api_key, version, correlation, no_client_id = 45, 0, 1, -1
    header = struct.pack(">hhihx", api_key, version, correlation, no_client_id)
    assignment = struct.pack(f">iB{len(replicas)}ix", partition, len(replicas) + 1, *replicas)
    topic = bytes([len(TOPIC) + 1]) + TOPIC.encode() + b"\2" + assignment + b"\0"
    request = header + struct.pack(">i", REQUEST_SECONDS * 1000) + b"\2" + topic + b"\0"
    with socket.create_connection((LOOPBACK, port), REQUEST_SECONDS) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        # The caller judges by the leader that results.
        connection.recv(1024)
