#!/usr/bin/env bash
# servers.sh FUNCTION ARGUMENT... lets scripts/chaos start and signal single servers.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source-path=SCRIPTDIR/..
source "$(dirname "$0")/project.sh"
source "$ROOT/scripts/lib/install.sh"
source "$ROOT/scripts/lib/process.sh"
source "$ROOT/scripts/service/clickhouse.sh"
source "$ROOT/scripts/service/kafka.sh"
source "$ROOT/scripts/service/postgres.sh"

# standby_start FOLDER PRIMARY_FOLDER replaces the folder's data with a copy that follows the primary.
standby_start() {
    local original copy
    original=$(echo "$2"/data-*)
    copy=$1/${original##*/}
    rm -rf "$copy"
    "$(postgres_bin)/pg_basebackup" --pgdata "$copy" --write-recovery-conf --checkpoint fast \
        --no-sync --no-manifest --host 127.0.0.1 --port "$(<"$2/server.port")" \
        --username "$POSTGRES_SUPERUSER"
    # A standby never logs the line that a primary does, so the caller waits for it instead.
    # shellcheck disable=SC2317,SC2329
    await_log_line() { :; }
    postgres_start "$1"
}

# discard_servers PARENT ends every server under it and removes their data, but not their logs.
discard_servers() {
    local folder
    for folder in "$1"/broker-* "$1"/clickhouse; do terminate "$folder" KILL; done
    for folder in "$1"/postgres-*; do terminate "$folder" QUIT; done
    rm -rf "$1"/*/data*
}

"$@"
