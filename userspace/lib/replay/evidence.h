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

/* Of one instruction that ran */
struct evidence {
	const struct itrace_access *accesses;
	unsigned int access_count;
	bool accesses_unknown;
	bool stepped;		/* so its values were read apart from it */
	uint16_t result_site;	/* 0 if it has no @result */
	const struct result *result;
	const struct register_list *list;	/* or NULL */
	uint64_t next_ip;
};

/* The first load or store, or NULL */
static inline const struct itrace_access *first_access(const struct evidence *evidence, bool store)
{
	for (unsigned int i = 0; i < evidence->access_count; i++) {
		if (evidence->accesses[i].store == store)
			return &evidence->accesses[i];
	}
	return NULL;
}

#endif
