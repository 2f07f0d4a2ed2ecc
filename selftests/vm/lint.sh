#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lint every tracked file. Prints TAP; "-t NAME" runs one of the linters, and "-T NAME" the others.
cd "$(dirname "$0")/../.." || exit
. selftests/lib/tap.sh

root=$PWD
cache=$(realpath "${ITRACE_CACHE:-build/cache}")

# over PATHSPEC... -- COMMAND...: run the command once on the tracked files that match.
over() {
	local pathspecs=()

	while [ "$1" != -- ]; do
		pathspecs+=("$1")
		shift
	done
	cd "$root" || return
	git ls-files -z -- "${pathspecs[@]}" | xargs -0 "${@:2}"
}

checkpatch=(-n 50 -P "$(nproc)" perl "$cache/source/checkpatch.pl" --file)

test_checkpatch_kernel() {
	over 'module/*.[ch]' 'uapi/*.h' Kconfig -- "${checkpatch[@]}"
}

test_checkpatch_user() {
	# These rules ask for functions and macros that only the kernel has.
	local kernel_only=PREFER_DEFINED_ATTRIBUTE_MACRO,VOLATILE,STRCPY,STRNCPY,NAKED_SSCANF
	kernel_only+=,SSCANF_TO_KSTRTO,ARRAY_SIZE,PREFER_FALLTHROUGH,ENOSYS
	# These object to assembly at file scope, and to declaring its labels.
	local assembly=AVOID_EXTERNS,LEADING_SPACE

	over 'userspace/*.[ch]' 'selftests/*.[ch]' -- "${checkpatch[@]}" \
		--ignore $kernel_only,$assembly --typedefsfile selftests/vm/checkpatch.types
}

test_cppcheck() {
	mkdir -p "$root/build/cppcheck"
	# GNU C defines arithmetic on void *, and ctuuninitvar takes an output for an input.
	over '*.c' '*.cpp' -- cppcheck --quiet --error-exitcode=1 -j "$(nproc)" --inline-suppr \
		--suppress=arithOperationsOnVoidPointer --suppress=ctuuninitvar --template=gcc \
		--suppressions-list=selftests/vm/cppcheck.suppressions \
		'-D__has_include(file)=1' \
		--cppcheck-build-dir=build/cppcheck --enable=warning,performance,portability \
		--platform=unix64 -D__GNUC__ -D__x86_64__ --library=selftests/vm/cppcheck.cfg \
		-Iuapi -Imodule -Imodule/arch/x86 -Iuserspace -Iuserspace/lib/include \
		-Iselftests/lib -Iselftests/lib/arch/x86
}

test_sparse_and_extra_warnings() {
	MAKEFLAGS='' ITRACE_CACHE=$cache PYTHONPATH=$root/selftests/vm /usr/bin/python3 -B -c \
		'from cache import LINTED, kernel; kernel(LINTED).build_module("C=2")' 2>&1 | tee output
	[ ! -s output ]
}

test_layers() {
	cd "$root" && /usr/bin/python3 -B selftests/vm/layers.py module userspace
}

test_flake8() {
	over '*.py' -- /usr/bin/python3 -m flake8
}

test_mypy() {
	over '*.py' -- /usr/bin/python3 -m mypy --strict --cache-dir=build/mypy
}

test_shellcheck() {
	over '*.sh' '*.bash' .ci/run -- shellcheck
}

test_spdx() {
	equal "$(over . ':!*.md' ':!COPYING*' ':!.gitignore' ':!sysfs-docs' ':!*.itrace' \
		':!*/debian/changelog' ':!*/debian/source/*' -- grep -L SPDX-License-Identifier)" ""
}

run_tests "$@"
