// SPDX-License-Identifier: GPL-2.0

#include <linux/bits.h>
#include <linux/nospec.h>
#include <linux/string.h>

#include "lanes.h"
#include "vector_state.h"

u64 x86_active_lanes(const struct x86_lanes *lanes)
{
	unsigned int i, size = lanes->element_size;
	u8 bytes[X86_VECTOR_MAX];
	u64 mmx, active = 0;

	if (lanes->mask_file == X86_MASK_OPMASK)
		return x86_read_opmask(lanes->mask) & GENMASK_ULL(lanes->count - 1, 0);

	if (lanes->mask_file == X86_MASK_MMX) {
		mmx = x86_read_mmx(lanes->mask);
		memcpy(bytes, &mmx, sizeof(mmx));
	} else {
		x86_read_vector(lanes->mask, bytes, lanes->count * size);
	}
	for (i = 0; i < lanes->count; i++)
		active |= (u64)(bytes[((i + 1) * size - 1) % sizeof(bytes)] >> 7) << i;
	return active;
}

void x86_list_lanes(const struct x86_insn *insn, const struct x86_regs *before, u64 active,
		    struct itrace_accesses *accesses)
{
	const struct x86_lanes *lanes = &insn->lanes;
	u8 indices[X86_VECTOR_MAX];

	if (lanes->kind == X86_LANES_INDEXED)
		x86_read_vector(lanes->index, indices, lanes->count * lanes->index_size);
	x86_lane_accesses(insn, x86_effective_address(insn, before),
			  before->seg_base[array_index_nospec(insn->segment, X86_NR_SEGMENTS)],
			  active, indices, accesses);
}

/*
 * Memory would not do: a scatter's lanes may overwrite one another, and a signal
 * handler that runs between two lanes may change what the first has accessed.
 */
void x86_read_indexed_values(const struct x86_insn *insn, u64 active,
			     struct itrace_accesses *accesses)
{
	unsigned int lane, size = insn->lanes.element_size;
	struct itrace_access *access = accesses->list;
	u8 data[X86_VECTOR_MAX];

	x86_read_vector(insn->vector_reg, data, insn->lanes.count * size);
	for (lane = 0; lane < insn->lanes.count; lane++) {
		if (!(active & BIT_ULL(lane)))
			continue;
		memcpy(access->value, data + lane * size % sizeof(data), size);
		access->flags |= ITRACE_ACCESS_VALUE;
		access++;
	}
}
