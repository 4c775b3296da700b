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

# postgres_bin_of MAJOR prints the folder of that version's programs, and installs it if need be.
postgres_bin_of() {
    local debian=/usr/lib/postgresql/$1/bin prefix
    if [[ -x $debian/initdb ]]; then
        echo "$debian"
    else
        prefix=$(conda_package postgresql "$1" "or Debian's postgresql-$1")
        echo "$prefix/bin"
    fi
}

# PostgreSQL and PgBouncer refuse to run as root. This gives FOLDER to the account that runs them,
# and sets `as_owner`, the prefix of their commands, and `owned`, their path to the folder.
# The caller closes descriptor 9.
hand_over() {
    local account
    as_owner=() owned=$1
    exec 9<"$1"
    is_root || return 0
    account=$(id -un postgres 2>/dev/null || echo nobody)
    as_owner=(setpriv --reuid "$account" --regid "$(id -g "$account")" --clear-groups)
    chown -R "$account" "$1"
    # An open descriptor leads there even under a folder closed to that account.
    owned=/proc/self/fd/9
}

# postgres_create FOLDER BIN makes the cluster if it is missing, and prints its data folder.
postgres_create() {
    local folder=$1 bin=$2 major data as_owner owned
    major=$("$bin/postgres" --version | grep -oE '9\.[0-9]|[0-9]+' | sed -n 1p)
    # One major version cannot read another's files.
    data=$folder/data-$major
    mkdir -p "$data"
    chmod 700 "$data"
    hand_over "$data"
    "${as_owner[@]}" test -x "$bin/postgres" ||
        fail "only root can run $bin/postgres; point PG_BIN at a public folder"
    if [[ ! -f $data/PG_VERSION ]]; then
        (cd / && "${as_owner[@]}" "$bin/initdb" --pgdata "$owned" --auth trust --nosync \
            --username "$POSTGRES_SUPERUSER" --encoding UTF8 --locale C.UTF-8) \
            >"$folder/log" 2>&1 || fail_with_log "$folder" "could not create its cluster"
    fi
    exec 9<&-
    echo "$data"
}

# postgres_launch FOLDER BIN SERVER_ARGUMENT...
postgres_launch() {
    local folder=$1 bin=$2 data port as_owner owned
    data=$(postgres_create "$folder" "$bin")
    # Our server is not running, but the pid in a leftover file may be in use again.
    rm -f "$data/postmaster.pid"
    port=$(claim_port "$folder" server)
    hand_over "$data"
    launch "$folder" "${as_owner[@]}" "$bin/postgres" -D "$owned" -p "$port" \
        -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c lc_messages=C \
        -c max_connections=300 "${@:3}"
    exec 9<&-
    await_log_line "$folder" "database system is ready to accept connections"
}

postgres_start() {
    # Sized so that no checkpoint falls in a bulk load. scripts/bench reads the commit times.
    postgres_launch "$1" "$(postgres_bin)" -c shared_buffers=1GB -c wal_buffers=64MB \
        -c max_wal_size=16GB -c checkpoint_timeout=30min -c track_commit_timestamp=on
}

# SIGINT is the fast shutdown, which does not wait for clients to leave.
postgres_stop() { terminate "$1" INT; }

postgres_env() {
    echo "export PGHOST=127.0.0.1"
    echo "export PGPORT=$(<"$1/server.port")"
    echo "export PGUSER=$POSTGRES_SUPERUSER"
}
