"""A workload's data in each form that a contender reads, and what the table must then hold."""

import json
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from benchmark import binary_copy
from benchmark.topic import fill_new_topic
from benchmark.workload import Workload

COPY_STREAMS = 2
MESSAGES_PER_BAD_ONE = 100

to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Recipe:
    workload: Workload
    messages: int
    seed: int
    has_bad_messages: bool

    @property
    def name(self) -> str:
        quality = "bad" if self.has_bad_messages else "clean"
        return f"{self.workload.name}-{self.messages}-seed{self.seed}-{quality}"


@dataclass
class Contents:
    rows: int = 0
    rejects: int = 0
    checksum: int = 0


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe
    folder: Path
    topic: str
    message_bytes: int
    expected: Contents


def copy_files(folder: Path) -> list[Path]:
    return [folder / f"rows-{stream}.copy" for stream in range(COPY_STREAMS)]


def prepare(recipe: Recipe, parent: Path) -> Dataset:
    """Generates the data, unless an earlier run left all of it in `parent`."""
    folder = parent / recipe.name
    manifest = folder / "manifest.json"
    if not manifest.exists():
        print(f"Generating {recipe.name}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        # A new name, because an interrupted run leaves a half-filled topic.
        topic = f"{recipe.name}-{uuid.uuid4().hex[:8]}"
        generator = Generator(recipe, folder)
        fill_new_topic(topic, recipe.workload.partitions, generator.messages())
        facts = {"topic": topic, "bytes": generator.bytes, "expected": asdict(generator.expected)}
        manifest.write_text(json.dumps(facts))
    saved = json.loads(manifest.read_text())
    return Dataset(recipe, folder, saved["topic"], saved["bytes"], Contents(**saved["expected"]))


class Generator:
    """Yields the messages, and on the way writes the COPY files and totals the good rows."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe = recipe
        self.folder = folder
        self.bytes = 0
        self.expected = Contents()

    def messages(self) -> Iterator[bytes]:
        recipe, workload = self.recipe, self.recipe.workload
        keys = [column.json_key for column in workload.columns]
        encode_row = binary_copy.row_encoder(workload.columns)
        bad_indexes = self._bad_indexes()
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in copy_files(self.folder)]
            for file in files:
                file.write(binary_copy.HEADER)
            for index, row in enumerate(workload.rows(Random(recipe.seed), recipe.messages)):
                document: dict[str, object] = dict(zip(keys, row, strict=True))
                if index in bad_indexes:
                    message = self._spoil(document).encode()
                    self.expected.rejects += 1
                else:
                    message = to_json(document).encode()
                    encoded = encode_row(row)
                    files[index % len(files)].write(encoded)
                    self.expected.rows += 1
                    self.expected.checksum += binary_copy.row_hash(encoded)
                self.bytes += len(message)
                yield message
            for file in files:
                file.write(binary_copy.TRAILER)

    def _bad_indexes(self) -> set[int]:
        if not self.recipe.has_bad_messages:
            return set()
        # Drawn apart from the rows, so that the good ones are those of the clean data.
        random, count = Random(self.recipe.seed), self.recipe.messages
        return set(random.sample(range(count), count // MESSAGES_PER_BAD_ONE))

    def _spoil(self, document: dict[str, object]) -> str:
        """In turn: JSON that is cut short, and a word where an integer belongs."""
        if self.expected.rejects % 2 == 0:
            text = to_json(document)
            return text[: len(text) // 2]
        columns = self.recipe.workload.columns
        key = next(column.json_key for column in columns if column.sql_type == "integer")
        return to_json(document | {key: "unknown"})
