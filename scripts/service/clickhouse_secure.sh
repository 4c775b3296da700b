# shellcheck shell=bash
# ClickHouse over HTTPS. Its one user is `loader`, with the password clickhouse-secret.

source "$ROOT/scripts/lib/certificates.sh"

clickhouse_secure_install() {
    clickhouse_install
    require openssl:openssl
}

clickhouse_secure_start() {
    make_certificates "$1"
    clickhouse_start "$1" --user loader --password clickhouse-secret --tls "$1"/certificates/server.{crt,key}
}

clickhouse_secure_stop() { clickhouse_stop "$1"; }

clickhouse_secure_env() {
    echo "export CLICKHOUSE_SECURE_PORT=$(<"$1/http.port")"
    printf 'export CLICKHOUSE_CERTIFICATES=%q\n' "$1/certificates"
}
