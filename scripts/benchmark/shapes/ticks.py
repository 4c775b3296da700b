"""Wide rows: stock ticks of 27 fields, most of them floats, with two times."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from random import Random

from benchmark.workload import KEY_MARK, Column, Row, Sample, Shape

OPENING = datetime(2025, 3, 3, 14, 30)
SYMBOLS = ("ACME", "BOLT", "CRUX", "DYNA", "EMBR", "FLUX", "GLOW", "HALO")
VENUES = ("A", "B", "AB", "C", "ACD", "D")
TEXTS = ("symbol", "route", "currency", "bid_venue", "ask_venue", "last_venue", "book")
PRICES = ("bid", "ask", "last", "prior_bid", "prior_ask", "prior_last", "closing", "price")
SIZES = ("bid_size", "ask_size", "last_size", "prior_bid_size", "prior_ask_size", "size", "volume")
COLUMNS = (
    Column("tick_id", "integer"),
    Column("kind", "integer"),
    Column("traded_at", "timestamp"),
    Column("received_at", "timestamp"),
    *(Column(name, "text") for name in TEXTS),
    *(Column(name, "double precision") for name in ("price_step", *PRICES, *SIZES)),
)


def samples(random: Random) -> Iterator[Sample]:
    while True:
        traded = OPENING + timedelta(microseconds=random.randrange(23_400_000_000))
        cents = random.randint(2_000, 90_000)
        row: Row = (
            KEY_MARK,
            random.randint(0, 9),
            traded,
            traded + timedelta(microseconds=random.randrange(5_000)),
            random.choice(SYMBOLS),
            "DIRECT",
            "USD",
            *random.choices(VENUES, k=3),
            f"{random.randrange(16**6):06x}",
            0.01,
            *((cents + random.randint(-50, 50)) / 100 for _ in PRICES),
            *(random.randint(1, 60) * 100.0 for _ in SIZES),
        )
        document = dict(zip(TICKS.names, row, strict=True))
        yield json.dumps(document, default=lambda time: time.isoformat(" ", "microseconds")), row


TICKS = Shape("ticks", COLUMNS, samples, is_matched_by_name=True)
