/* SPDX-License-Identifier: GPL-2.0 */
/* Call frame information: where a frame is, and what its caller's registers were. */
#ifndef ANALYSIS_VALUES_FRAME_RULES_H
#define ANALYSIS_VALUES_FRAME_RULES_H

#include "analysis/values/units.h"

struct frame_rules {
	struct rules_key {
		const struct debug_object *object;
		uint64_t address;
	} key;
	bool is_sought;
	Dwarf_Frame *frame;	/* NULL if there are none */
	struct expression cfa;	/* then this is empty */
	uint64_t end;		/* of the linked addresses for which they hold */
};

const struct frame_rules *frame_rules_at(struct inspector *inspector,
					 const struct debug_object *object, uint64_t address);
bool frame_rules_cfa(const struct frame_rules *rules, const struct moment *moment, uint64_t *cfa);
/* The registers that a call preserves, as far as they are known. There are no vectors. */
void frame_rules_unwind(const struct frame_rules *rules, const struct moment *moment,
			struct itrace_regs *caller);
void frame_rules_clear(struct inspector *inspector);

#endif
