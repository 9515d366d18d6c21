#!/bin/sh
# Starts a stand-in warehouse, and runs the loader. The end of the input ends its one window.
set -eu
neap=${NEAP:-../../build/neap}
url=http://127.0.0.1:${PORT:-8080}

rm -rf out
mkdir out
"$neap" run warehouse.lua --data out/data --set warehouse="$url" 2>out/log &
warehouse=$!
trap 'kill $warehouse; wait $warehouse; rm -r out/data out/log' EXIT
until grep -qs listening out/log; do
    kill -0 $warehouse 2>/dev/null || { cat out/log >&2; exit 1; }
    sleep 0.05
done

"$neap" run timed-loader.lua --set warehouse="$url"
