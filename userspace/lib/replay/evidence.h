/* SPDX-License-Identifier: LGPL-2.1 */
/* What a trace says of registers, as opposed to what replay works out. */
#ifndef LIB_REPLAY_EVIDENCE_H
#define LIB_REPLAY_EVIDENCE_H

#include "lib/base/util.h"

#define ALL_REGISTERS	((UINT32_C(1) << ITRACE_X86_REGISTERS) - 1)

/* The data of an ITRACE_RESULT site */
struct result {
	uint64_t flags;
	uint64_t value;
};

struct register_list {
	uint32_t listed;	/* a bit for each of @values that is there */
	uint64_t values[ITRACE_X86_REGISTERS];
};

#endif
