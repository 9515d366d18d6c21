#!/bin/sh
# Starts a Kafka broker on loopback, runs the three scripts against it, and removes it.
set -eu
neap=${NEAP:-../../build/neap}
services=${SERVICES:-../../tests/services.sh}

rm -rf out
mkdir -p out/broker
echo auto.create.topics.enable=true >out/broker/extra.properties
trap '"$services" stop kafka out/broker; rm -rf out/data' EXIT
brokers=$(SERVICE_OWNER=$$ "$services" start kafka out/broker)

"$neap" run feed.lua --set brokers="$brokers"
"$neap" run spending.lua --set brokers="$brokers" --data out/data
# It resumes where it stopped, so nothing is counted twice.
"$neap" run spending.lua --set brokers="$brokers" --data out/data
"$neap" run report.lua --set brokers="$brokers"
