// SPDX-License-Identifier: GPL-2.0
/* Masked AVX-512 instructions have the accesses that known_avx512.S lists. */
/* selftest: x86 on=6.12 model=intel */
#include "known_list.h"

ENGINE_FIXTURE(opmasks);

TEST_F(opmasks, known_accesses)
{
	check_list(_metadata, self->group, "known_avx512", 20, true);
}

/* This processor saves its registers in the compacted format. */
TEST_F(opmasks, older_instructions)
{
	check_list(_metadata, self->group, "known_lanes", 20, true);
}

TEST_HARNESS_MAIN
