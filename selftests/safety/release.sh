#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Whatever becomes of the recorder, its targets are let go when they should be.
# selftest: x86 on=6.1,6.12
. selftests/lib/tap.sh
. selftests/safety/support/recorder.bash

has_recorded() {
	grep -qs '^[1-9][0-9]\{3\}' $sysfs/groups/*/stats/instructions
}

test_duration_frees_the_target_of_a_stopped_recorder() {
	start_target
	itrace record -p "$target" --duration 6 --buffer-size 64K 3>&- &
	# Any earlier, the target could spend the time waiting for its symbols to be read.
	eventually has_recorded
	kill -STOP $!
	eventually has_waited
	end_target
	kill -CONT $!
	wait $!
	is_whole
}

test_duration_frees_a_held_thread_each_time() {
	local group=$sysfs/groups/held

	echo held > $sysfs/new_group
	trap 'echo held > $sysfs/delete_group' EXIT
	echo 1 > $group/hold_new
	echo 200 > $group/duration_ms
	for _ in 1 2; do
		sh -c "echo exec:\$\$ > $group/enable; exec true" &
		eventually is_gone $!
		wait $!
	done
	# A held thread gets no further than its first instructions.
	(($(< $group/stats/instructions) < 10))
}

test_top_level_disable_ends_every_recording() {
	local cgroup recorders=() recorder

	cgroup=$(mktemp -d -p /sys/fs/cgroup)
	sleep 100 &
	itrace record -o process -p $! &
	recorders+=($!)
	itrace record -o ring --ring 64K --cgroup "$cgroup" &
	recorders+=($!)
	eventually test -e process -a -e ring
	echo all > $sysfs/disable
	for recorder in "${recorders[@]}"; do
		eventually is_gone "$recorder"
		wait "$recorder"
	done
	is_whole process
	rmdir "$cgroup"
}

test_a_named_groups_disable_spares_the_others() {
	sleep 100 &
	echo $! > $sysfs/enable
	echo other > $sysfs/new_group
	echo all > $sysfs/groups/other/disable
	echo other > $sysfs/delete_group
	is_traced $!
}

has_blocked_on_fuse() {
	grep -qs request_wait_answer "/proc/$1"/task/*/wchan && has_waited
}

test_sigkill_ends_a_recorder_that_waits_for_its_target() {
	start_fuse_server
	itrace record -o mount/trace -p "$server" --buffer-size 64K &
	eventually has_blocked_on_fuse $!
	kill -KILL $!
	eventually is_gone $!
	is_free "$server"
	ls mount
}

test_attached_recording_ends_with_the_command() {
	sleep 100 &
	exits 3 timeout 60 itrace record -p $! -- busybox sh -c 'exit 3'
	is_whole
	kill -0 $!
}

test_attached_recording_ends_with_its_window() {
	local idle

	sleep 100 &
	idle=$!
	start_target
	timeout 60 itrace record -p "$target,$idle" --function compute --nth 2 3>&-
	is_whole
	equal "$(itrace convert -f jsonl | grep -c '"type":"window"')" 2
	end_target
}

run_tests "$@"
