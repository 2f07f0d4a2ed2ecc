#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Process 1 of the guest: load the module, run the command, unload, report and power off.
# What this script prints goes to the kernel's console, where the host looks for trouble.

run=$ITRACE_RUN
unset ITRACE_RUN
cd "$ITRACE_ROOT" || exit

# Pipes, so that the command may reopen /dev/stdout as it could anywhere else.
run_command() {
	mkfifo -m 666 /run/stdout /run/stderr
	cat /run/stdout > "$run/stdout" &
	cat /run/stderr > "$run/stderr" &
	/usr/bin/setsid --wait /bin/bash -c "$(cat "$run/command")" \
		< /dev/null > /run/stdout 2> /run/stderr
}

run_shell() {
	local terminal=/dev/hvc0

	# Where the kernel's console is the first of its kind, ours is the second.
	! grep -q console=hvc0 /proc/cmdline || terminal=/dev/hvc1
	if [ "$ITRACE_ROOT_KIND" = disk ]; then
		terminal=/dev/ttyS1
		stty -F $terminal sane
	fi
	stty -F $terminal rows "$LINES" cols "$COLUMNS"
	unset LINES COLUMNS
	PS1='guest:\w\$ ' HISTFILE='' /usr/bin/setsid --wait --ctty /bin/bash --norc -i \
		<> $terminal >&0 2>&0
}

# Whatever the command left running could hold the pipes or the module.
# killall5 spares this session, and so the two relays, which end when their pipes do.
end_processes() {
	/sbin/killall5 -9
	wait
}

unload_module() {
	for _ in $(seq 50); do
		[ -d /sys/module/itrace ] || return 0
		rmmod itrace 2> /dev/null || sleep 0.1
	done
	echo "guest failure: the module cannot be unloaded"
}

# kmemleak reports only objects that are 5 seconds old and unchanged since the scan before.
scan_for_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[ -e $kmemleak ] || return 0
	# Lockdown closes the file.
	! grep -qs 'none .*\[' /sys/kernel/security/lockdown || return 0
	sleep 5
	echo scan > $kmemleak && echo scan > $kmemleak || echo "guest failure: kmemleak is off"
	cat $kmemleak
}

[ ! -d "$run/files" ] || cp -a "$run/files/." .
ip link set lo up
if [ -z "$ITRACE_MODULE" ] || insmod "$ITRACE_MODULE"; then
	if [ -e "$run/command" ]; then
		run_command
	else
		run_shell
	fi
	status=$?
	end_processes
	unload_module
	scan_for_leaks
	echo "$status" > "$run/status"
else
	echo "guest failure: the module cannot be loaded"
fi
# Setting a terminal's modes waits until its output has drained.
/bin/stty onlcr
poweroff -f
