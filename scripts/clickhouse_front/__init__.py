"""ClickHouse's HTTP interface in front of the embedded engine from chdb."""
