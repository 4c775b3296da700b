"""What the proxies do to the loaders' conversation with the database."""

import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from fault_injection.proxy import Tap
from fault_injection.waiting import wait_for

# The protocol's CommandComplete message, which the server sends once the commit is durable.
COMMIT_REPLY = b"C\0\0\0\x0bCOMMIT\0"
# The condition of `advance` in src/sink/postgres/offsets.rs.
FENCE = re.compile(
    rb"owner_epoch = \([^()]+\)::bigint AND committed_offset = (\([^()]+\))::numeric"
)
# In ClickHouse the fence is the token of a batch's rows. Only their insert has a query id.
ROWS_INSERT = b"query_id="
TOKEN = re.compile(rb"(?<=insert_deduplication_token=)\w+")
FAILED_SUCCESS = b"HTTP/1.1 200 OK\r\nX-ClickHouse-Exception-Code: 209\r\nContent-Length: 0\r\n\r\n"


@dataclass
class Tampering:
    removes_fence: bool
    random: Random
    fences_removed: int = 0
    wants_commit_reply: threading.Event = field(default_factory=threading.Event)


class Gate:
    """Stops one loader's batches before they write, while they hold no lock."""

    def __init__(self) -> None:
        self._is_open = threading.Event()
        self._is_open.set()
        self._has_stopped_one = threading.Event()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Enters once a batch is waiting."""
        self._has_stopped_one.clear()
        self._is_open.clear()
        wait_for("a loader to begin a batch", self._has_stopped_one.is_set)
        yield
        self._is_open.set()

    def pass_through(self, stops_only_one: bool = False) -> None:
        if not self._is_open.is_set() and not (stops_only_one and self._has_stopped_one.is_set()):
            self._has_stopped_one.set()
            self._is_open.wait()


class PostgresTap(Tap):
    def __init__(self, tampering: Tampering, gate: Gate) -> None:
        self._gate = gate
        self._tampering = tampering
        self._has_copied = False

    def request(self, data: bytes) -> bytes:
        if self._has_copied and b"BEGIN" in data:
            self._gate.pass_through()
        self._has_copied = self._has_copied or b"FROM STDIN" in data
        return FENCE.sub(self._without_fence, data) if self._tampering.removes_fence else data

    def reply(self, data: bytes) -> bytes:
        wanted = self._tampering.wants_commit_reply
        # Only a connection that writes rows has a commit whose loss could repeat them.
        if wanted.is_set() and self._has_copied and COMMIT_REPLY in data:
            wanted.clear()
            return b""
        return data

    def _without_fence(self, fence: re.Match[bytes]) -> bytes:
        """Picks the same partitions whatever their state, and keeps the message's length."""
        self._tampering.fences_removed += 1
        return (fence[1] + b" IS NOT NULL").ljust(len(fence[0]))


class ClickHouseTap(Tap):
    def __init__(self, tampering: Tampering, gate: Gate) -> None:
        self._gate = gate
        self._tampering = tampering
        self._is_insert = False

    def request(self, data: bytes) -> bytes:
        if data.startswith(b"POST "):
            self._is_insert = b"query=INSERT" in data
            if ROWS_INSERT in data:
                # A successor comes through the same gate.
                self._gate.pass_through(stops_only_one=True)
                if self._tampering.removes_fence:
                    self._tampering.fences_removed += 1
                    return TOKEN.sub(uuid.uuid4().hex.encode(), data)
        return data

    def reply(self, data: bytes) -> bytes:
        wanted = self._tampering.wants_commit_reply
        # A commit is several inserts, and the reply to any of them may be the one.
        if wanted.is_set() and self._is_insert and self._tampering.random.random() < 1 / 3:
            wanted.clear()
            return self._tampering.random.choice([b"", FAILED_SUCCESS])
        return data
