"""What a run found: printed as Markdown tables as it comes, and kept as JSON."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import psycopg

from benchmark.contenders import Contender, Job, RunError
from benchmark.measure import Measurement
from clickhouse_front.client import StatementError

MEGABYTE = 1_000_000
TARGET_HEADER = ("Measure", "Found", "Target", "Verdict")


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def at_least(measure: str, ratio: float, least: float) -> tuple[str, ...]:
    return measure, f"{ratio:.2f}x", f"at least {least}x", verdict(ratio >= least)


def at_most_megabytes(measure: str, megabytes: float, most: int) -> tuple[str, ...]:
    return measure, f"{megabytes:.0f} MB", f"at most {most} MB", verdict(megabytes <= most)


def thousands(rate: float) -> str:
    return f"{rate / 1000:,.0f}" if rate >= 10_000 else f"{rate / 1000:.1f}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    padded = (map(str.ljust, cells, widths, strict=True) for cells in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


class Report:
    def __init__(self, path: Path, seed: int) -> None:
        self._path = path
        self._seed = seed
        self._tables: list[dict[str, object]] = []
        self._runs: list[dict[str, object]] = []
        self._obstacles: dict[tuple[str, str], list[str]] = {}
        self._setting: dict[str, None] = {}
        self._ran: set[Contender] = set()
        self.failures: list[str] = []
        # What the chart shows.
        self.bars: list[dict[str, Any]] = []

    def table(self, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if rows:
            print(f"\n{caption}\n\n{markdown(header, rows)}", flush=True)
            self._tables.append({"caption": caption, "header": header, "rows": rows})
            self._save()

    def describe(self, line: str) -> None:
        """Adds to the hardware, versions and settings that the figures belong to."""
        self._setting[line] = None

    def record(self, contender: Contender, job: Job, run: Measurement) -> None:
        names = {"workload": job.workload.name, "target": job.target.name}
        self._runs.append(names | {"contender": contender.name} | asdict(run))
        self._save()

    def note_obstacle(self, contender: Contender, job: Job, obstacle: str) -> None:
        jobs = self._obstacles.setdefault((contender.name, obstacle), [])
        jobs.append(f"{job.workload.name} into {job.target.title}")

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """A failure inside is reported, and does not cost the rest of a long run."""
        try:
            yield
        except (RunError, StatementError, psycopg.Error, CalledProcessError) as error:
            print(f"{error}\nerror: {name} failed", file=sys.stderr)
            self.failures.append(f"{name}: {str(error).strip().splitlines()[-1]}")

    @contextmanager
    def attempt(self, contender: Contender, job: Job) -> Iterator[str]:
        name = f"{job.workload.name} into {job.target.title}, {contender.name}"
        with self.guard(name):
            if contender.describe and contender not in self._ran:
                self._ran.add(contender)
                self.describe(contender.describe())
            yield name

    def _notes(self) -> list[str]:
        notes = list(self._setting)
        for (name, obstacle), jobs in self._obstacles.items():
            rows = ", ".join(jobs) if len(jobs) < 3 else f"{len(jobs)} rows"
            notes.append(f"{name} was left out of {rows}: {obstacle}")
        return notes + [f"FAILED: {failure}" for failure in self.failures]

    def _save(self) -> None:
        results = {"seed": self._seed, "notes": self._notes(), "tables": self._tables}
        self._path.write_text(json.dumps(results | {"bars": self.bars, "runs": self._runs}))

    def finish(self) -> None:
        self._save()
        print("", *(f"- {note}" for note in self._notes()), sep="\n")
        print(f"Every run is in {self._path}", file=sys.stderr)
