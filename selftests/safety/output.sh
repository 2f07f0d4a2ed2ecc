#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What -o may replace, and who may get what root writes.
# selftest: x86 on=6.12
. selftests/lib/tap.sh

program=$ITRACE_WORKLOADS/numbered-static
other=65534

# refused REGEX COMMAND...
refused() {
	exits 1 "${@:2}" 2> errors
	matches errors "$1"
}

test_earlier_trace_is_kept() {
	echo first > itrace.data
	itrace record -- "$program" 1
	equal "$(< itrace.data.old)" first
	cp itrace.data second
	exits 127 itrace record -- ./missing
	cmp itrace.data second
	equal "$(< itrace.data.old)" first
	equal "$(ls -A)" $'itrace.data\nitrace.data.old\nsecond'

	rm itrace.data.old
	mkdir itrace.data.old
	refused 'cannot keep' itrace record -- touch ran
	[ ! -e ran ]
}

test_programs_are_not_replaced() {
	cp "$program" elf
	cp "$program" named.old
	echo earlier > named
	echo '#!/bin/sh' > script
	echo 'read line < gate' > plain
	chmod +x script plain
	ln -s elf link
	md5sum elf named.old script plain > sums

	refused 'is a program' itrace record -o link -- sh -c './elf 1'
	refused 'is a program' itrace record -o named -- ./named.old 1
	refused 'is a program' itrace stat -o script -- ./script
	refused 'command line' itrace record -o plain -- sh plain
	PATH=$PWD:$PATH refused 'command line' itrace record -o plain -- plain
	mkfifo gate
	sh plain &
	eventually grep -qx sh /proc/$!/comm
	refused 'command line' itrace record -o plain -p $!
	md5sum -c sums
}

test_nothing_goes_to_another_user() {
	mkdir folder
	echo mine > mine
	mkfifo fifo
	ln -s mine link
	ln -s absent dangling
	ln -s folder folder_link
	ln -s fifo own_link
	chown -h $other fifo link dangling folder_link
	itrace record -- "$program" 1

	for path in fifo link dangling folder_link/trace own_link; do
		refused 'another user' itrace record -o $path -- "$program" 1
	done
	refused 'another user' itrace stat -o fifo -- "$program" 1
	refused 'another user' itrace report -o link
	refused 'another user' itrace convert -f jsonl -o fifo
	equal "$(cat mine; ls folder)" mine
	[ ! -e absent ]

	SUDO_UID=$other itrace record -o folder_link/trace -- "$program" 1
	[ -s folder/trace ]
}

test_existing_files_get_none_of_it() {
	echo theirs > theirs
	chown $other theirs
	echo mine > mine
	ln mine hard_link

	refused 'another user' itrace stat -o theirs -- "$program" 1
	refused 'hard link' itrace stat -o hard_link -- "$program" 1
	itrace record -o theirs -- "$program" 1
	itrace record -o hard_link -- "$program" 1
	equal "$(stat -c %u:%a theirs)" 0:600
	equal "$(cat theirs.old mine)" $'theirs\nmine'
}

test_own_links_and_descriptors_work() {
	mkdir folder
	echo earlier > folder/file
	ln -s "$PWD/folder/../folder/file" link
	itrace record -o link -- "$program" 1
	[ -L link ]
	equal "$(< folder/file.old)" earlier

	itrace record -o /dev/fd/4 -- "$program" 1 4>&1 > /dev/null | cat > piped
	itrace info piped
	ln -s loop loop
	refused 'Too many levels' itrace record -o loop -- "$program" 1
}

run_tests "$@"
