# shellcheck shell=bash
# kinesalite, an emulator of Kinesis. It keeps its streams in memory, and takes any credentials.

KINESALITE_VERSION=3.3.3
KINESALITE_HOME=$CACHE_DIR/kinesalite-$KINESALITE_VERSION

kinesis_install() {
    require_version node 26
    [[ ! -f $KINESALITE_HOME/installed ]] || return 0
    say "Installing kinesalite $KINESALITE_VERSION from npm"
    mkdir -p "$KINESALITE_HOME"
    # Its only install script builds the store on disk, which is not used.
    npm install --prefix "$KINESALITE_HOME" --silent --no-audit --no-fund --ignore-scripts \
        "kinesalite@$KINESALITE_VERSION" >&2 || fail "npm could not install kinesalite"
    touch "$KINESALITE_HOME/installed"
}

# Its own command line would listen on every address.
kinesis_start() {
    launch "$1" env NODE_PATH="$KINESALITE_HOME/node_modules" AWS_REGION=us-east-1 node --eval '
        const options = { createStreamMs: 0, deleteStreamMs: 0, updateStreamMs: 0, shardLimit: 10000 }
        require("kinesalite")(options).listen(process.argv[1], "127.0.0.1", () => console.log("Listening"))
    ' "$(claim_port "$1" http)"
    await_log_line "$1" Listening
}

kinesis_stop() { terminate "$1" TERM; }

kinesis_env() {
    echo "export KINESIS_ENDPOINT=http://127.0.0.1:$(<"$1/http.port")"
    printf 'export %s\n' AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_REGION=us-east-1 \
        AWS_EC2_METADATA_DISABLED=true
}
