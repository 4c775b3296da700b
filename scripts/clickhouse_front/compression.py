"""HTTP's content codings, and the blocks that `compress=1` and `decompress=1` ask for."""

import gzip
import struct
from collections.abc import Callable, Iterator

import lz4.block  # type: ignore[import-not-found]
import lz4.frame  # type: ignore[import-not-found]
from clickhouse_cityhash.cityhash import CityHash128  # type: ignore[import-not-found]

from .errors import ServerError

CODINGS = {"lz4": lz4.frame, "gzip": gzip}
CHECKSUM = struct.Struct("<QQ")
# The method, the size with this header, and the size of the plain data.
HEADER = struct.Struct("<BII")
LZ4 = 0x82
BLOCK_BYTES = 1 << 20


def checksum(block: bytes) -> bytes:
    return CHECKSUM.pack(*divmod(CityHash128(block), 1 << 64))


def to_blocks(data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), BLOCK_BYTES):
        plain = data[start : start + BLOCK_BYTES]
        packed = lz4.block.compress(plain, store_size=False)
        block = HEADER.pack(LZ4, HEADER.size + len(packed), len(plain)) + packed
        yield checksum(block) + block


def from_blocks(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        middle = start + CHECKSUM.size
        method, size, plain_size = HEADER.unpack(
            data[middle : middle + HEADER.size].ljust(HEADER.size)
        )
        block = data[middle : middle + size]
        if len(block) < max(size, HEADER.size):
            raise ServerError.of(33, "CANNOT_READ_ALL_DATA", "Cannot read all data")
        if checksum(block) != data[start:middle]:
            raise ServerError.of(
                40, "CHECKSUM_DOESNT_MATCH", "Checksum doesn't match: corrupted data"
            )
        if method != LZ4:
            raise ServerError.of(48, "NOT_IMPLEMENTED", "The test server reads only LZ4 blocks")
        yield lz4.block.decompress(memoryview(block)[HEADER.size :], uncompressed_size=plain_size)
        start = middle + size


def decoder(coding: str) -> Callable[[bytes], bytes]:
    if coding not in CODINGS:
        raise ServerError.of(
            48, "NOT_IMPLEMENTED", f"Unknown Content-Encoding of HTTP request: {coding}"
        )
    decompress: Callable[[bytes], bytes] = CODINGS[coding].decompress
    return decompress
