// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "resolve/frames.h"

/* From .eh_frame, to be freed, or NULL */
static Dwarf_Frame *loaded_rules(struct image *image, uint64_t address)
{
	Dwarf_Frame *rules;

	if (!image->cfi_sought)
		image->cfi = dwarf_getcfi_elf(image->file.elf);
	image->cfi_sought = true;
	return dwarf_cfi_addrframe(image->cfi, address, &rules) ? NULL : rules;
}

/* The same from .debug_frame */
static Dwarf_Frame *debug_rules(struct image *image, uint64_t address)
{
	Dwarf_CFI *cfi = dwarf_getcfi(image_dwarf(image));
	Dwarf_Frame *rules;

	return dwarf_cfi_addrframe(cfi, address, &rules) ? NULL : rules;
}

static bool read_expression(const Dwarf_Op *steps, size_t count, struct frame_address *frame)
{
	if (count && steps->atom == DW_OP_bregx)
		*frame = (struct frame_address){ .base = steps->number, .offset = steps->number2 };
	else if (count && steps->atom >= DW_OP_breg0 && steps->atom <= DW_OP_breg31)
		*frame = (struct frame_address){
			.base = steps->atom - DW_OP_breg0, .offset = steps->number,
		};
	else
		return false;

	/* A function that realigns its stack keeps the address there. */
	for (size_t i = 1; i < count; i++) {
		if (steps[i].atom == DW_OP_plus_uconst) {
			frame->offset += steps[i].number;
		} else if (steps[i].atom == DW_OP_deref && !frame->in_memory) {
			frame->in_memory = true;
			frame->slot = frame->offset;
			frame->offset = 0;
		} else {
			return false;
		}
	}
	return true;
}

bool frame_address_at(struct image *image, uint64_t address, struct frame_address *frame)
{
	Dwarf_Frame *rules = loaded_rules(image, address) ?: debug_rules(image, address);
	Dwarf_Op *steps;
	size_t count;
	bool known = !dwarf_frame_cfa(rules, &steps, &count) &&
		     read_expression(steps, count, frame);

	free(rules);
	return known;
}

uint64_t frame_rule_start(struct image *image, uint64_t address)
{
	Dwarf_Frame *rules = loaded_rules(image, address);
	Dwarf_Addr start = 0;
	bool of_signal = false;

	dwarf_frame_info(rules, &start, NULL, &of_signal);
	free(rules);
	/* Those of a signal's trampoline start a byte early. */
	return of_signal ? 0 : start;
}
