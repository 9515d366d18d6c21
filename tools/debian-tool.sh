#!/bin/sh
# Prints the path of a program, unpacking its Debian package in the user's cache if it is not on PATH.
# This is for packages whose installation would start a service.
# Usage: debian-tool.sh PACKAGE PROGRAM
set -eu

command -v "$2" && exit 0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/neap
program=$cache/$2

# Package lists of its own need no root, and the system's may be missing or old.
apt_get() {
    apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root "$@" >&2
}

if [ ! -x "$program" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "neap needs $2, from the package $1. Put it on PATH and try again." >&2
        exit 1
    fi
    echo "Unpacking $2 from the package $1 in $cache" >&2
    mkdir -p "$cache"
    scratch=$(mktemp -d "$cache/unpacking.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    mkdir -p lists/partial
    apt_get update || true
    apt_get download "$1"
    dpkg-deb --fsys-tarfile ./*.deb | tar -x "./usr/bin/$2"
    mv "usr/bin/$2" "$program"
fi
echo "$program"
