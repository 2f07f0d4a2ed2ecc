#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "make demo" runs in the guest.
set -eu

input=/usr/share/common-licenses/GPL-3
cd "$ITRACE_SHARE"

show() {
	printf '\n$ %s\n' "$1"
	eval "$1" 2>&1
}

echo "Linux $(uname -r) in QEMU, with itrace.ko loaded"
# Debian strips its programs. The names of this one and its libraries are in libc6-dbg.
show "itrace record -o demo.itrace -- iconv -f UTF-8 -t UTF-16 $input > /tmp/GPL-3.utf16"
show "iconv -f UTF-16 -t UTF-8 /tmp/GPL-3.utf16 | cmp - $input && echo 'The output is intact.'"
show "itrace info demo.itrace"
show "itrace dump demo.itrace | grep -m 1 -A 24 __libc_start_main"
show "itrace report --by object demo.itrace"
show "itrace report --by sym demo.itrace | head -n 12"

printf '\nThe trace is build/share/demo.itrace. To read it on this machine:\n'
printf '  build/userspace/itrace dump build/share/demo.itrace | less\n'
