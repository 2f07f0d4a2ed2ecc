#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check.sh ITRACE MODULE_FOLDER COLLECTION [PROGRAM...]: what "make check-machine" runs as root.
# Tests itrace in the running kernel, and prints a summary that names neither the host nor a user.
# COLLECTION is that of "make install-selftests"; without one, only doctor runs.
itrace=$1 module=$2 collection=$3
shift 3
programs=("$@")
export PATH=$PATH:/usr/sbin:/sbin LC_ALL=C
logs=build/machine
summary=$logs/summary.txt
trouble='WARNING:|BUG:|kernel BUG|Oops|UBSAN:|INFO: (task|rcu)|general protection.*\[#'
failures=0

# Each line reaches the disk at once, so that after a crash the last one says what was running.
say() {
	tee -a "$summary"
	sync "$summary"
}

# fact NAME COMMAND...
fact() {
	printf '%-11s %s\n' "$1" "$("${@:2}" 2> /dev/null | paste -sd ' ')" | say
}

cpu_field() {
	sed -nE "/^$/q; s/^($1)\s*: //p" /proc/cpuinfo
}

cpu_features() {
	cpu_field 'flags|Features' | grep -owE -e 'hypervisor|avx2|avx512f|amx_tile|apx|rtm|ospke' \
		-e 'la57|smap|umip|pti|ibt|user_shstk|fred|lass|invlpgb|sve|sme|mte|paca|bti|gcs'
}

# The others can hold addresses and passwords.
kernel_arguments() {
	tr ' ' '\n' < /proc/cmdline |
		grep -E '^(mitigations|pti|nopti|fred|ibt|preempt|lockdown|nohz_full|clearcpuid)\b'
}

describe_machine() {
	fact itrace modinfo -F version "$module/itrace.ko"
	fact commit git -c "safe.directory=$PWD" describe --always --dirty
	fact system sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release
	fact kernel uname -rvm
	fact arguments kernel_arguments
	fact tainted cat /proc/sys/kernel/tainted
	fact headers sed -n 's/.*ITRACE_HAS_\(.*\) 1/\1/p' "$module/probed.h"
	fact processor cpu_field 'model name|cpu|CPU implementer|CPU part'
	fact revision cpu_field 'cpu family|model|stepping|microcode|revision|CPU revision'
	fact cpus nproc
	fact features cpu_features
}

run_doctor() {
	local status

	{
		[ ! -d /sys/module/itrace ] || rmmod itrace
		mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
		[ ! -d /sys/module/itrace ] && insmod "$module/itrace.ko"
	} > $logs/doctor.log 2>&1
	status=$?
	# Without our module, the self-test would load one that is installed.
	if [ $status = 0 ]; then
		timeout 600 "$itrace" doctor --self-test && rmmod itrace
		status=$?
	else
		"$itrace" doctor
	fi >> $logs/doctor.log 2>&1
	sed "s|$PWD/||" $logs/doctor.log | say
	return $status
}

run_program() {
	local log=$logs/$1.log status planned results passed

	printf '%-32s' "$1" | say
	timeout --kill-after=10 1800 "$collection/$1" < /dev/null > "$log" 2>&1
	status=$?
	planned=$(sed -n 's/^1\.\.\([0-9]*\).*/\1/p' "$log" | head -n 1)
	results=$(grep -cE '^(not )?ok [0-9]' "$log")
	passed=$(grep '^ok [0-9]' "$log" | grep -vc '# SKIP')
	if [ $status = 0 ] && [ "$results" = "$planned" ] && ! grep -q '^not ok' "$log"; then
		echo "ok    $passed passed, $((results - passed)) skipped" | say
		return
	fi
	echo "FAIL  $passed of ${planned:-?} passed, status $status" | say
	grep -m 5 '^not ok' "$log" | cut -c -120 | sed 's/^/    /' | say
	return 1
}

check_kernel_log() {
	local mark="itrace check-machine ends"

	echo "$mark" > /dev/kmsg
	for _ in $(seq 100); do
		! grep -q "$mark" $logs/kernel.log || break
		sleep 0.1
	done
	if ! grep -q "$mark" $logs/kernel.log; then
		echo "kernel log: could not be read" | say
		return 1
	fi
	if grep -qE "$trouble" $logs/kernel.log; then
		grep -m 10 -E "$trouble|RIP:" $logs/kernel.log | sed 's/^/kernel log: /' | say
		return 1
	fi
	echo "kernel log: clean" | say
}

rm -rf $logs && mkdir -p $logs || exit
# As it grows, since tests may overflow or clear it
dmesg --follow-new > $logs/kernel.log &
trap 'kill $!' EXIT
describe_machine
echo | say
run_doctor || failures=1
echo | say
if [ $failures != 0 ]; then
	echo "The test programs were not run, because of the above." | say
elif [ -z "$collection" ]; then
	echo "The test programs were not run: building them needs Debian 12 or 13." | say
else
	[ $# != 0 ] || mapfile -t programs < <(sed -n 's/^itrace://p' "$collection/../kselftest-list.txt")
	for program in "${programs[@]}"; do
		run_program "$program" || failures=$((failures + 1))
	done
fi
check_kernel_log || failures=$((failures + 1))
echo "failures: $failures" | say
chown -R --reference=. $logs
echo "Paste $summary into your report. Each program's output is beside it." >&2
[ $failures = 0 ]
