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

# require_version COMMAND LEAST is for the tools of which Debian's packages are too old.
require_version() {
    local found
    found=$("$1" --version 2>/dev/null | grep -oP '(^v| )\K[0-9]+(\.[0-9]+)*' | sed -n 1p) || true
    printf '%s\n' "$2" "${found:-0}" | sort --version-sort --check=quiet ||
        fail "put $1 $2 or later first on PATH; found ${found:-none}"
}

# conda_package NAME VERSION ALTERNATIVE prints the folder that holds conda-forge's build.
conda_package() {
    local prefix client
    prefix=$(realpath -m "$CACHE_DIR/$1-$2")
    # Root's servers run under another account, to which the checkout may be closed.
    ! is_root || prefix=/var/cache/dgkafka/$1-$2
    if [[ ! -f $prefix/installed ]]; then
        client=$(command -v micromamba || command -v mamba || command -v conda) ||
            fail "$1 $2 is missing; install micromamba, which gets it from conda-forge, $3"
        say "Installing $1 $2 from conda-forge"
        rm -rf "$prefix"
        "$client" create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "$1=$2" >&2 ||
            fail "could not get $1 $2; install conda-forge's $1=$2 $3"
        touch "$prefix/installed"
    fi
    echo "$prefix"
}

# Puts promtool on PATH. Its package is only unpacked, since installing it would start a server.
use_promtool() {
    local folder=$CACHE_DIR/prometheus
    ! have promtool || return 0
    if [[ ! -x $folder/promtool ]]; then
        have apt-get || fail "promtool is missing; install Prometheus"
        say "Unpacking promtool"
        rm -rf "$folder"
        mkdir -p "$folder"
        ! is_root || apt-get -qq update >&2 || true
        (cd "$folder" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus >&2) ||
            fail "could not get Debian's prometheus package; run: sudo apt-get update"
        dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -x -C "$folder" ./usr/bin/promtool
        mv "$folder/usr/bin/promtool" "$folder"
        rm -r "${folder:?}/usr" "$folder"/*.deb
    fi
    export PATH=$PATH:$folder
}

# maven_jars NAME POM FOLDER fills the folder with the jars that the POM depends on.
maven_jars() {
    local download
    [[ ! -d $3 ]] || return 0
    require_version mvn 3.10
    say "Downloading $1"
    mkdir -p "$CACHE_DIR"
    download=$(mktemp -d "$3.XXXXXX")
    # The folder gets its name only when it is complete; a concurrent download may win.
    if mvn --batch-mode --quiet --file "$2" dependency:copy-dependencies \
        -DoutputDirectory="$download/jars" >&2; then
        mv -T "$download/jars" "$3" || true
    fi
    rm -rf "$download"
    [[ -d $3 ]] || fail "Maven could not download $1"
}

# librdkafka, OpenSSL and curl are compiled into the binary.
require_build_tools() {
    have cargo || fail "cargo is missing; install Rust with rustup"
    require cc:gcc c++:g++ make:make perl:perl
    # librdkafka's configure script cannot see the bundled curl. Unless it finds the system's,
    # it quietly leaves out OAuth token endpoints.
    if ! cc -x c -o /dev/null - -lcurl <<<'int main(void) { return 0; }' 2>/dev/null; then
        install_packages libcurl4-openssl-dev
        cargo clean --manifest-path "$ROOT/Cargo.toml" --package rdkafka-sys >&2
        cargo clean --manifest-path "$ROOT/Cargo.toml" --package rdkafka-sys --release >&2
    fi
}

# Builds the optimised programs and exports dgkafka's path as DGKAFKA_BIN, unless that is set.
use_release_binary() {
    if [[ -z ${DGKAFKA_BIN:-} ]]; then
        require_build_tools
        # Cargo's own report holds the path, wherever its settings put the binary.
        DGKAFKA_BIN=$(cargo build --manifest-path "$ROOT/Cargo.toml" --release --locked \
            --message-format json-render-diagnostics |
            sed -n 's/.*"executable":"\([^"]*\/dgkafka\)".*/\1/p')
    fi
    [[ -x $DGKAFKA_BIN ]] || fail "DGKAFKA_BIN is '$DGKAFKA_BIN', which is not a program"
    DGKAFKA_BIN=$(realpath "$DGKAFKA_BIN")
    export DGKAFKA_BIN
}

# use_python_environment NAME PIP_ARGUMENT... puts first on PATH a Python environment that holds
# scripts/requirements/NAME.txt.
use_python_environment() {
    local environment requirements=$ROOT/scripts/requirements wanted version
    version=$(<"$ROOT/.python-version")
    environment=$(realpath -m "$CACHE_DIR/python-$1")
    # One list may include another, and an environment does not survive a move.
    wanted=$(echo "$environment $version" && cd "$requirements" && sed -n 's/^-r //p' "$1.txt" | xargs cat "$1.txt")
    if [[ ! -x $environment/bin/python || $(cat "$environment/installed" 2>&1) != "$wanted" ]]; then
        say "Installing the Python packages for $1"
        # In the project's folder, a version manager finds .python-version too.
        (cd "$ROOT" && "python$version" -m venv --clear "$environment") ||
            fail "put python$version, with its venv module, on PATH"
        "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
            --requirement "$requirements/$1.txt" "${@:2}" >&2
        echo "$wanted" >"$environment/installed"
    fi
    export PATH=$environment/bin:$PATH
}
