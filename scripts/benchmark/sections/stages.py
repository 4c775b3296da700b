"""CPU for one message at each stage, which says what would limit the rate with more cores."""

from benchmark.contenders import Job
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.measure import Measurement, measure
from benchmark.options import Options
from benchmark.report import Report
from benchmark.workloads import NARROW, WORKLOADS

# A thread that never takes this share of the loader's time gets no column.
LEAST_SHARE = 0.02


def run(options: Options, report: Report) -> None:
    workloads = [workload for workload in WORKLOADS if workload.name in options.only] or [NARROW]
    runs: list[tuple[Job, Measurement]] = []
    for target in options.targets:
        for job in (Job(options.dataset(workload), target) for workload in workloads):
            with report.attempt(DGKAFKA, job):
                runs.append((job, measure(DGKAFKA, job, by_thread=True)))
        target.clear()
    threads = sorted(
        {
            name
            for _, it in runs
            for name, seconds in it.thread_seconds.items()
            if seconds >= LEAST_SHARE * it.cpu_seconds["loader"]
        }
    )

    def row(job: Job, it: Measurement) -> tuple[str, ...]:
        shown = [it.thread_seconds.get(name, 0) for name in threads]
        seconds = [*shown, max(it.cpu_seconds["loader"] - sum(shown), 0), *it.cpu_seconds.values()]
        figures = (f"{value / it.messages * 1e9:,.0f}" for value in seconds)
        return job.workload.name, job.target.title, *figures

    report.table(
        "dgkafka's CPU in nanoseconds a message, by thread. Those of librdkafka begin with rdk.",
        ("Workload", "Target", *threads, "Other", "Loader in all", "Database", "Broker"),
        [row(job, it) for job, it in runs],
    )
