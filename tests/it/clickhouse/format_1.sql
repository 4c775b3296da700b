-- The bookkeeping of a job as format 1 stores it. Users have these tables, so never edit this file.
-- Offsets 0 to 2 are settled. Offsets 3 and 4 are in the table, but their batch is unsettled.
CREATE TABLE kafka_offset_summary (
    consumer_group String, output_table String, topic String, partition_id String,
    committed_offset String, latest_offset String,
    batch_start Nullable(DateTime64(6, 'UTC')), batch_end Nullable(DateTime64(6, 'UTC')),
    cluster_id String, topic_id String, position String, owner String, owner_epoch Int64, generation Int64,
    pending String, repeats String, entry_id String, version UInt64, format_version UInt8 DEFAULT 1
) ENGINE = ReplacingMergeTree(version) ORDER BY (consumer_group, output_table, topic, partition_id)
SETTINGS non_replicated_deduplication_window = 10000, old_parts_lifetime = 30;
CREATE TABLE kafka_offset_summary_counters (
    consumer_group String, output_table String, topic String, name String, value Int64,
    expires Date DEFAULT ifNull(toDateOrNull(substring(name, 1, 10)) + 3, toDate('2100-01-01')),
    format_version UInt8 DEFAULT 1
) ENGINE = SummingMergeTree(value) ORDER BY (consumer_group, output_table, topic, name) TTL expires
SETTINGS non_replicated_deduplication_window = 10000, old_parts_lifetime = 30;
CREATE TABLE events_rejects (
    consumer_group String, output_table String, topic String, partition_id String, message_offset String,
    part UInt32, reason String, payload Nullable(String), message_key Nullable(String),
    message_time Nullable(DateTime64(6, 'UTC')), headers Array(Nullable(String)),
    rejected_at DateTime64(6, 'UTC') DEFAULT now64(6), id UUID DEFAULT generateUUIDv4(), format_version UInt8 DEFAULT 1
) ENGINE = MergeTree ORDER BY (consumer_group, output_table, rejected_at)
SETTINGS non_replicated_deduplication_window = 10000, old_parts_lifetime = 30;
CREATE TABLE events_dedup (
    key String, version Int64, times Array(Int64), times_before Array(Int64), token LowCardinality(String),
    format_version UInt8 DEFAULT 1
) ENGINE = ReplacingMergeTree(version) ORDER BY key
SETTINGS non_replicated_deduplication_window = 10000, old_parts_lifetime = 30;
CREATE TABLE events (id Int32) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10000;

INSERT INTO events VALUES (0), (1);
INSERT INTO events SETTINGS async_insert = 0, insert_deduplication_token = '43af438fa98f4564a13aa546f2b7c5d3'
    VALUES (2), (3);
INSERT INTO kafka_offset_summary SELECT 'stored', '{database}.events', '{topic}', '0', '3', '5',
    '2024-03-01 00:00:00', '2024-03-01 00:00:01', '', '', '{"offset":3,"leader_epoch":0}', 'an earlier run', 2, 0,
    concat('{"token":"43af438fa98f4564a13aa546f2b7c5d3","mapping":"',
        lower(hex(MD5($$[[["{topic}"],"json",false,[["jdata","json",false]]],[[["id"],"(jdata->>'id')::int"]],false,[],[],[["id"],3600]]$$))),
        '","started":"2024-03-01T00:00:02Z","messages":2,"rejected":0,"partitions":1,"to":{"offset":5,"leader_epoch":0}}'),
    '[]', '6412c806803042fe9cde5e4118bf2529', 7, 1;
INSERT INTO kafka_offset_summary_counters (consumer_group, output_table, topic, name, value) VALUES
    ('stored', '{database}.events', '{topic}', 'read', 3),
    ('stored', '{database}.events', '{topic}', 'loaded', 2),
    ('stored', '{database}.events', '{topic}', 'rejected', 1);
INSERT INTO events_rejects VALUES ('stored', '{database}.events', '{topic}', '0', '2', 0, 'refused', '{"id":9}', NULL,
    '2024-03-01 00:00:00', [], '2024-03-01 00:00:01', '5cb16e54-c9e8-4e1f-8717-b961fb6f14cc', 1);
INSERT INTO events_dedup SELECT unhex('41165B5B0001000000'), 0, [toUnixTimestamp64Micro(now64(6))], [], 'earlier', 1;
