#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# itrace doctor, and loading the module on demand. Mounts stand in for firmware and for old versions.
# selftest: x86 on=6.1,6.12 long=self_test_notices_one_value
. selftests/lib/tap.sh

modules=/usr/lib/modules/$(uname -r)

at_end() {
	undo="$1; $undo"
	trap 'eval "$undo"' EXIT
}

# over FOLDER FILE TEXT: until the test ends, the folder holds just that file.
over() {
	mount -t tmpfs none "$1"
	at_end "umount $1"
	mkdir -p "$(dirname "$1/$2")"
	printf %b "$3" > "$1/$2"
}

unload() {
	rmmod itrace
	at_end "[ -d /sys/module/itrace ] || insmod $ITRACE_MODULE"
}

# The kernel has a folder of modules, and nothing in it.
make_modules_folder() {
	mount -t tmpfs none /mnt
	at_end 'umount -l /mnt'
	mkdir -p /mnt/files/modules /mnt/work
	mount -t overlay -o lowerdir=/usr/lib,upperdir=/mnt/files,workdir=/mnt/work none /usr/lib
	at_end 'umount -l /usr/lib'
	over /usr/lib/modules "${modules##*/}/modules.order" ''
}

# finds GRADE TOPIC WHAT FIX: doctor's last run had that line, with the fix on the next few.
finds() {
	matches findings "^$1 +$2 .*$3"
	grep -A 3 -E "^$1 +$2 " findings > advice
	matches advice "fix: .*$4"
}

test_healthy() {
	itrace doctor > findings
	# Under KVM the processor is a real one.
	exits 1 grep -vE '^(ok |note +(fred|shadow-stack) | +fix: )' findings
	matches findings "^ok +version +$(< /sys/module/itrace/version)"
}

test_module_and_headers_are_missing() {
	unload
	make_modules_folder
	exits 1 itrace doctor --self-test > findings
	finds problem headers missing "linux-headers-$(uname -r | sed 's/+/[+]/')"
	finds problem module 'not loaded' itrace-dkms
	matches findings 'self-test +not run'

	mkdir "$modules/build"
	touch "$modules/build/Makefile"
	exits 1 itrace doctor > findings
	matches findings '^ok +headers'
}

test_record_loads_the_module_and_doctor_does_not() {
	unload
	make_modules_folder
	cp "$ITRACE_MODULE" "$modules"
	depmod 2> /dev/null
	itrace doctor > findings
	finds note module 'not loaded' 'modprobe itrace'
	[ ! -d /sys/module/itrace ]

	exits 3 env --ignore-signal=CHLD itrace record -- busybox sh -c 'echo ran; exit 3' > out 2>&1
	equal "$(< out)" ran
	itrace info --json > summary
	matches summary '"instructions": ?[1-9]'
}

test_no_debugfs() {
	exits 1 unshare --mount sh -c 'umount -l /sys/kernel/debug && exec itrace doctor' > findings
	finds problem debugfs 'not mounted' 'mount -t debugfs'
}

test_no_privilege() {
	chmod 755 .
	# The checkout may be closed to other users.
	cp "$(command -v itrace)" .
	exits 1 setpriv --reuid=nobody --regid=nogroup --clear-groups ./itrace doctor > findings
	finds problem privilege root sudo
	equal "$(grep -c ^problem findings)" 1
	exits 1 setpriv --bounding-set=-sys_admin ./itrace doctor > findings
	finds problem privilege root CAP_SYS_ADMIN
	exits 1 unshare --map-root-user ./itrace doctor > findings
	finds problem privilege 'user namespace' outside
}

test_other_version() {
	over /sys/module/itrace version '0.0.1\n'
	exits 1 itrace doctor > findings
	finds problem version 'module is 0\.0\.1' 'rmmod itrace'
	itrace record -- busybox true 2> errors
	matches errors 'warning: the module is version 0\.0\.1'
}

test_secure_boot_and_lockdown() {
	local variable=efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c

	unload
	over /sys/kernel/security lockdown 'none [integrity] confidentiality\n'
	over /sys/firmware $variable '\x06\x00\x00\x00\x01'
	exits 1 itrace doctor > findings
	finds problem signature 'Secure Boot' mokutil

	printf '\6\0\0\0\0' > /sys/firmware/$variable
	exits 1 itrace doctor > findings
	finds problem signature lockdown sign

	echo '[none] integrity confidentiality' > /sys/kernel/security/lockdown
	exits 1 itrace doctor > findings
	matches findings '^ok +signature'
}

