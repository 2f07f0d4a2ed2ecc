# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# run_program SECONDS COMMAND...: in the guest, run one test program on a freshly loaded module.

# See its source for the fault that it mends.
if [ "$ITRACE_EMULATOR $(uname -m)" = "qemu x86_64" ]; then
	insmod "${ITRACE_MODULE%/*}/../probe/stale_int3.ko"
fi

run_program() {
	local folder status

	folder=$(mktemp -d)
	chmod 1777 "$folder"
	TMPDIR=$folder timeout --kill-after=10 "$@" 2>&1
	status=$?
	rm -rf "$folder"
	mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
	[ ! -d /sys/module/itrace ] || rmmod itrace 2>&1 || status=1
	# A kernel that has been locked down takes no unsigned module.
	grep -qs 'none .*\[' /sys/kernel/security/lockdown || insmod "$ITRACE_MODULE" 2>&1 || status=1
	printf '\n@@ exit %d\n' $status
}

# at_once run_program ...: the same, with code compiled the first time that it runs.
at_once() {
	echo 1 > /sys/module/itrace/parameters/compile_at_once
	"$@"
}
