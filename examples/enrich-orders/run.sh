#!/bin/sh
# Serves the folder `service` as a stand-in API. neap waits for it, so it need not be up first.
set -eu
port=${PORT:-8080}

python3 -m http.server --bind 127.0.0.1 --directory service "$port" >/dev/null 2>&1 &
service=$!
trap 'kill $service' EXIT

"${NEAP:-../../build/neap}" run enrich-orders.lua --set api="http://127.0.0.1:$port"
