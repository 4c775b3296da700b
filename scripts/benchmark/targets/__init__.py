"""The databases: how the benchmark prepares, watches and verifies the output table.

The checksum is the sum of each row's key times the server's hash of its other columns. The
expected one comes from the generator's own encoding of the pool, never from a loader.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmark.dataset import Dataset
from benchmark.pool import Pool
from benchmark.workload import Shape, Workload

CHECKSUM_MODULUS = 2**64


@dataclass(frozen=True)
class Contents:
    rows: int
    checksum: int


class Target(ABC):
    """`name` is also that of its service."""

    name: str
    title: str
    shows_uncommitted_size: bool

    @property
    @abstractmethod
    def url(self) -> str:
        """As dgkafka takes it."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def clear(self) -> None:
        """Drops every table, so the stored offsets too."""

    @abstractmethod
    def create_table(self, workload: Workload) -> None: ...

    @abstractmethod
    def execute(self, statement: str) -> None: ...

    @abstractmethod
    def numbers(self, query: str) -> list[int]:
        """Every value of the result, row by row."""

    @abstractmethod
    def settle(self) -> None:
        """Writes out what came before, so that nobody pays for it."""

    @abstractmethod
    def size(self, table: str) -> int:
        """Grows while rows arrive, and costs no scan."""

    @abstractmethod
    def last_commit(self, table: str) -> float:
        """In seconds since the epoch, as the server recorded it."""

    @abstractmethod
    def floor_files(self, dataset: Dataset) -> list[list[Path]]:
        """The ready-made rows, for each of the floor's connections."""

    @abstractmethod
    def checksum_sql(self, shape: Shape) -> str: ...

    @abstractmethod
    def hash_pool(self, pool: Pool) -> list[int]:
        """The hash of the row with a key is at that key modulo the pool's size."""

    @cached_property
    def _pool_hashes(self) -> dict[Pool, list[int]]:
        return {}

    def row_count(self, table: str) -> int:
        return self.numbers(f"SELECT count(*) FROM {table}")[0]

    def contents(self, shape: Shape, condition: str = "true") -> Contents:
        """A row that fails `condition` counts as missing."""
        rows, checksum = self.numbers(
            f"SELECT count(*), {self.checksum_sql(shape)} FROM {shape.name} WHERE {condition}"
        )
        return Contents(rows, checksum % CHECKSUM_MODULUS)

    def expected(self, pool: Pool, keys: Sequence[int]) -> Contents:
        if pool not in self._pool_hashes:
            self._pool_hashes[pool] = self.hash_pool(pool)
        hashes = self._pool_hashes[pool]
        size = len(hashes)
        if isinstance(keys, range):
            repeats = (keys[start::size] for start in range(min(size, len(keys))))
            checksum = sum(len(it) * (it[0] + it[-1]) // 2 * hashes[it[0] % size] for it in repeats)
        else:
            checksum = sum(key * hashes[key % size] for key in keys)
        return Contents(len(keys), checksum % CHECKSUM_MODULUS)
