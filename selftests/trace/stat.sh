#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# itrace stat, and perf's own tools on a process that is being counted.
# selftest: x86 on=6.12 long=perf_works_on_a_counted_process,trap,events_of_more_children_than_descriptors
. selftests/lib/tap.sh

tree=$ITRACE_WORKLOADS/tree
family=$ITRACE_WORKLOADS/family-static
exact='[.instructions, .branches, .loads, .stores, .syscalls]'

counts() {
	jq -c "$1" counts
}

counts_tree() {
	itrace stat --json -o counts "$@" -- "$tree"
	equal "$(counts "[.threads[] | $exact]")" \
		'[[215,39,40,40,3],[423,80,80,80,4],[607,120,120,120,1],[807,160,160,160,1]]'
	equal "$(counts '[.threads[].total.instructions]')" '[2052,1837,607,807]'
	equal "$(counts "$exact + [.complete, .lost]")" '[2052,399,400,400,9,true,0]'
	equal "$(counts '[.threads[1:][].parent_tid]')" "$(counts '[.threads[0, 1, 1].tid]')"
	equal "$(counts '.threads[2] | [.pid, .name]')" "$(counts '[.threads[1].pid, "tree"]')"
}

test_tree_fast() {
	counts_tree
	[ ! -e itrace.data ]
}

test_tree_trap() { counts_tree --engine trap; }

test_sampling_changes_no_count() {
	counts_tree --sample 100
	equal "$(itrace report --json | jq -c 'map([.sym, .instructions])')" \
		'[["grandchild",8],["thread",6],["child",4],["_start",2]]'
	# A thread's 100th instruction is the third of a round; a child starts with two more.
	equal "$(itrace dump | grep -c ' add ')" 2
}

test_equals_info_and_repeats() {
	local program=("$ITRACE_WORKLOADS/libc_mix" 4) run

	setarch -R itrace record -- "${program[@]}" > out
	for run in first second; do
		setarch -R itrace stat --json -o counts -- "${program[@]}" > $run
		equal "$(counts "$exact")" "$(itrace info --json | jq -c "$exact")"
	done
}

test_window_and_kernel() {
	itrace stat --json -o counts --function tick -- "$family" child
	equal "$(counts '[.threads[].instructions]')" '[15,200]'
	itrace stat --json -o counts --syscalls wait4 -- "$tree"
	equal "$(counts '[.threads[].kernel_instructions > 100]')" '[true,true,false,false]'
}

test_text_and_exit_status() {
	exits 42 itrace stat -- "$family" exit > out 2> errors
	[ ! -s out ]
	matches errors '^instructions +[1-9][0-9]+$'
	itrace stat -o - -- "$tree" > out
	matches out '^ +[0-9]+ +[0-9]+ +- +215 +39 +40 +40 +3 .* tree$'
	matches out '^ +with children +1837 +360 '
}

test_mistakes() {
	echo earlier > counts
	exits 127 itrace stat -o counts -- ./missing 2> errors
	equal "$(< counts)" earlier
	exits 1 itrace stat -o no/such/file -- touch ran 2> errors
	matches errors no/such/file
	exits 2 itrace stat -e page-faults,cykles -- touch ran 2> errors
	matches errors cykles
	exits 2 itrace stat -e page-faults --kernel -- touch ran 2> errors
	exits 1 itrace stat -e page-faults -p 999999 2> errors
	matches errors 'no such process'
	[ ! -e ran ]
}

test_events_for_each_child() {
	itrace stat --json -o counts -e 'Page-Faults:u, task-clock' -- "$tree"
	# Each also faults on its code, and on a stack that it shared.
	equal "$(counts '[.threads[]["Page-Faults:u"] / 10 | floor]')" '[4,8,12,16]'
	equal "$(counts '[.threads[1:][].parent_tid]')" "$(counts '[.threads[0, 1, 1].tid]')"
	equal "$(counts '.threads[1].total["task-clock"]')" \
		"$(counts '[.threads[1:][]["task-clock"]] | add')"
	equal "$(counts '[.threads[].name] | unique')" '["tree"]'
	perf stat -x , -e page-faults:u -o judged "$tree"
	# A child may fault on its first instruction, before it is counted.
	[[ $(($(tail -1 judged | cut -d , -f 1) - $(counts '.["Page-Faults:u"]'))) = [0-3] ]]
}

test_events_of_more_children_than_descriptors() {
	# shellcheck disable=SC2016 # for the inner shell
	(ulimit -n 100 && itrace stat --json -o counts -e page-faults,task-clock -- \
		busybox sh -c 'for i in $(seq 60); do (:); done')
	equal "$(counts '[.threads[] | select(.["page-faults"] > 0)] | length')" 62
}

test_event_that_the_machine_lacks() {
	itrace stat --json -o counts -e cycles,page-faults -- "$tree" 2> errors
	if [ -e /sys/bus/event_source/devices/cpu ] && [ "$(counts .cycles)" != null ]; then
		[ "$(counts .cycles)" -gt 2052 ]
	else
		equal "$(counts .cycles)" null
		matches errors 'cannot count cycles'
	fi
	[ "$(counts '.["page-faults"]')" -ge 400 ]
}

start_computing() {
	mkfifo input
	"$ITRACE_WORKLOADS/churn-static" compute < input > began &
	pid=$!
	exec 3> input
	eventually test -s began
}

test_running_process() {
	start_computing
	itrace stat --json -p "$pid" -d 0.3 > counts
	equal "$(counts '[.threads[].tid, .instructions > 1000]')" "[$pid,true]"
	itrace stat --json -e task-clock -p "$pid" -d 0.3 > counts
	equal "$(counts '[.threads[] | .tid, .name, .["task-clock"] > 0]')" "[$pid,\"churn-static\",true]"
	exec 3>&-
	wait "$pid"
}

test_perf_works_on_a_counted_process() {
	start_computing
	echo count > /sys/kernel/itrace/mode
	echo "$pid" > /sys/kernel/itrace/enable
	perf stat -x , -e task-clock -p "$pid" -o counted -- sleep 0.3
	matches counted '^[1-9][0-9.]*,msec,task-clock'
	perf record -q --no-bpf-event -N -B -e cpu-clock -F 200 -p "$pid" -o perf.data -- sleep 0.5
	perf script -F tid > sampled
	matches sampled "^ *$pid *\$"
	exec 3>&-
	wait "$pid"
	matches /sys/kernel/itrace/counters "^1 0 $pid $pid ended churn-static [1-9]"
}

run_tests "$@"
