# shellcheck shell=bash
# Background servers, each known by a folder that holds its `process` record and `log`.
# A signal goes only to the very process that `launch` started.

START_SECONDS=120
STOP_SECONDS=60

# A pid alone may be reused; with the boot and the start time it names one process.
# Fails for a process that has ended, even if nobody has reaped it.
process_identity() {
    local stat fields
    stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 1
    read -ra fields <<<"${stat##*) }"
    # A zombie whose other threads are still ending holds its files and ports.
    [[ ${fields[0]} != Z || ${fields[17]} -gt 1 ]] || return 1
    echo "$1 $(</proc/sys/kernel/random/boot_id) ${fields[19]}"
}

is_running() {
    local record
    [[ -s $1/process ]] || return 1
    record=$(<"$1/process")
    [[ $(process_identity "${record%% *}") == "$record" ]]
}

# launch FOLDER COMMAND...
launch() {
    local folder=$1
    shift
    : >"$folder/log"
    # In a session of its own, the server does not get the terminal's Ctrl-C.
    # Descriptor 8 is the lock of scripts/services, which must not outlive that script.
    (cd / && exec setsid "$@") </dev/null >>"$folder/log" 2>&1 8>&- &
    process_identity $! >"$folder/process" || fail_with_log "$folder" "ended at once"
}

fail_with_log() {
    tail -n 20 "$1/log" >&2
    fail "${1##*/} $2; the end of $1/log is above"
}

# await_log_line FOLDER TEXT
await_log_line() {
    local deadline=$((SECONDS + START_SECONDS))
    until grep -qF "$2" "$1/log"; do
        is_running "$1" || fail_with_log "$1" "ended while starting"
        if ((SECONDS > deadline)); then
            terminate "$1" KILL
            fail_with_log "$1" "was not ready after $START_SECONDS seconds"
        fi
        sleep 0.1
    done
}

signal_if_running() {
    local pid
    is_running "$1" || return 0
    read -r pid _ <"$1/process"
    kill -s "$2" "$pid" || ! is_running "$1" || fail "may not stop ${1##*/} (pid $pid)"
}

# terminate FOLDER SIGNAL
terminate() {
    local deadline=$((SECONDS + STOP_SECONDS))
    signal_if_running "$1" "$2"
    while is_running "$1"; do
        ((SECONDS <= deadline)) || signal_if_running "$1" KILL
        sleep 0.1
    done
    rm -f "$1/process"
}

# State 0A is LISTEN.
is_port_taken() {
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6
}

# claim_port FOLDER NAME prints a free port. It is the last run's if possible,
# so that clients find a restarted server.
claim_port() {
    local file=$1/$2.port port=
    [[ ! -s $file ]] || port=$(<"$file")
    while [[ -z $port ]] || is_port_taken "$port"; do
        # Below the range that the kernel hands to outgoing connections.
        port=$((12000 + RANDOM % 20000))
        ! grep -qsx "$port" "$1"/../*/*.port || port=
    done
    echo "$port" | tee "$file"
}
