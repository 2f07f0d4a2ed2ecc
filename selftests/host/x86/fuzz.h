/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the fuzz target share. */
#ifndef FUZZ_H
#define FUZZ_H

#include "host.h"

/* Code follows. */
struct input {
	u64 gpr[X86_NR_GPRS];
	u32 flags;
	u8 fs_base, gs_base, budget, choices;
};

void check_copies(const u8 *code, size_t size, const struct input *input);

#endif /* FUZZ_H */
