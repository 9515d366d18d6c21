#!/bin/sh
# Prints the path of a program from conda-forge, installing it in the user's cache on first use.
# Usage: conda-tool.sh PACKAGE VERSION PROGRAM
set -eu

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/neap/$1-$2
program=$prefix/bin/$3

if [ ! -x "$program" ]; then
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "neap takes $1 $2 from conda-forge, which needs micromamba, mamba or conda." >&2
        echo "Put one on PATH and try again. micromamba is a single file: see \"Micromamba" >&2
        echo "Installation\" in the Mamba documentation." >&2
        exit 1
    fi
    echo "Installing $1 $2 from conda-forge in $prefix" >&2
    # With --quiet, micromamba would keep its errors to itself too.
    if ! log=$("$installer" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$1=$2" 2>&1); then
        echo "$log" >&2
        exit 1
    fi
fi
echo "$program"
