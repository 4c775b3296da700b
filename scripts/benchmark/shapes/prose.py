"""Seeded text. Cutting pieces from a long one is many times faster than drawing each word."""

from collections.abc import Sequence
from random import Random

WORDS = (
    "accounts", "across", "after", "among", "bold", "carefully", "deposits", "even", "express",
    "final", "furiously", "ideas", "instructions", "packages", "pending", "quickly", "regular",
    "requests", "silent", "sleep", "special", "the", "unusual", "wake",
)  # fmt: skip


class Prose:
    def __init__(self, random: Random, words: Sequence[str] = WORDS, between: str = " ") -> None:
        self._random = random
        self._text = between.join(random.choices(words, k=200_000))

    def piece(self, shortest: int, longest: int) -> str:
        start = self._random.randrange(len(self._text) - longest)
        return self._text[start : start + self._random.randint(shortest, longest)]
