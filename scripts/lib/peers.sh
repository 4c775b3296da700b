#!/usr/bin/env bash
# peers.sh NAME installs one of the benchmark's large peers, and prints its Python or its jars' folder.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source-path=SCRIPTDIR/..
source "$(dirname "$0")/project.sh"
source "$ROOT/scripts/lib/install.sh"

if [[ $1 == connect ]]; then
    pom=$ROOT/scripts/requirements/connect.pom.xml
    jars=$CACHE_DIR/connect-$(cksum <"$pom" | cut -d' ' -f1)
    maven_jars "Kafka Connect" "$pom" "$jars"
    echo "$jars"
else
    use_python_environment "$1"
    command -v python
fi
