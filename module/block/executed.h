/* SPDX-License-Identifier: GPL-2.0 */
/* An instruction that the processor executed. Freestanding. */
#ifndef ITRACE_EXECUTED_H
#define ITRACE_EXECUTED_H

#include <linux/stddef.h>

#include "block/access.h"
#include "block/block.h"
#include "block/registers.h"

struct itrace_executed {
	__struct_group(itrace_executed_head, head, /* no attributes */,
		u64 ip, next_ip, next_sp;
		u8 code[ITRACE_INSN_MAX];
		u8 size;
		u8 kind;	/* enum itrace_insn_kind */
		u8 flags;	/* ITRACE_BLOCK_* */
		bool interpreted;	/* a batch stood in for the processor */
		bool atomic;
		bool sets_tag;	/* it is the nop of itrace_tag() */
		u64 tag;
	);
	u64 began;	/* a time just before it ran, or 0 if no stamp was wanted */
	struct itrace_registers before, after;
	struct itrace_accesses accesses;
};

/* One whose addresses are lost, and which so needs no room for them. */
struct itrace_unarmed {
	struct itrace_executed_head head;
	bool accesses_unknown;
};

static inline void itrace_expand_unarmed(struct itrace_executed *to,
					 const struct itrace_unarmed *from)
{
	to->head = from->head;
	to->began = 0;
	to->before.known = false;
	to->after.known = false;
	to->accesses.count = 0;
	to->accesses.unknown = from->accesses_unknown;
}

#endif /* ITRACE_EXECUTED_H */
