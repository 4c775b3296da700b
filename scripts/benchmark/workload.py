"""What a workload is: a table, the job that loads it, and a seeded stream of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

CONFIGS = Path(__file__).resolve().parents[2] / "configs"

Value = int | float | str
Row = tuple[Value, ...]


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str
    json_key: str


@dataclass(frozen=True)
class Workload:
    """`name` is also the table and the topic in the job file `config`."""

    name: str
    config: Path
    columns: tuple[Column, ...]
    partitions: int
    rows: Callable[[Random, int], Iterator[Row]]
