"""Everything that a fault can strike."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fault_injection.cluster import FIRST_PARTITIONS, Cluster
from fault_injection.databases import Databases
from fault_injection.loader import Loader
from fault_injection.options import Options
from fault_injection.producer import TransactionalProducer
from fault_injection.proxy import LOOPBACK, Proxy
from fault_injection.tampering import Gate, PostgresTap, Tampering

LOADERS = 3
HERE = Path(__file__).parent


class Stage:
    def __init__(self, folder: Path, options: Options) -> None:
        with ThreadPoolExecutor() as pool:
            databases = pool.submit(Databases, folder)
            self.cluster, self.databases = Cluster(folder), databases.result()
        self.databases.primary.execute((HERE / "schema.sql").read_text())
        self.partition_count = FIRST_PARTITIONS
        self.added_columns = 0
        self.producer = TransactionalProducer(self.cluster, options.seed)
        self.tampering = Tampering(options.without_fence)
        self.gates = [Gate() for _ in range(LOADERS)]
        self.database_proxies = [
            Proxy(lambda: self.databases.primary.port(), partial(PostgresTap, self.tampering, gate))
            for gate in self.gates
        ]
        self.loaders = [
            Loader(
                HERE / "job.toml",
                folder / f"loader-{number}.log",
                {
                    "DATABASE": f"{LOOPBACK}:{proxy.port}",
                    "KAFKA_BROKERS": self.cluster.proxied_addresses,
                },
            )
            for number, proxy in enumerate(self.database_proxies, 1)
        ]
        self.loaders[0].set_up()

    def check_loaders(self) -> None:
        for loader in self.loaders:
            loader.check()

    def watch_logs(self, text: str) -> Callable[[], bool]:
        """Gives a test of whether a loader has logged `text` since this call."""
        starts = {loader.log: loader.log.stat().st_size for loader in self.loaders}
        return lambda: any(text.encode() in log.read_bytes()[at:] for log, at in starts.items())

    def watch_commits(self, partition: int | None = None) -> Callable[[], bool]:
        """Gives a test of whether the stored offsets have risen since it last looked."""
        query = "SELECT coalesce(sum(committed_offset), 0) FROM kafka_offset_summary"
        if partition is not None:
            query += f" WHERE partition_id = '{partition}'"
        last = None

        def have_risen() -> bool:
            nonlocal last
            before, last = last, self.databases.primary.value(query)
            return before is not None and last is not None and last > before

        return have_risen
