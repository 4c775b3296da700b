# shellcheck shell=bash
# PostgreSQL with a superuser who needs no password. PG_BIN picks the installation.

POSTGRES_SUPERUSER=postgres

# Prints the folder of the server's programs: PG_BIN, else the one on PATH, else the newest.
postgres_bin() {
    local found
    if [[ -n ${PG_BIN:-} ]]; then
        found=$PG_BIN/initdb
    else
        found=$(command -v initdb ||
            compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1) || return 1
    fi
    [[ -x $found ]] && dirname "$(realpath "$found")"
}

postgres_install() {
    postgres_bin >/dev/null && return
    [[ -z ${PG_BIN:-} ]] || fail "PG_BIN is $PG_BIN, which holds no initdb"
    install_packages postgresql
}

postgres_start() {
    local folder=$1 bin major data account port as_owner=()
    bin=$(postgres_bin)
    major=$("$bin/postgres" --version | grep -oE '[0-9]+' | sed -n 1p)
    # One major version cannot read another's files.
    data=$folder/data-$major
    mkdir -p "$data"
    chmod 700 "$data"

    exec 9<"$data"
    if is_root; then
        # PostgreSQL refuses to run as root.
        account=$(id -un postgres 2>/dev/null || echo nobody)
        as_owner=(setpriv --reuid "$account" --regid "$(id -g "$account")" --clear-groups)
        "${as_owner[@]}" test -x "$bin/postgres" ||
            fail "the user $account cannot run $bin/postgres; point PG_BIN at a public folder"
        chown "$account" "$data"
        # An open descriptor leads to the data even under a folder closed to that account.
        data=/proc/self/fd/9
    fi

    if [[ ! -f $data/PG_VERSION ]]; then
        (cd / && "${as_owner[@]}" "$bin/initdb" --pgdata "$data" --auth trust --nosync \
            --username "$POSTGRES_SUPERUSER" --encoding UTF8 --locale C.UTF-8) \
            >"$folder/log" 2>&1 || fail_with_log "$folder" "could not create its cluster"
    fi
    # Our server is not running, but the pid in a leftover file may be in use again.
    rm -f "$data/postmaster.pid"
    port=$(claim_port "$folder" server)
    # Sized so that no checkpoint falls in a bulk load. scripts/bench reads the commit times.
    launch "$folder" "${as_owner[@]}" "$bin/postgres" -D "$data" -p "$port" \
        -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c lc_messages=C \
        -c max_connections=300 -c shared_buffers=1GB -c wal_buffers=64MB \
        -c max_wal_size=16GB -c checkpoint_timeout=30min -c track_commit_timestamp=on
    exec 9<&-
    await_log_line "$folder" "database system is ready to accept connections"
}

# SIGINT is the fast shutdown, which does not wait for clients to leave.
postgres_stop() { terminate "$1" INT; }

postgres_env() {
    echo "export PGHOST=127.0.0.1"
    echo "export PGPORT=$(<"$1/server.port")"
    echo "export PGUSER=$POSTGRES_SUPERUSER"
}
