#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# --function opens a window for each inlined call, as the program itself counts them.
# selftest: on=6.12
. selftests/lib/tap.sh

inlined=$ITRACE_WORKLOADS/inlined-static

windows() {
	itrace info --json | jq .windows
}

# has_a_window_for_each_call NAME [OPTION...]
has_a_window_for_each_call() {
	itrace record --function "$@" -- "$inlined" > output 2> errors
	equal "$(cat output)" "$("$inlined")"
	equal "$1 $(windows)" "$(grep "^$1 " output)"
	exits 1 grep warning errors
}

# On x86 the host's tests go through all the shapes, with more compilers.
test_shapes() {
	local name shapes='pointed_to twice last realigned recursing'

	[ "$ITRACE_ARCH" = x86 ] || shapes=$("$inlined" | cut -d ' ' -f 1)
	for name in $shapes; do
		has_a_window_for_each_call "$name"
	done
}

test_trap_engine() { has_a_window_for_each_call branchy --engine trap; }

test_window_holds_the_callees_and_ends_with_the_copy() {
	itrace record --function calling --nth 2 -- "$inlined" > output
	equal "$(windows)" 1
	itrace convert -f jsonl | jq -r 'select(.type == "insn").sym' | cut -d . -f 1 > functions
	equal "$(uniq functions | head -n 4 | xargs)" "in_a_row mix in_a_row mix"
	exits 1 grep -x main functions
}

test_copy_that_never_runs_is_reported() {
	itrace record --function plain -- "$inlined" trap > output 2> errors || true
	matches errors 'plain never fired'
}

run_tests "$@"
