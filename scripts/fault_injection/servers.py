"""Calls the shell functions that start and signal servers."""

import subprocess
from pathlib import Path

from fault_injection.waiting import RunError

SCRIPT = Path(__file__).resolve().parents[1] / "lib" / "servers.sh"


def call(function: str, *arguments: str | Path) -> str:
    result = subprocess.run([SCRIPT, function, *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        raise RunError(f"{function} failed:\n{result.stderr}")
    return result.stdout.strip()
