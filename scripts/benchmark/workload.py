"""What a workload is: a kind of message with its table, and the way that they lie in a topic."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from random import Random

# Stands for the key in a sample. It has as many digits as every real key.
KEY_MARK = 987_654_321
CSV_DELIMITER = "|"

Value = int | float | str | datetime
Row = tuple[Value, ...]
# A message, and the row that it must become.
Sample = tuple[str, Row]

to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Column:
    """`nested` is the path to its value, if that is not the top-level key `name`."""

    name: str
    sql_type: str
    nested: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return self.sql_type.partition("(")[0]

    @property
    def is_whole_message(self) -> bool:
        return self.kind == "jsonb"

    @property
    def path(self) -> tuple[str, ...]:
        return () if self.is_whole_message else self.nested or (self.name,)


Fields = dict[str, "Column | Fields"]


def nested_fields(columns: Sequence[Column], depth: int = 0) -> Fields:
    """The part of a message that the columns read."""
    fields: Fields = {}
    for key in dict.fromkeys(column.path[depth] for column in columns):
        below = [column for column in columns if column.path[depth] == key]
        is_leaf = len(below[0].path) == depth + 1
        fields[key] = below[0] if is_leaf else nested_fields(below, depth + 1)
    return fields


@dataclass(frozen=True)
class Shape:
    """The first column is an integer key. `name` is also that of the table."""

    name: str
    columns: tuple[Column, ...]
    samples: Callable[[Random], Iterator[Sample]]
    # A prime, so that every partition gets every sample.
    pool_size: int = 20_011
    is_csv: bool = False
    is_matched_by_name: bool = False

    @property
    def key(self) -> str:
        return self.columns[0].name

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def keeps_whole_message(self) -> bool:
        return any(column.is_whole_message for column in self.columns)

    @property
    def is_flat(self) -> bool:
        return all(column.path == (column.name,) for column in self.columns)


@dataclass(frozen=True)
class Workload:
    name: str
    shape: Shape
    messages: int
    partitions: int = 4
    compression: str = "none"
    has_primary_key: bool = False
    has_bad_messages: bool = False
    # Its size is fixed, and its clock starts with the process.
    times_start_up: bool = False
