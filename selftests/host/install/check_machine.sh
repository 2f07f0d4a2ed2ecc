#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check_machine.sh SETTING...: "make check-machine", with a guest as the spare machine.
set -eux -o pipefail
. selftests/lib/tap.sh
summary=build/machine/summary.txt

exits 2 make -s check-machine "$@" 2> /tmp/errors
matches /tmp/errors SPARE=yes
[ ! -d /sys/module/itrace ]

make -s check-machine SPARE=yes TEST=trace-abi.sh "$@"
matches $summary "^kernel +$(uname -r | sed 's/+/[+]/')"
matches $summary '^ok +self-test'
matches $summary '^trace-abi.sh +ok +[1-9][0-9]* passed'
matches $summary '^failures: 0'
exits 1 grep -F -e "$(hostname)" -e "$PWD" $summary
[ ! -d /sys/module/itrace ]

# Programs that fail, stop short, and pass but upset the kernel
mkdir /tmp/collection
printf '#!/bin/sh\necho 1..1; echo not ok 1 sums\n' > /tmp/collection/fails
printf '#!/bin/sh\necho 1..2; echo ok 1 first\n' > /tmp/collection/stops
printf '#!/bin/sh\necho "<7>WARNING: pretended" > /dev/kmsg; echo 1..1; echo ok 1\n' \
	> /tmp/collection/warns
chmod +x /tmp/collection/*
exits 1 selftests/machine/check.sh build/userspace/itrace build/module/6.12/module /tmp/collection \
	fails stops warns
matches $summary '^    not ok 1 sums'
matches $summary '^stops +FAIL +1 of 2'
matches $summary '^kernel log: .*pretended'
matches $summary '^failures: 3'
