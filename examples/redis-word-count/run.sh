#!/bin/sh
# Starts a Redis server on loopback, counts into it, lists what it holds, and removes it.
set -eu
neap=${NEAP:-../../build/neap}
services=${SERVICES:-../../tests/services.sh}

rm -rf out
trap '"$services" stop redis out/server' EXIT
REDIS_URL=$(SERVICE_OWNER=$$ "$services" start redis out/server)
export REDIS_URL

"$neap" run redis-word-count.lua
redis-cli -u "$REDIS_URL" --scan | LC_ALL=C sort | while read -r key; do
    echo "$key $(redis-cli -u "$REDIS_URL" get "$key")"
done >out/keys.txt
