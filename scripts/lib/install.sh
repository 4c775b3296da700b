# shellcheck shell=bash
# Installs what is missing where that is allowed, and otherwise names it.

install_packages() {
    have apt-get || fail "install your system's equivalent of these Debian packages: $*"
    local elevate=()
    if ! is_root; then
        sudo -n true 2>/dev/null || fail "missing packages; run: sudo apt-get install $*"
        elevate=(sudo -n)
    fi
    say "Installing $*"
    # One unreachable source must not stop an install that the others can serve.
    "${elevate[@]}" apt-get -qq update >&2 || true
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "$@" >&2
}

# require COMMAND:PACKAGE...
require() {
    local pair missing=()
    for pair in "$@"; do
        have "${pair%%:*}" || missing+=("${pair#*:}")
    done
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# librdkafka, OpenSSL and curl are compiled into the binary.
require_build_tools() {
    have cargo || fail "cargo is missing; install Rust with rustup"
    require cc:gcc c++:g++ make:make perl:perl
}

# Builds the optimised binary and prints its path, wherever cargo's settings put it.
build_release() {
    require_build_tools
    cargo build --manifest-path "$ROOT/Cargo.toml" --release --locked --bin dgkafka \
        --message-format json-render-diagnostics |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

# Puts first on PATH a Python environment that holds scripts/requirements/NAME.txt.
use_python_environment() {
    local environment=$CACHE_DIR/python-$1
    local wanted=$ROOT/scripts/requirements/$1.txt
    if [[ ! -x $environment/bin/python ]] || ! cmp -s "$wanted" "$environment/installed.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        say "Installing the Python packages for $1"
        python3 -m venv --clear "$environment"
        "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
            --requirement "$wanted" >&2
        cp "$wanted" "$environment/installed.txt"
    fi
    export PATH=$environment/bin:$PATH
}
