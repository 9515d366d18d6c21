#!/bin/sh
# Becomes a PostgreSQL server for tests/services.sh. Its address is a URL with a random password.
# Usage: run.sh DIRECTORY
set -eu

directory=$1
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH

# PostgreSQL refuses to run as root, and `nobody` may not be able to reach the directory.
as_owner=
[ "$(id -u)" != 0 ] || as_owner="setpriv --reuid nobody --regid $(id -g nobody) --clear-groups"
cd /

if [ ! -s "$directory/url" ]; then
    cluster=$($as_owner mktemp -d /tmp/neap-postgres.XXXXXX)
    ln -sfn "$cluster" "$directory/cluster"
    password=$(openssl rand -hex 12)
    echo "$password" | $as_owner tee "$cluster/password" >/dev/null
    $as_owner initdb --no-sync --no-instructions --encoding UTF8 --locale C --username neap \
        --auth scram-sha-256 --pwfile "$cluster/password" "$cluster/data"
    # Below the ports that the kernel hands out, so that none takes it while the server is down.
    for port in $(shuf -i 20000-32000 -n 100); do
        grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6 || break
    done
    cat >>"$cluster/data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
timezone = 'UTC'
dynamic_shared_memory_type = mmap
END
    echo "postgresql://neap:$password@127.0.0.1:$port/postgres" >"$directory/url"
fi

data=$(readlink "$directory/cluster")/data
# A killed server that nobody has waited for would still seem to run.
rm -f "$data/postmaster.pid"
(
    until grep -qs '^ready' "$data/postmaster.pid"; do
        kill -0 $$ || exit
        sleep 0.02
    done
    cp "$directory/url" "$directory/address"
) 8>&- &
# shellcheck disable=SC2086 # one word for each argument
exec $as_owner postgres -D "$data"
