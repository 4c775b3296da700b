"""The table of workloads: dgkafka, the floor and the fastest peer, on each target."""

from benchmark.contenders import Job
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.contenders.floor import FLOOR
from benchmark.contenders.kafka_engine import KAFKA_ENGINE
from benchmark.contenders.kafka_engine_view import KAFKA_ENGINE_VIEW
from benchmark.options import Options
from benchmark.race import Result, Results, fastest_peer, race
from benchmark.report import TARGET_HEADER, Report, at_least, at_most_megabytes, thousands, verdict
from benchmark.targets import Target
from benchmark.targets.postgres import POSTGRES
from benchmark.workloads import BAD, NARROW, WORKLOADS

TIMES_PEER = 2
# The target in its place where the floor itself is less than twice the peer.
SHARE_OF_FLOOR = 0.85
NARROW_TIMES_PEER = 3
NARROW_SHARE_OF_FLOOR = {"postgres": 0.65, "clickhouse": 0.5}
MOST_MEGABYTES = {"postgres": 150, "clickhouse": 300}
BAD_SHARE_OF_CLEAN = 0.8
STAGES = ("loader", "database", "broker")

Races = list[tuple[Job, Results]]


def run(options: Options, report: Report) -> None:
    for target in options.targets:
        jobs = (Job(options.dataset(workload), target) for workload in options.chosen(WORKLOADS))
        races = [(job, race(options.contenders, job, options.runs, report)) for job in jobs]
        report.bars += [bars(job, results) for job, results in races]
        report.table(
            f"Into {target.title}, in thousands of messages a second. Seed {options.seed}, "
            f"median of {options.runs}, rows verified.",
            (
                *("Workload", "Messages", "Bytes", "dgkafka", "Peak MB", "Floor", "Fastest peer"),
                *("Of floor", "Times peer", "Target", "Verdict"),
                *(f"CPU: {stage}" for stage in STAGES),
            ),
            [summary(job, results) for job, results in races if results],
        )
        report.table(f"Further targets on {target.title}.", TARGET_HEADER, further(target, races))
        report.table(
            f"Every contender on {target.title}. CPU is in nanoseconds a message, start-up "
            "included. A share is that of the topic which was loaded.",
            ("Workload", "Contender", "k/s", "Range", "Runs", "Share", "Peak MB", *STAGES),
            [detail(job, result) for job, results in races for result in results.values()],
        )


def megabytes(result: Result | None) -> str:
    return f"{result.peak_megabytes:.0f}" if result and result.peak_megabytes else ""


def judge(job: Job, ours: float, floor: float, peer: float) -> tuple[str, str]:
    if job.workload.name == NARROW.name and job.target is POSTGRES:
        share = NARROW_SHARE_OF_FLOOR[job.target.name]
        is_met = ours >= share * floor and ours >= NARROW_TIMES_PEER * peer
        return f"{share:.0%} and {NARROW_TIMES_PEER}x", verdict(is_met)
    if floor < TIMES_PEER * peer:
        return f"{SHARE_OF_FLOOR:.0%}", verdict(ours >= SHARE_OF_FLOOR * floor)
    return f"{TIMES_PEER}x", verdict(ours >= TIMES_PEER * peer)


def summary(job: Job, results: Results) -> tuple[str, ...]:
    ours, floor, peer = results.get(DGKAFKA), results.get(FLOOR), fastest_peer(results)

    def figure(result: Result | None) -> str:
        if not result:
            return ""
        if job.workload.times_start_up:
            return f"{job.workload.messages / result.rate * 1000:,.0f} ms"
        return thousands(result.rate)

    return (
        job.workload.name,
        f"{job.workload.messages:,}",
        f"{job.dataset.mean_bytes:,.0f}",
        figure(ours),
        megabytes(ours),
        figure(floor),
        f"{figure(peer)} ({peer.contender.name})" if peer else "",
        f"{ours.rate / floor.rate:.0%}" if ours and floor else "",
        f"{ours.rate / peer.rate:.2f}x" if ours and peer else "",
        *(judge(job, ours.rate, floor.rate, peer.rate) if ours and floor and peer else ("", "")),
        *(f"{ours.share(stage):.0%}" if ours else "" for stage in STAGES),
    )


def further(target: Target, races: Races) -> list[tuple[str, ...]]:
    by_name = {job.workload.name: results for job, results in races}
    narrow = by_name.get(NARROW.name, {})
    if not (ours := narrow.get(DGKAFKA)):
        return []
    peak, most = ours.peak_megabytes or 0, MOST_MEGABYTES[target.name]
    rows = [at_most_megabytes("narrow, peak memory", peak, most)]
    for measure, result, baseline, least in (
        ("narrow, against the floor", ours, narrow.get(FLOOR), NARROW_SHARE_OF_FLOOR[target.name]),
        ("narrow, against the Kafka engine", ours, narrow.get(KAFKA_ENGINE), TIMES_PEER),
        ("narrow, against it with a view", ours, narrow.get(KAFKA_ENGINE_VIEW), TIMES_PEER),
        ("bad, against narrow", by_name.get(BAD.name, {}).get(DGKAFKA), ours, BAD_SHARE_OF_CLEAN),
    ):
        if result and baseline:
            rows.append(at_least(measure, result.rate / baseline.rate, least))
    return rows


def detail(job: Job, result: Result) -> tuple[str, ...]:
    rates = [run.rate for run in result.runs]
    return (
        job.workload.name,
        result.contender.name,
        thousands(result.rate),
        f"{thousands(min(rates))} to {thousands(max(rates))}" if len(rates) > 1 else "",
        str(len(rates)),
        f"{result.runs[-1].messages / job.workload.messages:.0%}",
        megabytes(result),
        *(f"{result.nanoseconds(stage):,.0f}" for stage in STAGES),
    )


def bars(job: Job, results: Results) -> dict[str, object]:
    shown = (results.get(FLOOR), results.get(DGKAFKA), fastest_peer(results))
    return {
        "target": job.target.title,
        "workload": job.workload.name,
        "rates": [[it.contender.role, it.contender.name, it.rate] for it in shown if it],
    }
