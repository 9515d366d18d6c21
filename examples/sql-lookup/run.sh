#!/bin/sh
# Makes the catalogue, runs the script, and removes the catalogue.
set -eu
rm -rf out
mkdir out
trap 'rm out/catalogue.db' EXIT
sqlite3 out/catalogue.db <catalogue.sql
"${NEAP:-../../build/neap}" run sql-lookup.lua
