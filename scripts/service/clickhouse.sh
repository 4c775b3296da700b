# shellcheck shell=bash
# ClickHouse's engine from chdb, behind scripts/clickhouse_front. The user `default` needs no password.

# chdb asks for pandas and Arrow, which the front does not use.
clickhouse_install() { use_python_environment clickhouse --no-deps; }

# clickhouse_start FOLDER FRONT_ARGUMENT...
clickhouse_start() {
    local port
    # It also puts the right Python on PATH.
    clickhouse_install
    port=$(claim_port "$1" http)
    # Left alone, malloc gives each request's buffers back to the system, and a server does not.
    launch "$1" env TZ=UTC TMPDIR="$1" FRONT_PORT="$port" PYTHONPATH="$ROOT/scripts" \
        MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_TOP_PAD_=67108864 \
        python -B -m clickhouse_front \
        --data "$1/data" --config "$ROOT/scripts/service/clickhouse.xml" --port "$port" "${@:2}"
    await_log_line "$1" "is ready for connections"
}

clickhouse_stop() { terminate "$1" TERM; }

clickhouse_env() { echo "export CLICKHOUSE_URL=http://127.0.0.1:$(<"$1/http.port")"; }
