"""Runs the mq-bridge route in the file named by the argument."""

import sys

from mq_bridge import Route

if __name__ == "__main__":
    Route.from_file(sys.argv[1]).run()
