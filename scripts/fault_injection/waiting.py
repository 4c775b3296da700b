"""Waits that have a deadline, and that all end when the run does."""

import signal
import sys
import threading
import time
from collections.abc import Callable

from clickhouse_front.client import StatementError

DEADLINE_SECONDS = 120

run_has_ended = threading.Event()


class RunError(Exception):
    """The run cannot pass."""


def pause(seconds: float) -> None:
    if run_has_ended.wait(seconds):
        raise RunError("the run has ended")


def happens_within(seconds: float, condition: Callable[[], object], poll: float = 0.1) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        pause(poll)
    return True


def wait_for(what: str, condition: Callable[[], object], seconds: float = DEADLINE_SECONDS) -> None:
    if not happens_within(seconds, condition):
        raise RunError(f"waited {seconds:.0f} seconds in vain for {what}")


def run_to_exit(main: Callable[[], None]) -> None:
    # As an exception, a signal unwinds through the code that ends the loaders.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    try:
        main()
    except (RunError, StatementError) as error:
        sys.exit(f"error: {error}")
