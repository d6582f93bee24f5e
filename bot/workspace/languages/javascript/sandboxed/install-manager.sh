#!/bin/sh
# Puts a package manager from the npm registry into the environment, by way of the cache.
# Usage: install-manager.sh PACKAGE RANGE NEAREST KEPT TARGET
# NEAREST is the range to settle for if RANGE can't run on this Node.
set -eu
package=$1 range=$2 nearest=$3 kept=$4 target=$5

fetch() {
    npm_config_allow_scripts=$package \
        npm install --global --prefix "$fresh" --engine-strict "$package@$1" >"$fresh/log" 2>&1
}

# Of two jobs that want the same version, one fetches it while the other waits.
mkdir -p "$(dirname "$kept")"
exec 9>"$kept.lock"
flock 9
if [ ! -d "$kept" ]; then
    fresh=$(mktemp -d "$kept.XXXXXX")
    trap 'rm -rf "$fresh"' EXIT
    # Within a range, npm takes the newest version whose `engines` admit this Node.
    if ! fetch "$range" && ! { grep -q EBADENGINE "$fresh/log" && fetch "$nearest"; }; then
        cat "$fresh/log"
        exit 1
    fi
    # Bun's install script has picked one program out of its builds for several machines.
    rm -rf "$fresh/lib/node_modules/bun/node_modules"
    mv -T "$fresh" "$kept"
fi
flock -u 9
rm -rf "$target/lib/node_modules/$package"
cp -af "$kept/bin" "$kept/lib" "$target"
