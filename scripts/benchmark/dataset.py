"""A workload's data for one seed. Each form of it is made when first needed, and then kept."""

import json
import os
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from benchmark import topic
from benchmark.pool import Pool, keys, pool_of
from benchmark.workload import Workload

MESSAGES_PER_BAD_ONE = 100
FLOOR_STREAMS = 2


def services_folder() -> Path:
    return Path(os.environ["DGKAFKA_SERVICES_DIR"])


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """`path` gets its name only when `make` has finished."""
    if not path.exists():
        print(f"Generating {path.parent.name}/{path.name}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{path.name}.unfinished")
        make(unfinished)
        unfinished.rename(path)
    return path


@dataclass(frozen=True)
class Dataset:
    workload: Workload
    seed: int

    @property
    def pool(self) -> Pool:
        return pool_of(self.workload.shape, self.seed)

    @property
    def folder(self) -> Path:
        """It lies with the services, so its files last exactly as long as their topics."""
        workload = self.workload
        quality = "bad" if workload.has_bad_messages else "clean"
        name = f"{workload.shape.name}-{workload.messages}-seed{self.seed}-{quality}"
        return services_folder() / "datasets" / name

    @cached_property
    def bad_keys(self) -> frozenset[int]:
        count = self.workload.messages
        bad = count // MESSAGES_PER_BAD_ONE if self.workload.has_bad_messages else 0
        return frozenset(Random(self.seed).sample(keys(count), bad))

    @cached_property
    def good_keys(self) -> Sequence[int]:
        every, bad = keys(self.workload.messages), self.bad_keys
        return [key for key in every if key not in bad] if bad else every

    def messages(self) -> Iterator[bytes]:
        pool, bad = self.pool, self.bad_keys
        for key in keys(self.workload.messages):
            yield pool.bad_message(key) if key in bad else pool.message(key)

    @cached_property
    def mean_bytes(self) -> float:
        size = self.workload.shape.pool_size
        return sum(len(self.pool.message(key)) for key in keys(size)) / size

    @cached_property
    def topic(self) -> str:
        partitions, compression = self.workload.partitions, self.workload.compression

        def fill(record: Path) -> None:
            # A new name, because an interrupted run leaves a half-filled topic.
            name = f"{self.folder.name}-{uuid.uuid4().hex[:8]}"
            topic.fill_new_topic(name, partitions, self.messages(), compression)
            record.write_text(json.dumps(name))

        record = kept(self.folder / f"topic-{partitions}-{compression}.json", fill)
        return str(json.loads(record.read_text()))

    def floor_shares(self) -> list[Sequence[int]]:
        """The keys that each of the floor's connections loads."""
        size = -(-len(self.good_keys) // FLOOR_STREAMS)
        return [self.good_keys[index * size :][:size] for index in range(FLOOR_STREAMS)]
