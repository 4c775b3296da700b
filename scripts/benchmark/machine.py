"""The hardware and the versions that a result belongs to."""

import os
import platform
import re
import subprocess
from collections.abc import Collection
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

from benchmark.contenders import MQ_BRIDGE, MQ_BRIDGE_SETTINGS, Contender, dgkafka_binary
from benchmark.database import Database

KAFKA_POM = Path(__file__).resolve().parents[1] / "service" / "kafka.pom.xml"
POSTGRES_SETTINGS = ("fsync", "synchronous_commit", "shared_buffers", "max_wal_size")


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor} and {memory_gib:.0f} GiB, "
        f"shared by broker, loader and database; Linux {platform.release()}"
    )


def versions(contenders: Collection[Contender], database: Database) -> list[str]:
    settings = ", ".join(f"{name} {database.setting(name)}" for name in POSTGRES_SETTINGS)
    lines = [
        subprocess.check_output([dgkafka_binary(), "--version"], text=True).splitlines()[0],
        f"Apache Kafka {ElementTree.parse(KAFKA_POM).findtext('properties/kafka.version')}",
        f"PostgreSQL {database.setting('server_version')}: {settings}",
    ]
    if MQ_BRIDGE in contenders:
        lines.append(f"mq-bridge {metadata.version('mq-bridge')}: {MQ_BRIDGE_SETTINGS}")
    return lines
