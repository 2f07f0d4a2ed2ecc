#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "itrace record" on a live system: its death, its privileges, and files that move or lie.
# shellcheck source=selftests/lib/tap.sh
# selftest: x86 on=6.1,6.12 long=container_attached_from_outside,raw_trace_never_gets_wrong_symbols
. selftests/lib/tap.sh
. selftests/safety/support/recorder.bash

hazards=$ITRACE_WORKLOADS/hazards-static

no_groups() {
	[ -z "$(ls /sys/kernel/itrace/groups)" ]
}

has_counted() {
	grep -Eqs '^[0-9]{5}' /sys/kernel/itrace/groups/*/stats/instructions
}

test_sigkill_frees_a_waiting_target() {
	start_target
	itrace record -p "$target" 3>&- &
	eventually is_traced "$target"
	kill -STOP $!
	eventually has_waited
	kill -KILL $!
	exits 137 wait $!
	eventually no_groups
	end_target
}

test_full_disk_frees_the_target() {
	mkdir small
	start_target
	unshare -m sh -c "mount -t tmpfs -o size=4k small small &&
		! itrace record -o small/trace -p $target 2> errors" 3>&-
	matches errors 'No space left'
	no_groups
	end_target
}

test_trace_file_is_private() {
	umask 0
	itrace record -o new -- "$hazards" lea
	equal "$(stat -c %a new)" 600
}

test_user_runs_unprivileged() {
	itrace record --user nobody -- busybox cat /proc/self/status > ids
	matches ids '^Uid:(.65534){4}$'
	matches ids '^Gid:(.65534){4}$'
	matches ids '^Groups:.(65534)? ?$'
	matches ids '^CapEff:.0+$'
	equal "$(stat -c %u:%a itrace.data)" 0:600
	itrace info --json | jq -e '.instructions > 1000 and .lost == 0'
}

# sees_symbol FILE... : the hazard "lea" ran, and the trace names it.
sees_symbol() {
	itrace convert -f jsonl "$@" > events
	matches events '"sym":"lea"'
}

# Outside the container, its path leads to another program.
test_container_gets_its_symbols() {
	mkdir -p root/bin
	cp "$hazards" root/bin/busybox
	itrace record --engine fast -- busybox unshare -mpf busybox sh -c \
		'busybox mount --bind root root && cd root && busybox pivot_root . . &&
		 exec /bin/busybox lea'
	sees_symbol
}

# A flight recording is read only when its processes have gone.
test_short_lived_container_gets_its_symbols() {
	mkdir -p root/bin
	cp "$hazards" root/bin/busybox
	itrace record --ring 4M --mode branch -- busybox unshare -m busybox sh -c \
		'busybox mount --bind root root && cd root && busybox pivot_root . . &&
		 exec /bin/busybox lea'
	itrace report --json > rows
	matches rows '"sym": *"lea"'
}

test_container_attached_from_outside() {
	mkdir -p root/bin
	cp "$ITRACE_WORKLOADS/churn-static" root/bin/busybox
	mkfifo input
	unshare -m sh -c 'mount --bind root root && cd root && pivot_root . . &&
		exec /bin/busybox compute' < input > began &
	target=$!
	exec 3> input
	eventually test -s began
	itrace record -p "$target" 3>&- &
	eventually has_counted
	end_target
	wait $!
	itrace convert -f jsonl > events
	matches events '"sym":"compute"'
}

test_recording_outlives_the_binary() {
	cp "$hazards" program
	itrace record -- ./program lea
	cp "$ITRACE_WORKLOADS/churn-static" program
	sees_symbol
	rm program
	sees_symbol
}

# Raw buffers hold no symbols, so here the reader must notice the change.
test_raw_trace_never_gets_wrong_symbols() {
	cp "$hazards" program
	sh -c 'echo exec:$$ > /sys/kernel/itrace/enable; exec ./program lea'
	cat /sys/kernel/debug/itrace/cpu* > raw
	sees_symbol raw
	for change in "cp $ITRACE_WORKLOADS/churn-static program" "rm program"; do
		$change
		itrace convert -f jsonl raw > events 2> warnings
		matches warnings program
		equal "$(jq -r 'select(.type == "insn") | .sym // empty' events | sort -u)" ''
	done
}

test_awkward_names_stay_text() {
	local name=$'a "b";\n\033[31m\xff'

	cp "$hazards" "$name"
	itrace record -- "./$name" lea
	sees_symbol
	iconv -f UTF-8 -t UTF-8 events | jq -r 'select(.sym == "lea") | .object' > objects
	matches objects 'a "b";$'
	itrace dump > text
	exits 1 grep -q $'\033' text
}

run_tests "$@"
