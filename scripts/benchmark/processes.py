"""What Linux says of the services and the loaders."""

import os
import re
from contextlib import suppress
from pathlib import Path

from benchmark.dataset import services_folder

PROC = Path("/proc")


def service_pid(name: str) -> int:
    return int((services_folder() / name / "process").read_text().split()[0])


def stat_fields(pid: int) -> list[str]:
    """Those after the name, so the parent is the second."""
    return (PROC / str(pid) / "stat").read_text().rpartition(") ")[2].split()


def children(parent: int) -> list[int]:
    found = []
    for pid in (int(path.name) for path in PROC.glob("[0-9]*")):
        with suppress(OSError):
            if int(stat_fields(pid)[1]) == parent:
                found.append(pid)
    return found


def cpu_seconds(pid: int) -> float:
    """Of the process and its children, whether they have ended or not."""
    ticks = 0
    for member in (pid, *children(pid)):
        with suppress(OSError):
            ticks += sum(map(int, stat_fields(member)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def bytes_read_and_written(pid: int) -> tuple[int, int]:
    """What a process sends from its files to a socket counts as both."""
    read, written = (PROC / str(pid) / "io").read_text().split()[1:4:2]
    return int(read), int(written)


def thread_seconds(pid: int) -> dict[int, tuple[str, float]]:
    """Each living thread's name, less any number at its end, and its CPU time."""
    threads = {}
    with suppress(OSError):
        for task in (PROC / str(pid) / "task").iterdir():
            with suppress(OSError):
                name = re.sub(r"[-\d\s]+$", "", (task / "comm").read_text())
                nanoseconds = int((task / "schedstat").read_text().split()[0])
                threads[int(task.name)] = name, nanoseconds / 1e9
    return threads
