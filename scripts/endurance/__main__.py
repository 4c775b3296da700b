"""Runs the trials and prints their figures. scripts/soak provides services and binary."""

from benchmark import machine
from endurance.options import parse_options
from endurance.trials import TRIALS
from fault_injection.waiting import RunError, run_to_exit


def main() -> None:
    names, settings = parse_options()
    misses = 0
    print("| Figure | Measured | Limit | |\n|---|--:|--:|---|", flush=True)
    for name in dict.fromkeys(names):
        for it in TRIALS[name](settings):
            misses += not it.is_met
            verdict = "met" if it.is_met else "MISSED"
            print(f"| {it.name} | {it.value:.1f} {it.unit} | {it.limit} | {verdict} |", flush=True)
    print(f'\nWith assignment = "{settings.assignment}", on {machine.hardware()}')
    if misses:
        raise RunError(f"limits missed: {misses}")


if __name__ == "__main__":
    run_to_exit(main)
