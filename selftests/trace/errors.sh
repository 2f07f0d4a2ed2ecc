#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What goes wrong is said clearly, and costs no more than it must.
# selftest: on=6.12
. selftests/lib/tap.sh

numbered=$ITRACE_WORKLOADS/numbered-static

# refuses REGEX COMMAND...: the command fails without crashing, and gives that reason.
refuses() {
	local status=0

	"${@:2}" > out 2> errors || status=$?
	((status > 0 && status < 128)) || fail "'${*:2}' exited with $status"
	matches errors "$1"
	[ ! -s out ]
}

refuses_to_record() {
	echo earlier > itrace.data
	refuses "$@"
	equal "$(cat itrace.data)" earlier
	[ ! -e ran ]
}

test_no_module() {
	rmmod itrace
	trap 'insmod "$ITRACE_MODULE"' EXIT
	refuses_to_record 'module is not loaded' \
		env MODPROBE_OPTIONS="--dirname=$PWD" itrace record -- touch ran
}

test_no_root() {
	chmod 777 .
	# The checkout may be closed to other users.
	cp "$(command -v itrace)" .
	refuses_to_record 'root|CAP_SYS_ADMIN' \
		setpriv --reuid=nobody --regid=nogroup --clear-groups ./itrace record -- touch ran
}

test_no_debugfs() {
	refuses_to_record 'debugfs is not mounted' \
		unshare --mount sh -c 'umount -l /sys/kernel/debug && exec itrace record -- touch ran'
}

test_dead_pid() {
	true &
	wait $!
	refuses_to_record "[Nn]o (such )?process.*$!|$!.*[Nn]o such process" itrace record -p $!
}

test_kernel_thread() {
	refuses_to_record 'kernel thread' itrace record -p 2
}

test_no_such_command() {
	refuses 'no-such-command.*(No such file|not found)' itrace record -- no-such-command
}

test_foreign_file() {
	for command in dump info report 'convert -f jsonl'; do
		# shellcheck disable=SC2086 # a command and its options
		refuses '/bin/gzip.*not an? (itrace|trace)' itrace $command /bin/gzip
	done
}

test_missing_file() {
	refuses 'itrace.data.*No such file' itrace dump
}

instructions() {
	{ itrace convert -f jsonl "$1" 2> errors || true; } | grep '"type":"insn"'
}

# The size of a chunk is the third 32-bit word of its header.
chunk_size() {
	od -An -tu4 -j $(($2 + 8)) -N 4 "$1"
}

test_truncated_stream_yields_its_whole_chunks() {
	local end=0

	mkfifo gate
	taskset -c 0 sh -c "read line < gate; exec $numbered 12000" &
	eventually grep -qx sh /proc/$!/comm
	echo "exec:$!" > /sys/kernel/itrace/enable
	echo > gate
	cat /sys/kernel/debug/itrace/cpu0 > whole
	while ((end < 30000)); do
		end=$((end + $(chunk_size whole $end)))
	done
	head -c $end whole > chunks
	head -c $((end + $(chunk_size whole $end) - 1)) whole > short

	instructions chunks > wanted
	instructions short | cmp - wanted
	matches errors 'truncated|cut short'
	equal "$({ itrace info --json short || true; } | jq -c '[.complete, .instructions]')" \
		"[false,$(wc -l < wanted)]"
}

test_truncated_recording_yields_its_beginning() {
	local kept all

	itrace record -o whole -- "$numbered" 400000
	head -c $(($(stat -c %s whole) * 3 / 4)) whole > short
	all=$(itrace info --json whole | jq .instructions)
	itrace info --json short > summary 2> errors || true
	matches errors 'truncated|cut short'
	equal "$(jq .complete summary)" false
	kept=$(jq .instructions summary)
	((kept > all / 4 && kept < all)) || fail "$kept of $all instructions are left"
}

run_tests "$@"
