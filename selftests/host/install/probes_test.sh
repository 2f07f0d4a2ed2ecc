#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The build's probes, on 6.12's headers with some of ours laid over them. Prints TAP.
cd "$(dirname "$0")/../../.." || exit
. selftests/lib/tap.sh
. selftests/host/install/headers.bash

# probe: prints what kbuild did, and leaves the answers in module/probed.h.
probe() {
	[ -d module ] || cp -rs "$top"/{module,uapi} .
	make -C "$headers" M="$PWD/module" NOSTDINC_FLAGS="$(laid_over)" block/encode.o 2>&1
}

test_declarations_count_and_the_version_does_not() {
	probe > first
	matches first PROBE
	matches module/probed.h 'HAS_UPROBE_HANDLES 1'
	sed 's/HAS_USERSPACE_INIT_FS 0/HAS_USERSPACE_INIT_FS 1/' module/probed.h > wanted
	exits 1 cmp -s wanted module/probed.h
	probe > second
	exits 1 grep -E 'PROBE|Circular' second

	claim_version 5 14
	add_to_header linux/fs_struct.h 'extern struct fs_struct *userspace_init_fs;'
	probe
	diff wanted module/probed.h
}

test_a_probe_that_breaks_is_not_a_no() {
	add_to_header linux/fs_struct.h 'typedef int userspace_init_fs;'
	exits 2 probe > errors
	matches errors 'error: .*userspace_init_fs'
	matches errors '^itrace: .*a form that is new'
	[ ! -e module/probed.h ]
}

test_no_source_tests_the_version() {
	exits 1 grep -rE 'LINUX_VERSION|linux/version\.h|PATCHLEVEL' "$top/module"
}

run_tests "$@"
