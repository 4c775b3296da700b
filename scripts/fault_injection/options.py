"""The command line. Run by itself, it only checks the arguments."""

import argparse
from dataclasses import dataclass

from benchmark.options import positive_integer


@dataclass(frozen=True)
class Options:
    target: str
    seed: int
    faults: int
    messages: int
    without_fence: bool


def parse_options() -> Options:
    parser = argparse.ArgumentParser(
        prog="scripts/chaos",
        description="Runs loaders between a three-broker cluster and a database, injects random "
        "faults, and audits that each committed message arrived once.",
        epilog="Set DGKAFKA_BIN to test that binary and skip the build.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--target",
        choices=("postgres", "clickhouse"),
        default="postgres",
        help="three loaders and PostgreSQL with a standby (the default), or one and ClickHouse",
    )
    add("--seed", type=int, default=1, help="of faults and messages; default: %(default)s")
    add("--faults", type=positive_integer, default=30, help="default: %(default)s")
    add("--messages", type=positive_integer, default=200_000, help="default: %(default)s")
    add(
        "--without-fence",
        action="store_true",
        help="cut the compare-and-set, or ClickHouse's token, out of what the loaders send, "
        "and succeed only if the audit then finds messages stored twice",
    )
    return Options(**vars(parser.parse_args()))


if __name__ == "__main__":
    parse_options()
