#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tracing from the shell, with the very lines that the manual gives.
# shellcheck disable=SC2086,SC2231 # those lines are unquoted
# selftest: on=6.12 long=trap
. selftests/lib/tap.sh

start_target() {
	echo "$1" > /sys/kernel/itrace/engine
	"$ITRACE_WORKLOADS/numbered-static" 20 1000000 sleep &
	pid=$!
	eventually grep -q nanosleep /proc/$pid/wchan
}

# The target's numbers are in the trace, with none missing between the first and the last.
check_numbers() {
	itrace convert -f jsonl "$@" > events
	jq -r 'select(.sym == "store_number") | .mem[]? | select(.op == "w") | .value' events |
		xargs printf '%d\n' > numbers
	[ "$(wc -l < numbers)" -ge 20 ]
	seq "$(head -n 1 numbers)" "$(tail -n 1 numbers)" | cmp - numbers
	equal "$(itrace info --json "$@" | jq -c '[.complete, .lost, .threads[].pid]')" \
		"[true,0,$pid]"
}

recipe() {
	umask 077; cd "$(mktemp -d)" || return
	echo wait > /sys/kernel/itrace/on_full
	echo $pid > /sys/kernel/itrace/enable
	(sleep 1; echo $pid > /sys/kernel/itrace/disable) &
	(for f in /sys/kernel/debug/itrace/cpu*; do cat $f > ${f##*/}.itrace & done; wait)
	echo drop > /sys/kernel/itrace/on_full
}

# So small that a second of the target fills them many times over.
shrink_buffers() {
	usual_kb=$(< /sys/kernel/itrace/buffer_size_kb)
	echo 64 > /sys/kernel/itrace/buffer_size_kb
}

restore_buffers() {
	echo $usual_kb > /sys/kernel/itrace/buffer_size_kb
}

readme() {
	start_target "$1"
	recipe

	itrace dump cpu*.itrace > text
	matches text 'store_number.*(mov|st[rd])'
	check_numbers cpu*.itrace
	equal "$(stat -c %a . cpu0.itrace | xargs)" "700 600"
	kill -0 $pid
}

start_busy_target() {
	echo fast > /sys/kernel/itrace/engine
	sha256sum /dev/zero &
	pid=$!
	eventually grep -q sha256sum /proc/$pid/comm
}

test_recipe_keeps_more_than_the_buffers_hold() {
	start_busy_target
	shrink_buffers
	recipe
	restore_buffers

	[ "$(cat cpu*.itrace | wc -c)" -gt 65536 ]
	equal "$(itrace info --json cpu*.itrace | jq -c '[.complete, .lost, .lost_ns]')" '[true,0,0]'
}

test_loss_without_a_reader_is_measured() {
	local lost

	start_busy_target
	shrink_buffers
	lost=$(< /sys/kernel/itrace/stats/lost)
	echo $pid > /sys/kernel/itrace/enable
	eventually grep -qvx "$lost" /sys/kernel/itrace/stats/lost
	taskset -pc "$(cut -d ' ' -f 39 /proc/$pid/stat)" $pid
	sleep 0.5
	echo $pid > /sys/kernel/itrace/disable
	cat /sys/kernel/debug/itrace/cpu* > raw.itrace
	restore_buffers

	equal "$(itrace info --json raw.itrace | jq -c '[.complete, .lost_ns > 2e8, .gaps[0].reason]')" \
		'[false,true,"full"]'
}

reader_for_each_cpu() {
	start_target "$1"
	echo $pid > /sys/kernel/itrace/enable

	for f in /sys/kernel/debug/itrace/cpu*; do cat $f > ${f##*/}.itrace & done

	for cpu in 0 1; do
		taskset -pc $cpu $pid
		eventually test -s cpu$cpu.itrace
	done
	sleep 0.3
	kill $pid
	wait
	check_numbers cpu0.itrace cpu1.itrace
	itrace convert -f jsonl cpu1.itrace cpu0.itrace | cmp - events
	cat cpu1.itrace cpu0.itrace | itrace convert -f jsonl - | cmp - events
}

test_readme_fast() { readme fast; }
test_readme_trap() { readme trap; }
test_reader_for_each_cpu_fast() { reader_for_each_cpu fast; }
test_reader_for_each_cpu_trap() { reader_for_each_cpu trap; }

run_tests "$@"
