#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recorder has the names of a program that is gone as soon as it has run.
# selftest: on=6.12
. selftests/lib/tap.sh

# record_and_wipe OPTION...
record_and_wipe() {
	cp "$ITRACE_WORKLOADS/libc_mix-static" program
	itrace record --mode branch "$@" -- sh -c './program 1; : > program'
	itrace report --by sym > names
	matches names ' main$'
}

test_overwritten() { record_and_wipe; }
test_overwritten_under_a_ring() { record_and_wipe --ring 16M; }

run_tests "$@"
