#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# probes.sh HEADER COMPILER ARGUMENT...: write the answers to the questions of probes.c to HEADER.
set -eu
header=$1
shift
export LC_ALL=C
rm -f "$header"

said=$("$@" -DASKING 2>&1 | sed -n 's/.*error: .*@\([a-z]* [^@"]*\)@.*/\1/p')

list() {
	echo "$said" | sed -n "s/^$1 //p"
}

lacking=$(list wants | grep -vxF "$(list finds)" | paste -sd , | sed 's/,/, /g')
if [ -n "$lacking" ]; then
	echo "itrace: this kernel is too old: it lacks $lacking (Linux 6.1 has all it needs)" >&2
	exit 1
fi

answers=$(for name in $(list asks); do
	echo "-DITRACE_HAS_$name=$(list has | grep -cx "$name" || true)"
done)

# shellcheck disable=SC2086 # one argument an answer
if ! "$@" $answers >&2; then
	echo "itrace: the kernel's headers do not compile, or have a form that is new to us" >&2
	exit 1
fi
echo "$answers" | sed 's/-D\(.*\)=/#define \1 /' > "$header"
