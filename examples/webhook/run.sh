#!/bin/sh
# Starts the collector, posts to it as the shop would, and stops it.
set -eu
neap=${NEAP:-../../build/neap}
port=${PORT:-8080}
export WEBHOOK_SECRET=made-up-for-this-example

rm -rf out
mkdir out
"$neap" run webhook.lua --data out/data --set port="$port" 2>out/log &
collector=$!
trap 'kill $collector; wait $collector; rm -r out/data out/log' EXIT
until grep -qs listening out/log; do
    kill -0 $collector 2>/dev/null || { cat out/log >&2; exit 1; }
    sleep 0.05
done

# Usage: post KEY TOPIC BODY
post() {
    signature=$(printf %s "$3" | openssl dgst -sha256 -hmac "$1" | sed 's/.* //')
    curl -sS --noproxy '*' -H "X-Signature: sha256=$signature" -H "X-Topic: $2" --data-binary "$3" \
        "http://127.0.0.1:$port/shop" >>out/answers.jsonl
}

post "$WEBHOOK_SECRET" order.created '{"id":"d1","order":1001,"total":24.50}'
post "$WEBHOOK_SECRET" order.created '{"id":"d1","order":1001,"total":24.50}'
post a-wrong-key order.refunded '{"id":"d2","order":1001}'
post "$WEBHOOK_SECRET" order.paid '{"id":"d3","order":1001}'
