"""Runs contenders against each other on one job."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmark.contenders import Contender, Job, Role
from benchmark.measure import Measurement, measure
from benchmark.report import MEGABYTE, Report
from benchmark.workloads import NARROW

# How long a slow peer loads before it is cut short.
SLOW_PEER_SECONDS = 4
# On narrow rows it gets longer, to show its rate once a JVM is warm.
NARROW_SLOW_PEER_SECONDS = 20


@dataclass
class Result:
    contender: Contender
    runs: list[Measurement] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return median(run.rate for run in self.runs)

    @property
    def peak_megabytes(self) -> float | None:
        peaks = [run.peak_bytes for run in self.runs if run.peak_bytes is not None]
        return max(peaks) / MEGABYTE if peaks else None

    def nanoseconds(self, stage: str) -> float:
        """CPU time for one message."""
        return median(run.cpu_seconds[stage] / run.messages for run in self.runs) * 1e9

    def share(self, stage: str) -> float:
        """Of the CPU time of all stages."""
        return self.nanoseconds(stage) / sum(map(self.nanoseconds, self.runs[0].cpu_seconds))


Results = dict[Contender, Result]


def fastest_peer(results: Results) -> Result | None:
    peers = (it for it in results.values() if it.contender.role is Role.PEER)
    return max(peers, key=lambda result: result.rate, default=None)


def able(contenders: Sequence[Contender], job: Job, report: Report) -> list[Contender]:
    for contender in contenders:
        if obstacle := contender.obstacle(job):
            report.note_obstacle(contender, job, obstacle)
    return [contender for contender in contenders if not contender.obstacle(job)]


def race(contenders: Sequence[Contender], job: Job, runs: int, report: Report) -> Results:
    """Of the peers, only the fastest runs again. A contender that ever fails has no result."""
    results = {contender: Result(contender) for contender in able(contenders, job, report)}
    is_narrow = job.workload.name == NARROW.name
    seconds = NARROW_SLOW_PEER_SECONDS if is_narrow else SLOW_PEER_SECONDS
    # Interleaved, so that a slow spell of the machine falls on all alike.
    for number in range(1, runs + 1):
        fastest = fastest_peer(results) if number > 1 else None
        for contender, result in list(results.items()):
            if fastest and contender.role is Role.PEER and result is not fastest:
                continue
            limit = seconds if contender.is_slow and number == 1 else None
            run = None
            with report.attempt(contender, job) as name:
                run = measure(contender, job, limit)
                report.record(contender, job, run)
                print(f"{name}: {run.rate:,.0f} a second, {run.seconds:.2f} s", file=sys.stderr)
            if run is None:
                del results[contender]
            else:
                # A whole run takes the place of one that was cut short.
                result.runs = [it for it in result.runs if it.messages >= run.messages] + [run]
    job.target.clear()
    return results
