#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# itrace doctor's self-test passes on an Intel processor too.
# selftest: x86 long on=6.12 model=intel
. selftests/lib/tap.sh

test_engines_agree() {
	itrace doctor --self-test > findings || true
	matches findings '^ok +self-test +the interpret and trap engines agree on [0-9]{5,} instr'
	matches findings '^ok +self-test +the fast and trap engines agree .* (9.|100)\..% of them compiled'
}

run_tests "$@"
