"""Millions of messages at little cost: a seeded pool of samples, repeated under unique keys.

The pool is longer than any compressor's window here, so the repeats make nothing smaller.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from random import Random

from benchmark.workload import KEY_MARK, Row, Shape, to_json

FIRST_KEY = 100_000_000
MARK = b"%d" % KEY_MARK
# In a bad message, it stands where an integer belongs.
WORD_FOR_INTEGER = "unknown"


def keys(count: int) -> range:
    return range(FIRST_KEY, FIRST_KEY + count)


class Pool:
    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape = shape
        samples = ((text.encode(), row) for text, row in shape.samples(Random(seed)))
        usable = (sample for sample in samples if sample[0].count(MARK) == 1)
        self._messages, self._rows = zip(*islice(usable, shape.pool_size), strict=True)

    def message(self, key: int) -> bytes:
        message: bytes = self._messages[key % len(self._messages)].replace(MARK, b"%d" % key)
        return message

    def bad_message(self, key: int) -> bytes:
        """JSON that is cut short if the key is even, else a word where an integer belongs."""
        message = self.message(key)
        if key % 2 == 0:
            return message[: len(message) // 2]
        return to_json(json.loads(message) | {self.spoilt_column: WORD_FOR_INTEGER}).encode()

    @property
    def spoilt_column(self) -> str:
        return next(column.name for column in self.shape.columns[1:] if column.kind == "integer")

    def encoded_rows(
        self,
        wanted: Iterable[int],
        encode_key: Callable[[int], bytes],
        encode_rest: Callable[[Row], bytes],
    ) -> Iterator[bytes]:
        rests: Sequence[bytes] = [encode_rest(row[1:]) for row in self._rows]
        size = len(rests)
        if self.shape.keeps_whole_message:
            return (encode_key(k) + rests[k % size].replace(MARK, b"%d" % k) for k in wanted)
        return (encode_key(key) + rests[key % size] for key in wanted)


@cache
def pool_of(shape: Shape, seed: int) -> Pool:
    return Pool(shape, seed)
