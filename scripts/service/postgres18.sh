# shellcheck shell=bash
# PostgreSQL 18 beside the usual server, for tests of what only new versions have.

postgres18_install() { postgres_bin_of 18 >/dev/null; }

postgres18_start() { postgres_launch "$1" "$(postgres_bin_of 18)"; }

postgres18_stop() { postgres_stop "$1"; }

postgres18_env() { echo "export PG18_PORT=$(<"$1/server.port")"; }
