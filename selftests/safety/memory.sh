#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No process dies for the buffers' sake.
# selftest: x86 on=6.12 long
. selftests/lib/tap.sh

oom_kills() {
	awk '$1 == "oom_kill" { print $2 }' /proc/vmstat
}

test_buffers_that_do_not_fit_are_refused() {
	local before total available

	before=$(oom_kills)
	read -r total available < <(awk '/^Mem(Total|Available)/ { print $2 }' /proc/meminfo | xargs)
	mkdir hoard
	mount -t tmpfs -o size=100% hoard hoard
	trap 'umount hoard' EXIT
	fallocate -l $((available - total * 4 / 10))K hoard/file
	exits 1 itrace record --ring $((total * 45 / 100 / $(nproc)))K -- touch ran 2> errors
	matches errors 'not enough free memory'
	[ ! -e ran ]
	equal "$(oom_kills)" "$before"
	itrace record --ring 1M -- "$ITRACE_WORKLOADS/numbered-static" 1
}

test_buffers_do_not_count_against_a_memory_cgroup() {
	local cgroup

	echo +memory > /sys/fs/cgroup/cgroup.subtree_control
	cgroup=$(mktemp -d -p /sys/fs/cgroup)
	echo 32M > "$cgroup/memory.max"
	sh -c "echo \$\$ > $cgroup/cgroup.procs &&
		exec itrace record --ring 40M -- $ITRACE_WORKLOADS/numbered-static 1"
	matches "$cgroup/memory.events" '^oom 0$'
	rmdir "$cgroup"
}

run_tests "$@"
