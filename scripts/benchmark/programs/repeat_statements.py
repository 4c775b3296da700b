"""Sends each argument to ClickHouse again and again, in a thread of its own, until one fails."""

import os
import sys
import threading

from benchmark.programs.clickhouse_http import post


def repeat(statement: str) -> None:
    try:
        while True:
            post(statement)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        threading.Thread(target=repeat, args=[argument]).start()
