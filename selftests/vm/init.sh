#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The initramfs's /init: put the host's root together and hand over to session.sh.
set -e
/bin/busybox --install -s /bin
# shellcheck source=/dev/null
. /settings

mkdir -p /dev /host /scratch /whole
for module in /modules/*; do
	[ ! -e "$module" ] || insmod "$module"
done

options=trans=virtio,version=9p2000.L,msize=512000
case $ITRACE_ROOT_KIND in
9p) mount -t 9p -o "$options,ro,cache=loose" root /host ;;
virtiofs) mount -t virtiofs -o ro root /host ;;
disk)
	mount -t devtmpfs dev /dev
	until [ -e /dev/sda ]; do sleep 0.01; done
	mount -t ext4 -o noinit_itable /dev/sda /host
	# The command's output, errors and status
	for port in 1 2 3; do stty -F /dev/ttyS$port 115200 raw -echo clocal; done
	;;
esac
# What the mounts below cover is still to be had from here.
mount -o bind /host /whole
mount -t tmpfs -o size=75% scratch /scratch

# Writes to the folder go to memory, and the host's files in it stay visible.
make_writable() {
	local layer

	mkdir -p "/host$1"
	if [ "$ITRACE_ROOT_KIND" = disk ]; then
		mount -o bind "/whole$1" "/host$1"
		return
	fi
	layer=$(mktemp -d -p /scratch)
	mkdir -m "$2" "$layer/lower" "$layer/upper" "$layer/work"
	mount -o bind "/whole$1" "$layer/lower"
	mount -t overlay -o "lowerdir=$layer/lower,upperdir=$layer/upper,workdir=$layer/work" \
		overlay "/host$1"
}

mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t debugfs debugfs /host/sys/kernel/debug
[ ! -d /host/sys/kernel/tracing ] || mount -t tracefs tracefs /host/sys/kernel/tracing
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t tmpfs -o mode=755 run /host/run
mount -t tmpfs tmp /host/var/tmp
mount -t devtmpfs dev /host/dev
mkdir /host/dev/pts /host/dev/shm
mount -t devpts -o ptmxmode=666 devpts /host/dev/pts
mount -t tmpfs shm /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr

make_writable /tmp 1777
case $ITRACE_ROOT in
/tmp/*) ;;
*) make_writable "$ITRACE_ROOT" 755 ;;
esac
[ -d "/host$ITRACE_CACHE" ] || [ ! -d "/whole$ITRACE_CACHE" ] || make_writable "$ITRACE_CACHE" 755
case $ITRACE_ROOT_KIND in
9p) mount -t 9p -o "$options" share "/host$ITRACE_SHARE" ;;
virtiofs) mount -t virtiofs share "/host$ITRACE_SHARE" ;;
esac

if [ -n "$ITRACE_FOREIGN_ROOT" ]; then
	for folder in bin sbin lib lib64; do
		mount -o bind "/host$ITRACE_FOREIGN_ROOT/usr/$folder" /host/usr/$folder
	done
fi
# For a root that has few programs
case $PATH in
*:/run/busybox)
	mkdir /host/run/busybox
	/bin/busybox --install -s /host/run/busybox
	;;
esac
hostname itrace-guest

# Not before: QEMU can crash if one CPU uses a device while another changes the map of devices.
for online in /host/sys/devices/system/cpu/cpu*/online; do
	[ ! -e "$online" ] || echo 1 > "$online"
done

exec switch_root /host /bin/busybox sh "$ITRACE_ROOT/selftests/vm/session.sh"
