#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# itrace record, and reading what it wrote.
# selftest: on=6.12 long=trap
. selftests/lib/tap.sh

numbered=$ITRACE_WORKLOADS/numbered-static
family=$ITRACE_WORKLOADS/family-static
text=/usr/share/common-licenses/BSD

info() {
	itrace info --json | jq -c "$1"
}

whole() {
	equal "$(info '[.complete, .lost, .instructions > 0]')" '[true,0,true]'
}

groups_are_gone() {
	[ -z "$(ls /sys/kernel/itrace/groups)" ]
}

is_recording() {
	grep -qs '^[1-9]' /sys/kernel/itrace/groups/*/stats/syscalls
}

real_gzip() {
	itrace record --engine "$1" -- gzip -c $text > traced.gz 2> errors
	gzip -c $text | cmp - traced.gz
	exits 1 grep children errors
	whole
	itrace report --by sym --json > rows
	equal "$(jq 'map(.instructions) | add' rows)" "$(info .instructions)"
	matches rows __libc_start_main
}

test_gzip_fast() { real_gzip fast; }
test_gzip_trap() { real_gzip trap; }

test_dump_shows_symbols_disassembly_and_accesses() {
	# Only x86 stores to a global in one instruction, and returns by way of memory.
	local -A counts=([x86]='[9322,4661,4661]' [arm64]='[13983,0,4661]' [ppc64le]='[13983,0,4661]')

	itrace record -o 'my trace' -- "$numbered" 4661
	itrace dump 'my trace' | grep -A 1 store_number > stores
	matches stores 'store_number.*(mov|st[rd])'
	matches stores '0x0*1234\b'
	equal "$(itrace report --by sym --json 'my trace' |
		jq -c '.[] | select(.sym == "store_number") | [.instructions, .loads, .stores]')" \
		"${counts[$ITRACE_ARCH]}"
}

test_first_instruction_is_the_entry_point() {
	itrace record -- "$numbered" 1
	equal "$(itrace convert -f jsonl | jq -rs 'map(select(.type == "insn"))[0].ip')" \
		"$(readelf -h "$numbered" | awk '/Entry point/ { print $4 }')"
}

test_exit_status() {
	exits 42 itrace record -- "$family" exit
	whole
	exits 143 itrace record -- "$family" killed
	whole
	groups_are_gone
}

test_standard_streams_and_environment() {
	# shellcheck disable=SC2016 # for the traced shell
	echo in | WORD='a b' itrace record -- busybox sh -c 'read x; echo "$x $WORD"; echo e >&2' \
		> out 2> errors
	equal "$(cat out)" "in a b"
	matches errors '^e$'
}

test_options() {
	itrace record --mode branch -- "$family" exit || true
	itrace convert -f jsonl > events
	matches events '"type":"branch"'
	exits 1 grep -q '"type":"insn"' events

	itrace record --no-values --no-inherit -- "$family" child
	itrace convert -f jsonl > events
	matches events '"op":"w"'
	exits 1 grep -q '"value"' events
	equal "$(info '.threads | length')" 1
}

test_attach_for_a_duration() {
	"$numbered" 20 1000000 sleep &
	itrace record -p $! --duration 0.5
	whole
	equal "$(info '.threads[].pid')" $!
	kill -0 $!
}

test_attach_until_interrupted() {
	local target

	"$numbered" 20 1000000 sleep &
	target=$!
	env --default-signal=INT itrace record -p $target &
	eventually is_recording
	kill -INT $!
	wait $!
	whole
	kill -0 $target
	groups_are_gone
}

# shellcheck disable=SC2094 # the keyboard watches the screen
test_ctrl_c_and_progress_on_a_terminal() {
	{
		eventually grep -qs 'instructions' screen
		printf '\003'
	} | exits 130 env --default-signal=INT \
		script -qef -c "exec itrace record -- $numbered 20 1000000 sleep" /dev/null > screen
	matches screen $'\r[^\r]*[0-9][^\r]*instructions'
	whole
}

test_no_progress_without_a_terminal() {
	itrace record -- "$numbered" 20 60 sleep 2> errors
	exits 1 grep -q $'[\r\033]' errors
}

run_tests "$@"
