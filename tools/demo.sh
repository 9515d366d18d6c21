#!/bin/sh
# Runs an example as a user would, showing its script and what it wrote.
# Usage: demo.sh BINARY EXAMPLE_DIR
set -eu

neap=$(realpath "$1")
cd "$2"
script=$(basename "$2").lua

printf '\n$ cd %s\n' "$2"
for each in *.lua; do
    printf '\n$ cat %s\n' "$each"
    cat "$each"
done
if [ -e run.sh ]; then
    printf '\n$ ./run.sh\n'
    NEAP=$neap ./run.sh
else
    printf '\n$ ../../%s run %s\n' "$1" "$script"
    "$neap" run "$script"
fi
find out -type f | sort | while read -r output; do
    printf '\n$ cat %s\n' "$output"
    cat "$output"
done
