"""Pathway, with no licence key, and so with no telemetry."""

import json
import os
import uuid

from benchmark import topic
from benchmark.contenders import Commands, Contender, Job, Role, installed, pinned
from benchmark.targets.postgres import POSTGRES
from benchmark.workload import CSV_DELIMITER

THREADS = 2
COMMIT_MS = 250
# Each commit is a transaction, so too short an interval builds a queue.
PROMPT_COMMIT_MS = 5
BACKLOG = 200_000


def prepare(job: Job, prompt_commit_ms: int = PROMPT_COMMIT_MS) -> Commands:
    shape = job.shape
    is_prompt = job.live_topic or job.workload.times_start_up
    # It writes these two beside the columns of every row.
    job.target.execute(f'ALTER TABLE {shape.name} ADD "time" bigint, ADD diff smallint')
    settings = {
        "kafka": {
            "bootstrap.servers": topic.brokers(),
            "group.id": f"pathway-{uuid.uuid4()}",
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": "10",
            "fetch.wait.max.ms": "5" if is_prompt else "500",
            "heartbeat.interval.ms": "100",
        },
        "topic": job.topic,
        "postgres": {"dbname": "postgres"}
        | {name: os.environ[f"PG{name.upper()}"] for name in ("host", "port", "user")},
        "table": shape.name,
        "columns": [[it.name, it.kind, it.path] for it in shape.columns],
        "delimiter": CSV_DELIMITER if shape.is_csv else None,
        "skips_errors": job.workload.has_bad_messages,
        "commit_ms": prompt_commit_ms if is_prompt else COMMIT_MS,
        "backlog": BACKLOG,
    }
    settings_file = job.file("pathway.json")
    settings_file.write_text(json.dumps(settings))
    offline = ["env", "--unset=PATHWAY_LICENSE_KEY", "--unset=PATHWAY_MONITORING_SERVER"]
    program = [str(installed("pathway")), "-m", "benchmark.programs.pathway_pipeline"]
    return [
        [*offline, f"PATHWAY_THREADS={1 if is_prompt else THREADS}", *program, str(settings_file)]
    ]


def describe() -> str:
    return (
        f"Pathway {pinned('pathway', 'pathway')}: {THREADS} threads, {COMMIT_MS} ms a commit, "
        f"a backlog of {BACKLOG:,}; for delay and start-up, one thread and {PROMPT_COMMIT_MS} ms"
    )


def obstacle(job: Job) -> str | None:
    return None if job.target is POSTGRES else "its ClickHouse writer needs a licence key"


PATHWAY = Contender("pathway", Role.PEER, prepare, describe, obstacle, is_slow=True)
