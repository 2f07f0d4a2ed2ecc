#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The guest's side of systemtap.py, which names staprun in $STAPRUN and the built script in $SCRIPT.
. selftests/lib/tap.sh

walk=$ITRACE_WORKLOADS/walk

addresses() {
	itrace convert -f jsonl "$@" | jq -r 'select(.type == "insn") | .ip'
}

label() {
	printf '0x%x' "0x$(nm "$walk" | sed -n "s/ . $1\$//p")"
}

# records_windows BUFFER_FOLDER [ARGUMENT]: the script's trace is the same cut from a whole one.
records_windows() {
	itrace record -o whole.itrace -- "$walk" || true
	addresses whole.itrace | sed -n "/^$(label after_getppid)$/,/^$(label after_getuid)$/p" |
		grep -vx "$(label after_getuid)" > wanted
	[ "$(grep -cx "$(label after_getppid)" wanted)" -gt 1 ]

	"$STAPRUN" -c "$walk; true" "$SCRIPT" "${@:2}"
	[ ! -d /sys/module/walk_stap ]
	cat "$1"/cpu* > raw.itrace
	addresses raw.itrace | diff wanted -
}

test_named_group() {
	echo demo > /sys/kernel/itrace/new_group
	records_windows /sys/kernel/debug/itrace/demo itrace_group=demo
}

test_default_group() {
	records_windows /sys/kernel/debug/itrace
}

test_unknown_group() {
	exits 1 "$STAPRUN" -c 'touch ran' "$SCRIPT" itrace_group=nowhere
	[ ! -e ran ]
	[ ! -d /sys/module/walk_stap ]
}

run_tests "$@"
