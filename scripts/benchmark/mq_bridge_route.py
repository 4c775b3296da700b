"""Runs the mq-bridge route in the file named by the argument until standard input closes."""

import sys

from mq_bridge import Route

if __name__ == "__main__":
    with Route.from_file(sys.argv[1]):
        sys.stdin.read()
