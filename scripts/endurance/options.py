"""The command line. Run by itself, it only checks the arguments."""

import argparse

from benchmark.options import positive_integer
from endurance.trials import TRIALS, Settings


def parse_options() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(
        prog="scripts/soak",
        description="Measures a loader's memory and idle CPU, and fails if one is past its limit.",
        epilog="Set DGKAFKA_BIN to measure that binary and skip the build.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    names = list(TRIALS)
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help="of: %(choices)s")
    add("--minutes", type=positive_integer, default=20, help="of steady; default: %(default)s")
    add("--rate", type=positive_integer, default=2000, help="of steady; default: %(default)s/s")
    add("--assignment", choices=("all", "group"), default="all", help="default: %(default)s")
    given = parser.parse_args()
    return given.only, Settings(given.minutes, given.rate, given.assignment)


if __name__ == "__main__":
    parse_options()
