-- The columns of postgres.sql. With several partitions, an insert is not atomic.
CREATE TABLE events (
    kafka_partition Int32,
    kafka_offset Int64,
    id Int64,
    quantity Int32,
    price Decimal(12, 2),
    note String,
    happened_at DateTime64(6),
    CONSTRAINT in_stock CHECK quantity >= 0
) ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id
SETTINGS non_replicated_deduplication_window = 10000
