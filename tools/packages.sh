#!/bin/sh
# Checks for, or installs, the system packages that neap needs.
# Usage: packages.sh check|install GROUP...
set -eu

# Group, Debian package, and how to tell on any system that it is there.
PACKAGES='
build binutils          program objcopy
build pkg-config        program pkg-config
build luajit            program luajit
build libluajit-5.1-dev module  luajit
build libuv1-dev        module  libuv
build libsqlite3-dev    module  sqlite3
build libsimdjson-dev   module  simdjson
build libpcre2-dev      module  libpcre2-8
build zlib1g-dev        module  zlib
build libzstd-dev       module  libzstd
build libxxhash-dev     module  libxxhash
build libssl-dev        module  libcrypto
build libutf8proc-dev   module  libutf8proc
build libmicrohttpd-dev module  libmicrohttpd
build libcurl4-openssl-dev module libcurl
build librdkafka-dev    module  rdkafka
build libhiredis-dev    module  hiredis
build libpq-dev         module  libpq
build libmimalloc-dev   library mimalloc
build libcctz-dev       library cctz
build tzdata            file    /usr/share/zoneinfo/UTC
test  libcmocka-dev     module  cmocka
test  lua-busted        lua     busted.runner
test  lua-cjson         lua     cjson
test  bsdutils          program script
test  curl              program curl
test  openssl           program openssl
test  gzip              program gzip
test  zstd              program zstd
test  sqlite3           program sqlite3
test  redis-tools       program redis-check-rdb
postgres postgresql     server  postgres
lint  clang-format-22   program clang-format-22
lint  clang-tidy-22     program clang-tidy-22
lint  lua-check         program luacheck
bench lua-cjson         lua     cjson
bench time              file    /usr/bin/time
bench zstd              program zstd
bench redis-tools       program redis-cli
bench wrk               program wrk
'

has_program() { command -v "$1"; }
has_module() { pkg-config --exists "$1"; }
has_library() { test -e "$(cc -print-file-name="lib$1.so")"; }
has_file() { test -e "$1"; }
has_server() { ls /usr/lib/postgresql/*/bin/"$1" || has_program "$1"; }
has_lua() { luajit -e "require '$1'"; }

missing_packages() {
    echo "$PACKAGES" | while read -r group package kind name; do
        case " $* " in
        *" $group "*) "has_$kind" "$name" >/dev/null 2>&1 || printf ' %s' "$package" ;;
        esac
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Takes a name, the least version, and a command whose first dotted number is the version.
require() {
    name=$1 least=$2
    shift 2
    found=$("$@" 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)+' | head -n 1)
    [ "$(printf '%s\n' "$least" "${found:-0}" | sort -V | head -n 1)" = "$least" ] ||
        fail "neap needs $name $least or later, and '$*' gives ${found:-nothing}." \
            "Install it (conda-forge has it), put it on PATH, and run make again."
}

# Debian's own are too old, so these are not installed here.
require_toolchains() {
    for group; do
        # shellcheck disable=SC2086 # CC and CXX may have several words
        case $group in
        build) require GCC 16 ${CC:-cc} -dumpfullversion && require G++ 16 ${CXX:-g++} -dumpfullversion ;;
        java) require Java 25 javac --version && require Maven 3.10 mvn --version ;;
        test | bench) require Python 3.15 python3 --version ;;
        esac
    done
}

action=$1
shift
require_toolchains "$@"
missing=$(missing_packages "$@")
[ -n "$missing" ] || exit 0

has_program apt-get >/dev/null ||
    fail "neap needs these packages, given by their Debian names:" " $missing" \
        "Install them with this system's package manager, then run make again."
[ "$action" = install ] ||
    fail "neap needs these packages:" " $missing" \
        "Run 'make setup' to install them, or 'make demo' to also build and run an example."
[ "$(id -u)" = 0 ] || has_program sudo >/dev/null ||
    fail "neap needs some packages, and there is no sudo here. As root, run:" \
        "  apt-get update && apt-get install$missing"

echo "Installing with apt:$missing"
# An unrelated source that is out of reach must not stop the installation.
as_root apt-get update -qq || true
# Debian would create a PostgreSQL cluster and start it.
case "$missing " in *" postgresql "*)
    setting=/etc/postgresql-common/createcluster.d/neap.conf
    echo 'create_main_cluster = false' | as_root install -D -m 644 /dev/stdin "$setting"
    trap 'as_root rm "$setting"' EXIT
    ;;
esac
# shellcheck disable=SC2086 # one word for each package
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
