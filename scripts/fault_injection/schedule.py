"""Which faults fall, and when. The seed fixes the faults; their timing depends on the machine."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from random import Random

from fault_injection.faults import Strike
from fault_injection.kinds import Kind
from fault_injection.stage import Stage
from fault_injection.waiting import pause, wait_for

BURST_SIZES = range(2, 9)
# So that messages flow during the last fault, too.
TAIL_SECONDS = 5


@dataclass(frozen=True)
class Fault:
    kind: Kind
    target: int
    seed: int

    @property
    def lanes(self) -> list[str]:
        return [lane.format(self.target + 1) for lane in self.kind.lanes]


def announce(event: str) -> None:
    print(time.strftime("%T"), event, file=sys.stderr)


def draw_faults(kinds: Sequence[Kind], count: int, loaders: int, random: Random) -> list[Fault]:
    """Every kind comes once before any comes twice."""
    drawn = random.sample(kinds, min(count, len(kinds)))
    drawn += random.choices(kinds, [kind.weight for kind in kinds], k=count - len(drawn))
    return [Fault(it, random.randrange(loaders), random.getrandbits(64)) for it in drawn]


class Schedule:
    def __init__(self, stage: Stage, kinds: Sequence[Kind], count: int, seed: int) -> None:
        self.injected: Counter[str] = Counter()
        self._stage = stage
        self._random = Random(seed)
        self._count = count
        self._waiting = draw_faults(kinds, count, stage.loader_count, self._random)
        self._running: dict[Fault, Future[None]] = {}
        self._started = time.monotonic()

    def seconds_left(self) -> float:
        """An estimate, which is zero only when the last fault is over."""
        done = self.injected.total()
        # A second a fault, until there is experience to go by.
        pace = (time.monotonic() - self._started + 10) / (done + 10)
        return (self._count - done) * pace + TAIL_SECONDS if done < self._count else 0

    def run(self, pool: Executor, producing: Future[None]) -> None:
        """Each burst waits for a commit, so faults strike a load that is under way."""
        while self._waiting:
            self._await(producing, "the load to go on", self._stage.watch_commits())
            for _ in range(self._random.choice(BURST_SIZES)):
                self._collect()
                if fault := self._next():
                    self._begin(fault, pool)
                    pause(self._random.uniform(0, 0.2))
        self._await(producing, "the last faults to end", lambda: not self._running)

    def _await(self, producing: Future[None], what: str, condition: Callable[[], bool]) -> None:
        def check() -> bool:
            self._stage.check_loaders()
            if producing.done():
                producing.result()
            self._collect()
            return condition()

        wait_for(what, check)

    def _next(self) -> Fault | None:
        """Within a lane, faults keep their order."""
        taken = {lane for fault in self._running for lane in fault.lanes}
        for fault in self._waiting:
            if taken.isdisjoint(fault.lanes):
                return fault
            taken.update(fault.lanes)
        return None

    def _begin(self, fault: Fault, pool: Executor) -> None:
        self._waiting.remove(fault)
        number = self._count - len(self._waiting)
        announce(f"fault {number}: {fault.kind.name} ({fault.lanes[0]})")
        strike = Strike(self._stage, Random(fault.seed), fault.target)
        self._running[fault] = pool.submit(fault.kind.inject, strike)

    def _collect(self) -> None:
        for fault, outcome in list(self._running.items()):
            if outcome.done():
                outcome.result()
                self.injected[fault.kind.name] += 1
                del self._running[fault]
