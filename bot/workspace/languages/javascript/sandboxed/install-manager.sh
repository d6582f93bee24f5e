#!/bin/sh
# Puts a package manager from the npm registry into the environment, by way of the cache.
# Usage: install-manager.sh PACKAGE RANGE NEAREST KEPT TARGET
# NEAREST is the range to settle for if RANGE can't run on this Node.
set -eu
package=$1 range=$2 nearest=$3 kept=$4 target=$5

fetch() {
    npm install --global --prefix "$fresh" --engine-strict "$package@$1" >"$fresh/log" 2>&1
}

if [ ! -d "$kept" ]; then
    mkdir -p "$(dirname "$kept")"
    fresh=$(mktemp -d "$kept.XXXXXX")
    trap 'rm -rf "$fresh"' EXIT
    # Within a range, npm takes the newest version whose `engines` admit this Node.
    if ! fetch "$range" && ! { grep -q EBADENGINE "$fresh/log" && fetch "$nearest"; }; then
        cat "$fresh/log"
        exit 1
    fi
    # Another job may have been quicker, and then its copy stays.
    mv -T "$fresh" "$kept" || [ -d "$kept" ]
fi
cp -a "$kept/bin" "$kept/lib" "$target"
