#!/bin/sh
# Starts a PostgreSQL server on loopback, fills a table in it, saves that as CSV, and removes the server.
set -eu
neap=${NEAP:-../../build/neap}
services=${SERVICES:-../../tests/services.sh}

rm -rf out
trap '"$services" stop postgres out/server; rm -rf out/data' EXIT
DATABASE_URL=$(SERVICE_OWNER=$$ "$services" start postgres out/server)
export DATABASE_URL

psql -Xq "$DATABASE_URL" -c 'CREATE TABLE order_details (
    id bigint PRIMARY KEY, customer text, total numeric(10, 2), placed_at timestamptz)'
"$neap" run change-feed-to-postgres.lua --data out/data
psql -X --csv "$DATABASE_URL" -c 'SELECT * FROM order_details ORDER BY id' >out/order_details.csv
