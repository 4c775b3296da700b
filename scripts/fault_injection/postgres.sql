CREATE ROLE loader LOGIN;
ALTER ROLE loader SET deadlock_timeout = '300ms';
GRANT ALL ON SCHEMA public TO loader;

-- No unique key, which would keep a repeated message out of the table and hide the fault.
CREATE TABLE events (
    kafka_partition integer NOT NULL,
    kafka_offset bigint NOT NULL,
    id bigint NOT NULL,
    quantity integer CHECK (quantity >= 0),
    price numeric(12, 2),
    note text,
    happened_at timestamptz
);
ALTER TABLE events OWNER TO loader;
