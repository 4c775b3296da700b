# shellcheck shell=bash
# PgBouncer in front of the postgres service: transaction mode, two server connections for each
# database and user, and no help with prepared statements. Only the user `guarded` needs a password.

# Debian puts it where only root's PATH looks.
pgbouncer_program() { PATH=$PATH:/usr/sbin command -v pgbouncer; }

pgbouncer_install() { pgbouncer_program >/dev/null || install_packages pgbouncer; }

pgbouncer_start() {
    local folder=$1 files=$1/files server=$1/../postgres program as_owner owned
    is_running "$server" || fail "pgbouncer needs postgres; run: scripts/services start postgres"
    program=$(pgbouncer_program)
    mkdir -p "$files"
    hand_over "$files"
    printf '"%s" "%s"\n' "$POSTGRES_SUPERUSER" "" guarded pooler-secret >"$files/users"
    printf 'host all %s 127.0.0.1/32 %s\n' guarded scram-sha-256 all trust >"$files/hba"
    cat >"$files/pgbouncer.ini" <<EOF
[databases]
* = host=127.0.0.1 port=$(<"$server/server.port") auth_user=$POSTGRES_SUPERUSER
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $(claim_port "$folder" pooler)
unix_socket_dir =
auth_type = hba
auth_hba_file = $owned/hba
auth_file = $owned/users
pool_mode = transaction
default_pool_size = 2
max_client_conn = 300
; A client's next transaction gets the other connection, so state left on one is missed.
server_round_robin = 1
EOF
    # Versions before 1.21 lack both the feature and its setting.
    if "$program" --version | sed -n '1s/.* //p' | cat <(echo 1.21) - | sort --check=quiet -V; then
        echo "max_prepared_statements = 0" >>"$files/pgbouncer.ini"
    fi
    chmod a+r "$files"/*
    launch "$folder" "${as_owner[@]}" "$program" "$owned/pgbouncer.ini"
    exec 9<&-
    await_log_line "$folder" "process up"
}

# SIGQUIT does not wait for clients to leave.
pgbouncer_stop() { terminate "$1" QUIT; }

pgbouncer_env() { echo "export PGBOUNCER_PORT=$(<"$1/pooler.port")"; }
