/* SPDX-License-Identifier: LGPL-2.1 */
/* The registers and the copy of the stack that came between two of a thread's instructions. */
#ifndef LIB_DECODE_OUTSET_H
#define LIB_DECODE_OUTSET_H

#include "lib/replay/evidence.h"

struct strand;

struct outset {
	uint64_t instructions;	/* the thread's count of them then */
	struct register_list registers;
	struct vector pieces;	/* of the copy, which may have holes, and of signals' frames */
	struct vector bytes;	/* of each in turn */
	uint64_t copy_end;
};

void outset_add_registers(struct strand *strand, const struct register_list *list);
int outset_add_stack(struct strand *strand, uint64_t address, struct bytes bytes);
/* A handler may be the first to run after a copy, and its frame leads there. */
int outset_add_signal_frame(struct strand *strand, uint64_t address, struct bytes bytes);
void outset_clear(struct outset *outset);
/* False unless the copy has all 8 bytes */
bool outset_read(const struct outset *outset, uint64_t address, uint64_t *value);

#endif
