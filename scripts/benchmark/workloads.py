"""The workloads, each sized so that dgkafka takes a few seconds on two cores."""

from dataclasses import replace

from benchmark.shapes.customers import CSV_CUSTOMERS, CUSTOMERS
from benchmark.shapes.orders import NESTED_ORDERS, WHOLE_ORDERS
from benchmark.shapes.reviews import REVIEWS
from benchmark.shapes.ticks import TICKS
from benchmark.workload import Workload

NARROW = Workload("narrow", CUSTOMERS, 2_000_000)
BAD = replace(NARROW, name="bad", has_bad_messages=True)
START_UP = replace(NARROW, name="start-up", messages=1_000, times_start_up=True)
WORKLOADS = (
    NARROW,
    Workload("wide", TICKS, 1_000_000),
    Workload("nested", NESTED_ORDERS, 150_000),
    Workload("whole", WHOLE_ORDERS, 500_000),
    Workload("escaped", REVIEWS, 1_200_000),
    replace(NARROW, name="csv", shape=CSV_CUSTOMERS),
    replace(NARROW, name="zstd", compression="zstd"),
    replace(NARROW, name="primary-key", has_primary_key=True),
    replace(NARROW, name="1-partition", partitions=1),
    replace(NARROW, name="256-partitions", partitions=256),
    BAD,
    START_UP,
)
