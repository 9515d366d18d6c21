#!/bin/sh
# Runs the servers that tests talk to, on loopback.
# Usage: services.sh start|kill|stop SERVICE [DIRECTORY]
#   start  starts it unless it runs, and prints its address once it answers
#   kill   sends it SIGKILL; the next start has the same address and data
#   stop   ends it and removes its data
# The directory (build/services/SERVICE) tells one instance from another.
# If SERVICE_OWNER holds a process id, the server does not outlive that process.
set -eu

# For each service: build_NAME fetches it, and run_NAME becomes the server, which writes the file
# `address` in the directory once it answers.
build_kafka() { MAKEFLAGS='' make -s -C "$root" kafka; }
run_kafka() { exec "$root/tests/kafka/java.sh" Broker "$root/tests/kafka/broker.properties" "$directory"; }
build_postgres() { "$root/tools/packages.sh" install postgres; }
run_postgres() { exec "$root/tests/postgres/run.sh" "$directory"; }

# Debian's redis-server package starts a service. Its program is only a link to this one from
# redis-tools, which goes by the name that it is called by. `extra.conf` adds settings.
build_redis() { command -v redis-check-rdb >/dev/null || "$root/tools/packages.sh" install test; }
run_redis() {
    [ -s "$directory/port" ] ||
        (cd "$root" && luajit -e 'print(require("tests.support.http").free_port())') >"$directory/port"
    cd "$directory"
    ln -sf "$(command -v redis-check-rdb)" redis-server
    port=$(cat port)
    earlier=$(wc -l <log)
    (
        exec 8>&-
        until tail -n "+$((earlier + 1))" log | grep -q 'Ready to accept'; do
            is_running || exit
            sleep 0.02
        done
        echo "redis://127.0.0.1:$port" >address
    ) &
    # What it has written to its log file outlasts a SIGKILL without any sync.
    printf '%s\n' 'bind 127.0.0.1' "port $port" 'save ""' 'appendonly yes' 'appendfsync no' >redis.conf
    [ ! -e extra.conf ] || cat extra.conf >>redis.conf
    exec ./redis-server redis.conf
}

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# The server holds a lock, so a process id that is used again is never taken for it.
is_running() { ! flock --nonblock --shared "$directory/running" true; }

launch() {
    (flock 7 && "build_$service" >&2) 7<"$0" # one build at a time, for all instances
    rm -f "$directory/address"
    exec 8>"$directory/running"
    flock 8
    (exec </dev/null >>"$directory/log" 2>&1 9<&- && "run_$service") &
    server=$!
    exec 8>&-
    echo "$server" >"$directory/pid"
    [ -z "${SERVICE_OWNER:-}" ] || (exec </dev/null >/dev/null 2>&1 9<&- && watch_owner) &
}

watch_owner() {
    while kill -0 "$SERVICE_OWNER" && kill -0 "$server"; do sleep 1; done
    kill -0 "$SERVICE_OWNER" || [ "$(cat "$directory/pid")" != "$server" ] || kill_service
}

start_service() {
    is_running || launch
    deadline=$(($(date +%s) + 180))
    until [ -s "$directory/address" ]; do
        [ "$(date +%s)" -lt "$deadline" ] || kill_service
        is_running || fail "$service did not start:" "$(tail -n 30 "$directory/log")"
        sleep 0.05
    done
    cat "$directory/address"
}

kill_service() {
    ! is_running || kill -KILL "$(cat "$directory/pid")"
    flock --shared "$directory/running" true
}

stop_service() {
    # PostgreSQL must end itself to free its shared memory, and its files are elsewhere.
    if [ -L "$directory/cluster" ]; then
        ! is_running || kill -QUIT "$(cat "$directory/pid")"
        flock --shared --timeout 10 "$directory/running" true || kill_service
        rm -rf "$(readlink "$directory/cluster")"
    fi
    kill_service
    rm -rf "$directory"
}

case "${1:-} ${2:-}" in
start\ kafka | kill\ kafka | stop\ kafka) ;;
start\ postgres | kill\ postgres | stop\ postgres) ;;
start\ redis | kill\ redis | stop\ redis) ;;
*) fail "usage: $0 start|kill|stop kafka|postgres|redis [DIRECTORY]" ;;
esac
root=$(realpath "$(dirname "$0")/..")
service=$2
directory=$(realpath -m "${3:-$root/build/services/$service}")
# `stop` removes the directory, so it must hold nothing else.
[ -e "$directory/running" ] || [ -z "$(ls -A "$directory" 2>/dev/null | grep -v '^extra\.')" ] ||
    fail "$directory holds other files; name a new directory"
mkdir -p "$directory"
: >>"$directory/running"
exec 9<"$directory"
flock 9
"$1_service"
