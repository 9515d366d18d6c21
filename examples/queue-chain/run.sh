#!/bin/sh
# Runs the three pipelines in turn, and traces the first invoice back to its orders.
set -eu
neap=${NEAP:-../../build/neap}
NEAP_DATA=$(mktemp -d)
export NEAP_DATA
trap 'rm -r "$NEAP_DATA"' EXIT
rm -rf out

"$neap" queue put incoming < orders.jsonl
for hop in accept price invoice; do "$neap" run $hop.lua; done
"$neap" queue list
"$neap" queue trace invoices "$("$neap" queue read invoices --limit 1 | cut -d '"' -f 12)"
