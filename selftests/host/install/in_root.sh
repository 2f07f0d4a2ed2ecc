#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# in_root.sh ROOT COMMAND...: in a guest, run a command in a writable copy of a Debian root.
# It needs a mount namespace.
set -eu

mkdir -p /run/root/{changes,work,merged}
cd /run/root
mount -t overlay -o "lowerdir=$1,upperdir=changes,workdir=work" none merged
for folder in proc sys dev; do
	mount --rbind /$folder merged/$folder
done
mount -t tmpfs none merged/run
mkdir merged/run/host
cd merged
pivot_root . run/host
exec /usr/bin/env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive "${@:2}"
