"""Everything that a fault can strike, whatever the target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from fault_injection.cluster import FIRST_PARTITIONS, Cluster
from fault_injection.databases import Server
from fault_injection.loader import Loader
from fault_injection.options import Options
from fault_injection.producer import TransactionalProducer
from fault_injection.proxy import LOOPBACK, Proxy, Tap
from fault_injection.tampering import Gate, Tampering

HERE = Path(__file__).parent


class Stage(ABC):
    loader_count: int
    new_tap: Callable[[Tampering, Gate], Tap]

    def __init__(self, folder: Path, options: Options) -> None:
        with ThreadPoolExecutor() as pool:
            databases = pool.submit(self.start_databases, folder)
            self.cluster = Cluster(folder)
            databases.result()
        self.partition_count = FIRST_PARTITIONS
        self.added_columns = 0
        self.producer = TransactionalProducer(self.cluster, options.seed)
        self.tampering = Tampering(options.without_fence, Random(options.seed))
        self.gates = [Gate() for _ in range(self.loader_count)]
        self.database_proxies = [
            Proxy(self.port, partial(self.new_tap, self.tampering, gate)) for gate in self.gates
        ]
        self.loaders = [
            Loader(
                HERE / f"{options.target}.toml",
                folder / f"loader-{number}.log",
                {
                    "DATABASE": f"{LOOPBACK}:{proxy.port}",
                    "KAFKA_BROKERS": self.cluster.proxied_addresses,
                },
            )
            for number, proxy in enumerate(self.database_proxies, 1)
        ]
        self.loaders[0].set_up()

    @abstractmethod
    def start_databases(self, folder: Path) -> None:
        """With the table `events`."""

    @abstractmethod
    def port(self) -> int:
        """Of the server that takes writes now."""

    @abstractmethod
    def offsets(self) -> dict[str, int] | None:
        """Those stored, by partition. None while the database is down."""

    @abstractmethod
    def add_column(self, name: str) -> None:
        """Of integers, to `events`."""

    @abstractmethod
    def auditor(self) -> Server:
        """The PostgreSQL server that the audit runs on."""

    @abstractmethod
    def gather(self) -> None:
        """Puts the rows, rejects and counters where the audit reads them."""

    def check_loaders(self) -> None:
        for loader in self.loaders:
            loader.check()

    def discard_loaders(self) -> None:
        for loader in self.loaders:
            loader.discard()

    def watch_logs(self, text: str) -> Callable[[], bool]:
        """Gives a test of whether a loader has logged `text` since this call."""
        starts = {loader.log: loader.log.stat().st_size for loader in self.loaders}
        return lambda: any(text.encode() in log.read_bytes()[at:] for log, at in starts.items())

    def watch_commits(self, partition: int | None = None) -> Callable[[], bool]:
        """Gives a test of whether the stored offsets have risen since it last looked."""
        last: int | None = None

        def have_risen() -> bool:
            nonlocal last
            before, last = last, None
            if (offsets := self.offsets()) is not None:
                last = (
                    sum(offsets.values()) if partition is None else offsets.get(str(partition), 0)
                )
            return before is not None and last is not None and last > before

        return have_risen
