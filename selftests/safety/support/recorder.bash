# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the tests that run "itrace record" beside live targets. Source tap.sh first.

sysfs=/sys/kernel/itrace

is_traced() {
	grep -qsx "$1" $sysfs/enable $sysfs/groups/*/enable
}

is_free() {
	! is_traced "$1"
}

has_waited() {
	grep -qs '^[1-9]' $sysfs/stats/waits $sysfs/groups/*/stats/waits
}

is_gone() {
	[ ! -e "/proc/$1" ]
}

is_whole() {
	equal "$(itrace info --json "$@" | jq -c '[.complete, .lost]')" '[true,0]'
}

# Sets $target, which computes until end_target.
start_target() {
	mkfifo input
	"$ITRACE_WORKLOADS/churn-static" compute < input > began &
	target=$!
	exec 3> input
	eventually test -s began
}

# It cannot end while it is made to wait, and fails if a result was wrong.
end_target() {
	exec 3>&-
	eventually is_gone "$target"
	wait "$target"
}

# Sets $server, which shows the folder "served" at "mount", and keeps it busy.
start_fuse_server() {
	[ -e /dev/fuse ] || modprobe --dirname "$ITRACE_KERNEL_ROOT" fuse
	mkdir served mount
	bindfs -f served mount &
	# shellcheck disable=SC2034 # for the caller
	server=$!
	trap 'jobs -p | xargs -r kill -KILL || true; echo all > $sysfs/disable; umount -l mount' EXIT
	eventually grep -q " $PWD/mount " /proc/mounts
	while :; do
		echo text > mount/file
	done &
}
