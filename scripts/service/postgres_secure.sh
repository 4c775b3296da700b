# shellcheck shell=bash
# PostgreSQL with TLS and a Unix socket. The group that a role is in decides how it may log in.

source "$ROOT/scripts/lib/certificates.sh"

postgres_secure_install() {
    postgres_install
    require openssl:openssl
}

postgres_secure_start() {
    local folder=$1 bin data
    bin=$(postgres_bin)
    make_certificates "$folder"
    data=$(postgres_create "$folder" "$bin")
    cp "$folder"/certificates/{authority.crt,server.crt,server.key} "$data"
    cat >"$data/pg_hba.conf" <<EOF
host      all $POSTGRES_SUPERUSER 127.0.0.1/32 trust
local     all all                      scram-sha-256
host      all +either     127.0.0.1/32 scram-sha-256
hostssl   all +tls_only   127.0.0.1/32 scram-sha-256
hostnossl all +plain_only 127.0.0.1/32 scram-sha-256
hostssl   all certified   127.0.0.1/32 cert
EOF
    # A socket's path is limited to about 100 bytes, and the server's account must reach it.
    mktemp -d /tmp/dgkafka-socket.XXXXXX >"$folder/socket"
    hand_over "$(<"$folder/socket")"
    postgres_launch "$folder" "$bin" -c ssl=on -c ssl_ca_file=authority.crt \
        -c password_encryption=scram-sha-256 -c "unix_socket_directories=$(<"$folder/socket")"
    "$bin/psql" --no-psqlrc --quiet --set ON_ERROR_STOP=1 \
        "postgres://$POSTGRES_SUPERUSER@127.0.0.1:$(<"$folder/server.port")/postgres?sslmode=disable" <<'EOF'
SELECT 'CREATE ROLE ' || name || CASE name WHEN 'certified' THEN ' LOGIN' ELSE '' END
FROM unnest('{either,tls_only,plain_only,certified}'::text[]) name
WHERE to_regrole(name) IS NULL \gexec
EOF
}

postgres_secure_stop() {
    postgres_stop "$1"
    rm -rf "$(<"$1/socket")"
}

postgres_secure_env() {
    echo "export PG_SECURE_PORT=$(<"$1/server.port")"
    printf 'export %s=%q\n' PG_SECURE_SOCKET "$(<"$1/socket")" PG_CERTIFICATES "$1/certificates"
}
