#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In a guest's Debian root that has the packages installed: use them and purge them.
set -eux -o pipefail
cd /packages
# shellcheck source=selftests/lib/tap.sh
. ./tap.sh

dkms status itrace -k "$(uname -r)" | tee status
matches status ": installed"
[ ! -d /sys/module/itrace ]

itrace record -- ls > listing
matches listing packages.sh
itrace report > rows
matches rows __libc_start_main
itrace doctor --self-test
itrace stat -e page-faults -- true
# DKMS brings only the kernel's compiler.
compilers=(/usr/bin/gcc-[0-9]*)
"${compilers[0]}" -shared -fPIC -o calls.so /usr/share/doc/itrace/examples/calls.c
itrace convert -f ./calls.so > calls
[ -s calls ]
echo 'int main(void) { return !itrace_event_name(ITRACE_EVENT_INSN); }' |
	"${compilers[0]}" -include itrace/itrace.h -x c - -litrace
./a.out
ls /usr/share/man/man1/itrace-doctor.1.gz /usr/share/bash-completion/completions/itrace

dpkg --purge itrace itrace-dkms libitrace libitrace-dev
[ ! -d /sys/module/itrace ]
