#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The itrace command on a kernel trace. vm/qemu_log.py reads one after its guest has gone.
# selftest: on=6.1,6.12
. selftests/lib/tap.sh

test_dump_and_report_name_calls() {
	itrace record --syscalls write,0 -- "$ITRACE_WORKLOADS/calls-static" pipe
	itrace dump > text
	matches text 'write\(0x4, 0x[0-9a-f]+, 0x1064'
	matches text 'read = 4196  w4196 0x'
	matches text ' (anon_)?pipe_write\+0x'
	matches text ' (anon_)?pipe_read\+0x'
	matches text 'passed.*entry'

	itrace info --json > totals
	itrace report --by syscall --json > rows
	equal "$(jq -c 'map(select(.kernel_instructions > 0) | [.syscall, .calls]) | sort' rows)" \
		'[["read",1],["write",1]]'
	equal "$(jq 'map(.kernel_instructions) | add' rows)" "$(jq .kernel_instructions totals)"
}

test_unknown_call_is_named() {
	if itrace record --syscalls read,wirte -- busybox touch ran 2> error; then
		fail "a misspelt call was accepted"
	fi
	matches error wirte
	[ ! -e ran ]
}

run_tests "$@"
