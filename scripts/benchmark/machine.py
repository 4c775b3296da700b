"""The hardware and the broker that a result belongs to."""

import os
import platform
import re
from pathlib import Path
from xml.etree import ElementTree

KAFKA_POM = Path(__file__).resolve().parents[1] / "service" / "kafka.pom.xml"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor} and {memory_gib:.0f} GiB, "
        f"shared by broker, loader and database; Linux {platform.release()}"
    )


def broker() -> str:
    return f"Apache Kafka {ElementTree.parse(KAFKA_POM).findtext('properties/kafka.version')}"
