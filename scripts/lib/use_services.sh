# shellcheck shell=bash
# For scripts that run something against the services.

source "$ROOT/scripts/service/postgres.sh"

services() { "$ROOT/scripts/services" "$@"; }

# Starts the services, exports their addresses, and makes sure that psql is on PATH.
use_services() {
    local exports bin
    services start
    exports=$(services env)
    eval "$exports"
    bin=$(postgres_bin)
    export PATH=$PATH:$bin
}

# The same with a new set that is removed at exit, leaving any other set alone.
use_throwaway_services() {
    mkdir -p "$ROOT/.services"
    DGKAFKA_SERVICES_DIR=$(mktemp -d "$ROOT/.services/throwaway.XXXXXX")
    export DGKAFKA_SERVICES_DIR
    on_exit remove_throwaway_services
    use_services
}

remove_throwaway_services() {
    services stop
    rm -rf "$DGKAFKA_SERVICES_DIR"
}
