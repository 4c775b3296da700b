"""The command line. Run by itself, it only checks the arguments."""

import argparse
from dataclasses import dataclass

from benchmark.contenders import CONTENDERS, Contender


@dataclass(frozen=True)
class Options:
    messages: int
    seed: int
    runs: int
    contenders: list[Contender]
    has_bridge: bool


def positive_integer(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_options() -> Options:
    names = [contender.name for contender in CONTENDERS] + ["bridge"]
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times dgkafka, the floor (ready-made binary COPY over two connections), "
        "mq-bridge, dgkafka with 1% bad messages and with each way to shape data, and the bridge, "
        "and verifies the rows of each.",
        epilog="Set DGKAFKA_BIN to time that binary and skip the build.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--messages", type=positive_integer, default=4_000_000, help="default: %(default)s")
    add("--seed", type=int, default=1, help="of the data; default: %(default)s")
    add("--runs", type=positive_integer, default=3, help="per contender; default: %(default)s")
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="of: %(choices)s")
    # scripts/bench acts on this one, since it starts the services.
    add("--keep", action="store_true", help="keep and reuse services and data, in .services/bench")
    given = parser.parse_args()
    chosen = [contender for contender in CONTENDERS if contender.name in given.only]
    return Options(given.messages, given.seed, given.runs, chosen, "bridge" in given.only)


if __name__ == "__main__":
    parse_options()
