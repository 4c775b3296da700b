"""What each way to shape data costs, on narrow rows into PostgreSQL."""

from dataclasses import replace
from functools import partial

from benchmark.contenders import Commands, Contender, Job, Role, dgkafka
from benchmark.contenders.dgkafka import DGKAFKA
from benchmark.contenders.ready_arrays import UPSERT_FLOOR
from benchmark.options import Options
from benchmark.race import race
from benchmark.report import Report, at_least, thousands
from benchmark.targets.postgres import POSTGRES
from benchmark.workloads import NARROW

# Half the messages, since these loads are slower.
SHAPED = replace(NARROW, name="shaped", messages=NARROW.messages // 2)
KEYED = replace(SHAPED, name="keyed", has_primary_key=True)

# Every message passes, so that as many rows are written as in a plain load.
RULES = """filter = "jdata->>'mktsegment' <> 'TEST'"
[[kafka.output.expectations]]
name = "has_name"
expect = "jdata->>'name' IS NOT NULL"
on_violation = "drop"
[[kafka.output.expectations]]
name = "in_credit"
expect = "(jdata->>'acctbal')::double precision >= 0"
on_violation = "warn"
"""
# The loader leaves substr to the database.
NAME_IN_SQL = {"name": "substr(jdata->>'name', 1, 25)"}


def prepare_rules(job: Job) -> Commands:
    job.target.execute(f"ALTER TABLE {job.shape.name} ADD phone_hash text")
    return dgkafka.prepare(job, RULES, {"phone_hash": "md5(jdata->>'phone')"})


def with_output(name: str, settings: str) -> Contender:
    return Contender(name, Role.OURS, partial(dgkafka.prepare, output=settings))


WITH_RULES = Contender(
    "dgkafka-rules", Role.OURS, prepare_rules, row_condition="phone_hash = md5(phone)"
)
WITH_SQL = Contender("dgkafka-sql", Role.OURS, partial(dgkafka.prepare, mappings=NAME_IN_SQL))
DEDUP = with_output("dgkafka-dedup", 'dedup = { columns = ["custkey"], window = "4h" }')
UPSERT = with_output("dgkafka-upsert", 'mode = "upsert"\nmatch_columns = ["custkey"]')
# The first contender's rate must be at least this multiple of the second's.
TARGETS = (
    ("A filter, two expectations and an md5, against plain", WITH_RULES, DGKAFKA, 0.8),
    ("One mapping in the database, against plain", WITH_SQL, DGKAFKA, 0.5),
    ("De-duplication, against plain", DEDUP, DGKAFKA, 0.35),
    ("Upsert, against ready-made arrays", UPSERT, UPSERT_FLOOR, 0.7),
)


def run(options: Options, report: Report) -> None:
    if POSTGRES not in options.targets:
        return
    plain, keyed = (Job(options.dataset(workload), POSTGRES) for workload in (SHAPED, KEYED))
    results = race([DGKAFKA, WITH_RULES, WITH_SQL, DEDUP], plain, options.runs, report)
    results |= race([UPSERT, UPSERT_FLOOR], keyed, options.runs, report)
    rows = []
    for measure, contender, baseline, least in TARGETS:
        if (ours := results.get(contender)) and (other := results.get(baseline)):
            _, *judged = at_least(measure, ours.rate / other.rate, least)
            figures = thousands(ours.rate), thousands(other.rate), f"{ours.peak_megabytes:.0f}"
            rows.append((measure, *figures, *judged))
    report.table(
        f"Shaping {plain.workload.messages:,} narrow rows into PostgreSQL, "
        f"median of {options.runs}.",
        ("Measure", "k/s", "Against", "Peak MB", "Ratio", "Target", "Verdict"),
        rows,
    )
