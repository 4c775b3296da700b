# shellcheck shell=bash
# Where things are, and how scripts report. Every script sources this first.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Apart from the services' data, so that throw-away sets share one download.
# shellcheck disable=SC2034
CACHE_DIR=$ROOT/.services/cache

say() { printf '%s\n' "$*" >&2; }

fail() {
    say "error: $*"
    exit 1
}

have() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

# Runs a command when the script ends for any reason. A second Ctrl-C cannot cut it short.
# shellcheck disable=SC2064
on_exit() {
    trap "trap '' INT TERM HUP; $1" EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
}
