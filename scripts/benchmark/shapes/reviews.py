"""Text that is not ASCII and needs escapes, under keys whose order changes with each message."""

import json
from collections.abc import Iterator
from random import Random

from benchmark.shapes.prose import Prose
from benchmark.workload import KEY_MARK, Column, Row, Sample, Shape

WORDS = (
    "größer", "déjà", "mañana", "żółty", "ελπίδα", "быстро", "配送", "とても", "좋아요", "🙂", "📦",
    '"fine"', "C:\\new", "one\ntwo", "a\tb", "and/or", "parcel", "arrived", "late", "the",
)  # fmt: skip
COLUMNS = (
    Column("review_id", "integer"),
    Column("stars", "integer"),
    Column("author", "text"),
    Column("title", "text"),
    Column("body", "text"),
    Column("locale", "text"),
)


def samples(random: Random) -> Iterator[Sample]:
    prose = Prose(random, WORDS)
    while True:
        row: Row = (
            KEY_MARK,
            random.randint(1, 5),
            prose.piece(5, 15),
            prose.piece(10, 40),
            prose.piece(60, 180),
            random.choice(("de", "el", "ja", "ko", "pl")),
        )
        fields = random.sample(list(zip(REVIEWS.names, row, strict=True)), len(row))
        # Producers differ: half write \u escapes, and half UTF-8.
        escapes = random.random() < 0.5
        yield json.dumps(dict(fields), separators=(",", ":"), ensure_ascii=escapes), row


REVIEWS = Shape("reviews", COLUMNS, samples)
