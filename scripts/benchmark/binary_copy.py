"""Rows in PostgreSQL's binary COPY format, and a checksum that the server can compute too.

The checksum is the sum of a hash of each encoded row. So it ignores the order of rows, and
changes with any bit of any column.
"""

import hashlib
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmark.workload import Column, Row, Value

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"
HASH_HEX_DIGITS = 15


@dataclass(frozen=True)
class Codec:
    encode: Callable[[Value], bytes]
    sql_send_function: str


CODECS = {
    "integer": Codec(struct.Struct(">i").pack, "int4send"),
    "double precision": Codec(struct.Struct(">d").pack, "float8send"),
    "varchar": Codec(lambda value: str(value).encode(), "varcharsend"),
}


def codec_of(column: Column) -> Codec:
    return CODECS[column.sql_type.partition("(")[0]]


def row_encoder(columns: Sequence[Column]) -> Callable[[Row], bytes]:
    encoders = [codec_of(column).encode for column in columns]
    field_count = struct.pack(">h", len(columns))
    length = struct.Struct(">i").pack

    def encode_row(row: Row) -> bytes:
        parts = [field_count]
        for encode, value in zip(encoders, row, strict=True):
            field = encode(value)
            parts += length(len(field)), field
        return b"".join(parts)

    return encode_row


def row_hash(encoded_row: bytes) -> int:
    return int(hashlib.md5(encoded_row).hexdigest()[:HASH_HEX_DIGITS], 16)


def row_hash_sql(columns: Sequence[Column]) -> str:
    """The server's `row_hash` of a row. A NULL in any column makes it NULL."""
    parts = [f"int2send({len(columns)}::smallint)"]
    for column in columns:
        field = f"{codec_of(column).sql_send_function}({column.name})"
        parts += f"int4send(length({field}))", field
    return f"('x' || md5({' || '.join(parts)}))::bit({HASH_HEX_DIGITS * 4})::bigint"