with_cpu_flags() {
	printf 'processor\t: 0\nflags\t\t: fpu %s\n' "$*" > cpuinfo
	unshare --mount sh -c 'mount --bind cpuinfo /proc/cpuinfo && exec itrace doctor' > findings
}

test_processor_features() {
	with_cpu_flags fred user_shstk tdx_guest
	finds note fred '--kernel is refused' 'fred=off'
	finds note shadow-stack 'each call and return costs a trap' without
	finds note guest '\(TDX\): trace files' self-test

	with_cpu_flags alfred shstk sev sev_es tdx_guests
	exits 1 grep -v '^ok ' findings
}

test_sev_guests() {
	at_end 'dmesg --clear'
	echo '<7>Memory Encryption Features active: AMD SME' > /dev/kmsg
	itrace doctor > findings
	matches findings '^ok +guest'

	dmesg --clear
	echo '<7>Memory Encryption Features active: AMD SEV SEV-ES' > /dev/kmsg
	itrace doctor > findings
	finds note guest '\(SEV-ES\): --kernel is refused' self-test

	over /sys/devices/platform sev-guest/uevent ''
	itrace doctor > findings
	finds note guest '\(SEV-SNP\): --kernel is refused' self-test
}

# As systemd's MemoryDenyWriteExecute once did: mmap() fails for PROT_READ | PROT_WRITE | PROT_EXEC.
under_filter() {
	perl -e '$code = pack "(SCCL)*", 0x20, 0, 0, 0,  0x15, 0, 3, 9,  0x20, 0, 0, 32,
			0x15, 0, 1, 7,  6, 0, 0, 0x50001,  6, 0, 0, 0x7fff0000;
		$filter = pack "S x6 P", 6, $code;
		syscall(157, 22, 2, $filter) == 0 or die $!; exec @ARGV' "$@"
}

under_mdwe() {
	perl -e 'syscall(157, 65, 1, 0, 0, 0) == 0 or die $!; exec @ARGV' "$@"
}

test_policies_against_executable_memory() {
	under_filter itrace doctor > findings
	matches findings '^note +exec-memory .*seccomp.*unaffected'

	over /sys/fs selinux/booleans/deny_execmem '1 1'
	printf 0 > /sys/fs/selinux/enforce
	itrace doctor > findings
	matches findings '^ok +exec-memory'
	printf 1 > /sys/fs/selinux/enforce
	itrace doctor > findings
	matches findings "^note +exec-memory .*SELinux's deny_execmem"
}

test_tracing_needs_no_executable_memory() {
	local policy=under_filter

	# Both came with Linux 6.3.
	if [ -e /proc/sys/vm/memfd_noexec ]; then
		policy=under_mdwe
		echo 2 > /proc/sys/vm/memfd_noexec
		at_end 'echo 0 > /proc/sys/vm/memfd_noexec'
		$policy itrace doctor > findings
		matches findings '^note +exec-memory .*MDWE'
		matches findings '^note +exec-memory .*vm.memfd_noexec'
	fi
	$policy itrace record --function work -- "$ITRACE_WORKLOADS/walk" || true
	itrace report > rows
	matches rows ' work$'
}

test_colour() {
	TERM=xterm script -qec 'itrace doctor' /dev/null > screen
	matches screen $'\033\\[32mok'
	TERM=xterm NO_COLOR=1 script -qec 'itrace doctor' /dev/null > screen
	TERM=xterm itrace doctor | cat >> screen
	equal "$(grep -c '^ok  *kernel' screen)" 2
	exits 1 grep -q $'\033' screen
}

test_self_test() {
	itrace doctor --self-test > findings
	matches findings '^ok +self-test +the interpret and trap engines agree on [0-9]{5,} instr'
	matches findings '^ok +self-test +the fast and trap engines agree .* (9.|100)\..% of them compiled'
}

test_self_test_notices_one_value() {
	exits 1 env LD_PRELOAD="$ITRACE_WORKLOADS/libdrift.so" itrace doctor --self-test > findings
	finds problem self-test 'values differ' '--engine trap'
}

run_tests "$@"
