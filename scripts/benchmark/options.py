"""The command line. Run by itself, it only checks the arguments."""

import argparse
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from benchmark.contenders import SCRIPTS, Contender
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.contenders.floor import FLOOR
from benchmark.contenders.kafka_connect import KAFKA_CONNECT
from benchmark.contenders.kafka_engine import KAFKA_ENGINE
from benchmark.contenders.kafka_engine_view import KAFKA_ENGINE_VIEW
from benchmark.contenders.mq_bridge import MQ_BRIDGE
from benchmark.contenders.pathway import PATHWAY
from benchmark.dataset import Dataset
from benchmark.targets import Target
from benchmark.targets.clickhouse import CLICKHOUSE
from benchmark.targets.postgres import POSTGRES
from benchmark.workload import Workload
from benchmark.workloads import WORKLOADS

TARGETS = (POSTGRES, CLICKHOUSE)
CONTENDERS = (DGKAFKA, FLOOR, MQ_BRIDGE, KAFKA_ENGINE, KAFKA_ENGINE_VIEW, PATHWAY, KAFKA_CONNECT)
# Each is a module of benchmark.sections.
SECTIONS = {
    "loads": "each workload by dgkafka, the floor and the peers",
    "stages": "CPU for one message, by thread, database and broker",
    "shaping": "filters, SQL, de-duplication and upsert",
    "watched": "a load with its metrics scraped and its page open",
    "delay": "from produce to visible, at 10,000 messages a second",
    "tenfold": "rate and memory at ten times the messages",
    "commands": "every other command, on jobs of three sizes",
    "kinesis": "a load from Kinesis against a bare GetRecords loop",
    "bridge": "xdrive's tables",
}


class Named(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Options:
    only: frozenset[str]
    scale: float
    seed: int
    runs: int
    results: Path
    chart: Path | None
    only_generates: bool

    def chosen[Choice: Named](self, choices: Iterable[Choice]) -> list[Choice]:
        """Those that --only names, or all if it names none of them."""
        every = list(choices)
        return [choice for choice in every if choice.name in self.only] or every

    @property
    def sections(self) -> list[str]:
        if named := [section for section in SECTIONS if section in self.only]:
            return named
        names_a_row = any(choice.name in self.only for choice in (*WORKLOADS, *CONTENDERS))
        return ["loads"] if names_a_row else list(SECTIONS)

    @property
    def targets(self) -> list[Target]:
        return self.chosen(TARGETS)

    @property
    def contenders(self) -> list[Contender]:
        return self.chosen(CONTENDERS)

    def dataset(self, workload: Workload) -> Dataset:
        scale = 1 if workload.times_start_up else self.scale
        messages = max(round(workload.messages * scale), workload.partitions)
        return Dataset(replace(workload, messages=messages), self.seed)


def positive_integer(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def positive_number(text: str) -> float:
    if not 0 < (number := float(text)) < float("inf"):
        raise ValueError(text)
    return number


def parse_options() -> Options:
    groups = {
        "workloads": [workload.name for workload in WORKLOADS],
        "targets": [target.name for target in TARGETS],
        "contenders": [contender.name for contender in CONTENDERS],
    }
    names = [*SECTIONS, *(name for group in groups.values() for name in group)]
    epilog = [
        "sections:",
        *(f"  {name:10}{purpose}" for name, purpose in SECTIONS.items()),
        *(
            textwrap.fill(f"{kind}: {', '.join(group)}", 79, subsequent_indent="  ")
            for kind, group in groups.items()
        ),
        "\nOf a kind that --only does not name, all run; but a workload or a contender with\n"
        "no section means loads. Set DGKAFKA_BIN to time that binary and skip the build.",
    ]
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times dgkafka against the floor and its peers, and verifies the rows of each.",
        epilog="\n".join(epilog),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=names, default=[], metavar="NAME", help="see below")
    add("--scale", type=positive_number, default=1.0, help="times the messages; default: 1")
    add("--seed", type=int, default=1, help="of the data; default: %(default)s")
    add("--runs", type=positive_integer, default=3, help="per contender; default: %(default)s")
    results = SCRIPTS.parent / ".services" / "bench.json"
    add("--json", type=Path, default=results, metavar="FILE", help="default: .services/bench.json")
    add("--chart", type=Path, metavar="FILE", help="draw the loads as SVG")
    add("--generate", action="store_true", help="only make the data; for use with --keep")
    # scripts/bench acts on this one, since it starts the services.
    add("--keep", action="store_true", help="keep and reuse services and data, in .services/bench")
    it = parser.parse_args()
    return Options(frozenset(it.only), it.scale, it.seed, it.runs, it.json, it.chart, it.generate)


if __name__ == "__main__":
    parse_options()
