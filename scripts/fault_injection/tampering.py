"""What the proxies do to the loaders' conversation with PostgreSQL."""

import re
import threading
from dataclasses import dataclass, field

from fault_injection.proxy import Tap

# The protocol's CommandComplete message, which the server sends once the commit is durable.
COMMIT_REPLY = b"C\0\0\0\x0bCOMMIT\0"
# The condition of `advance` in src/sink/postgres/offsets.rs.
FENCE = re.compile(
    rb"owner_epoch = \([^()]+\)::bigint AND committed_offset = (\([^()]+\))::numeric"
)


@dataclass
class Tampering:
    removes_fence: bool
    fences_removed: int = 0
    wants_commit_reply: threading.Event = field(default_factory=threading.Event)


class PostgresTap(Tap):
    def __init__(self, tampering: Tampering) -> None:
        self._tampering = tampering
        self._has_copied = False

    def request(self, data: bytes) -> bytes:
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
