/* SPDX-License-Identifier: GPL-2.0 */
/* What an image's call frame information says about an instruction. */
#ifndef RESOLVE_FRAMES_H
#define RESOLVE_FRAMES_H

#include "resolve/image.h"

/* The canonical frame address is a register, or the word at @slot from it, plus @offset. */
struct frame_address {
	unsigned int base;	/* as DWARF numbers it */
	bool in_memory;
	int64_t slot;
	int64_t offset;
};

/* Before the instruction at @address. Returns whether it is known. */
bool frame_address_at(struct image *image, uint64_t address, struct frame_address *frame);
/* Where the rules that hold at @address took effect, which is at an instruction. 0 if unknown. */
uint64_t frame_rule_start(struct image *image, uint64_t address);

#endif
