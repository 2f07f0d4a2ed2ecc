#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recorder's own I/O blocks: on a target, on a slow reader, or on its terminal.
# selftest: x86 on=6.12 long
. selftests/lib/tap.sh
. selftests/safety/support/recorder.bash

test_target_serves_the_output() {
	start_fuse_server
	exits 1 itrace record -o mount/trace -p "$server" --buffer-size 64K 2> errors
	matches errors 'tracing has stopped.*serves or reads the output'
	is_whole mount/trace
}

# Neither the output's file system nor its server is a target.
test_target_serves_the_server_of_the_output() {
	start_fuse_server
	mkdir upper
	bindfs -f mount upper &
	eventually grep -q " $PWD/upper " /proc/mounts
	exits 1 itrace record -o upper/trace -p "$server" --buffer-size 64K 2> errors
	umount upper
	matches errors 'tracing has stopped'
	is_whole served/trace
}

test_target_reads_the_output() {
	local reader

	start_target
	mkfifo pipe
	gzip < pipe > trace.gz 3>&- &
	reader=$!
	exits 1 taskset -c 0 itrace record -o pipe -p "$target,$reader" --buffer-size 64K 2> errors 3>&-
	matches errors 'tracing has stopped'
	wait $reader
	gunzip trace.gz
	is_whole trace
	end_target
}

test_slow_reader_loses_nothing() {
	itrace record -o >(sleep 8; cat > trace; touch copied) --buffer-size 64K -- \
		"$ITRACE_WORKLOADS/numbered-static" 400000
	eventually test -e copied
	equal "$(itrace report --by sym --json trace | jq '.[] | select(.sym == "store_number").stores')" \
		400000
}

# After the pause, the command needs the recorder to let its child out of a chroot's exec.
# shellcheck disable=SC2094 # the keyboard watches the screen
test_paused_terminal_holds_up_nothing() {
	mkdir root
	cp "$ITRACE_WORKLOADS/numbered-static" root/program
	mkfifo gate
	{
		eventually grep -qs instructions screen
		printf '\023'
		sleep 1
		echo > gate
		(eventually test -e ended) && touch in_time
		printf '\021'
	} | script -qef /dev/null -c "exec itrace record -- \
		busybox sh -c 'read x < gate; busybox chroot root /program 1; : > ended'" > screen
	[ -e in_time ]
	matches screen 'recorded [0-9]+ instructions'
	is_whole
}

test_stopped_recorder_does_not_hold_its_target_for_ever() {
	start_target
	itrace record -p "$target" --buffer-size 64K 3>&- &
	eventually is_traced "$target"
	kill -STOP $!
	eventually has_waited
	end_target
	kill -CONT $!
	wait $!
	equal "$(itrace info --json | jq -c '[.complete, .lost > 0]')" '[false,true]'
}

run_tests "$@"
