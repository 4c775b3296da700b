-- The bookkeeping of a job as format 1 stores it. Users have these tables, so never edit this file.
CREATE TABLE kafka_offset_summary (
    consumer_group text NOT NULL, topic text NOT NULL, partition_id text NOT NULL, output_table text NOT NULL,
    committed_offset numeric NOT NULL, latest_offset numeric, batch_start timestamptz, batch_end timestamptz,
    cluster_id text NOT NULL, topic_id text NOT NULL, leader_epoch integer, owner text NOT NULL,
    owner_epoch bigint NOT NULL, generation bigint NOT NULL, finished boolean NOT NULL,
    format_version integer NOT NULL, PRIMARY KEY (consumer_group, output_table, topic, partition_id)
);
CREATE TABLE kafka_offset_summary_counters (
    consumer_group text NOT NULL, topic text NOT NULL, partition_id text NOT NULL, output_table text NOT NULL,
    name text NOT NULL, value bigint NOT NULL,
    format_version integer NOT NULL, PRIMARY KEY (consumer_group, output_table, topic, partition_id, name)
);
CREATE TABLE events_rejects (
    consumer_group text NOT NULL, topic text NOT NULL, partition_id text NOT NULL, output_table text NOT NULL,
    message_offset numeric NOT NULL, part integer NOT NULL, reason text NOT NULL, payload bytea,
    message_key bytea, message_time timestamptz, headers bytea[], rejected_at timestamptz NOT NULL DEFAULT now(),
    format_version integer NOT NULL
);
CREATE TABLE events (id integer);

INSERT INTO events VALUES (0), (1);
INSERT INTO kafka_offset_summary VALUES ('dgkafka.{database}.public.events', '{topic}', '0', 'public.events',
    3, 3, '2024-03-01 00:00:00Z', '2024-03-01 00:00:01Z', '', '', 0, 'an earlier run', 4, 0, false, 1);
INSERT INTO kafka_offset_summary_counters VALUES
    ('dgkafka.{database}.public.events', '{topic}', '0', 'public.events', 'read', 3, 1),
    ('dgkafka.{database}.public.events', '{topic}', '0', 'public.events', 'loaded', 2, 1),
    ('dgkafka.{database}.public.events', '{topic}', '0', 'public.events', 'rejected', 1, 1);
INSERT INTO events_rejects VALUES ('dgkafka.{database}.public.events', '{topic}', '0', 'public.events',
    2, 0, 'not JSON', 'bad', NULL, '2024-03-01 00:00:00Z', '{}', '2024-03-01 00:00:01Z', 1);
