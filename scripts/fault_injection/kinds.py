"""The kinds of fault, how often each falls, and which may overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fault_injection import clickhouse_faults, faults, postgres_faults
from fault_injection.databases import Server
from fault_injection.faults import Strike
from fault_injection.loader import Loader


@dataclass(frozen=True)
class Kind:
    name: str
    # Costly kinds are rarer.
    weight: int
    # Faults overlap, unless they share a lane. A lane with {} is one of each loader.
    lanes: tuple[str, ...]
    inject: Callable[[Strike[Any]], None]


LOADER = ("loader {}",)
LINK = ("link {}",)
# One broker at a time, so that the cluster keeps its promises.
BROKER = ("broker",)
DATABASE = ("database",)

SHARED = (
    Kind("loader killed", 9, LOADER, partial(faults.restart_loader, Loader.kill)),
    Kind("loader terminated", 9, LOADER, partial(faults.restart_loader, Loader.terminate)),
    Kind("loader frozen briefly", 12, LOADER, faults.freeze_briefly),
    Kind("broker restarted", 1, BROKER, partial(faults.restart_broker, "TERM")),
    Kind("broker killed", 1, BROKER, partial(faults.restart_broker, "KILL")),
    Kind("leader changed", 12, ("leader",), faults.change_leader),
    Kind("partition added", 2, ("topic",), faults.add_partition),
    Kind("network to Kafka silent", 5, ("network",), faults.silence_kafka),
    Kind("network to the database silent", 9, LINK, faults.silence_database),
    Kind("column added", 2, DATABASE, faults.add_column),
)

POSTGRES = (
    *SHARED,
    Kind("loader frozen past its session", 5, LOADER, postgres_faults.freeze_until_replaced),
    Kind(
        "late write by a replaced loader", 2, LOADER + LINK + DATABASE, postgres_faults.write_late
    ),
    Kind("reply to COMMIT swallowed", 14, ("commit",), faults.swallow_commit_reply),
    Kind(
        "database restarted",
        3,
        DATABASE,
        partial(postgres_faults.restart_database, Server.shut_down),
    ),
    Kind("database crashed", 3, DATABASE, partial(postgres_faults.restart_database, Server.crash)),
    Kind("database read-only", 3, DATABASE, postgres_faults.make_read_only),
    Kind("failover that loses batches", 2, DATABASE, postgres_faults.fail_over),
    Kind("deadlock", 3, DATABASE, postgres_faults.cause_deadlock),
    Kind("lock time-out", 1, DATABASE, postgres_faults.time_out_lock),
)

CLICKHOUSE = (
    *SHARED,
    Kind("loader killed in a commit", 9, LOADER + LINK, clickhouse_faults.kill_in_commit),
    Kind(
        "late write by a replaced loader", 5, LOADER + LINK + DATABASE, clickhouse_faults.write_late
    ),
    Kind("reply to an insert cut or falsified", 14, ("commit",), faults.swallow_commit_reply),
    Kind("database restarted", 3, DATABASE, clickhouse_faults.restart_server),
    Kind("too many parts", 3, DATABASE, clickhouse_faults.refuse_more_parts),
)
