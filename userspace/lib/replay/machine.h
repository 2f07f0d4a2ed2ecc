/* SPDX-License-Identifier: LGPL-2.1 */
/* A thread's registers as far as they are known, and how instructions change them. */
#ifndef LIB_REPLAY_MACHINE_H
#define LIB_REPLAY_MACHINE_H

#include "lib/replay/op.h"

struct machine {
	uint64_t slots[SLOTS];
	/*
	 * While @lazy, the status flags are those of @result, which is sign-extended, and of
	 * @carries: out of its top bit in bit 63, into that in bit 62, and out of bit 3 in bit 3.
	 */
	uint64_t result;
	uint64_t carries;
	bool lazy;
	uint32_t unknown;	/* a set of parts */
	struct itrace_vector *vectors;	/* the owner's */
};

/* Also readies one that is all zeroes but for its vectors. */
void machine_forget(struct machine *machine);
void machine_forget_vectors(struct machine *machine);
void machine_take_list(struct machine *machine, const struct register_list *list);
/* Fills in all but rip. The parts in @hidden are given as unknown. */
void machine_show(const struct machine *machine, uint32_t hidden, struct itrace_regs *regs);

/*
 * Replays bound ops from @op on, with their block's @accesses. Returns @end, or
 * the first that must go to replay_carefully() instead.
 */
const struct op *replay_quickly(struct machine *machine, const struct op *op, const struct op *end,
				const struct itrace_access *accesses);
void replay_carefully(struct machine *machine, const struct op *op,
		      const struct evidence *evidence);

enum outcome {
	OUTCOME_KNOWN,
	OUTCOME_UNKNOWN,
	OUTCOME_FAULT,		/* it cannot have completed */
};

/* Its two halves: what follows from the loads alone, and then what results and lists say */
enum outcome replay_predict(struct machine *machine, const struct op *op,
			    const struct evidence *evidence);
void replay_conclude(struct machine *machine, const struct machine *before, const struct op *op,
		     const struct evidence *evidence, enum outcome outcome);

static inline uint64_t machine_flags(const struct machine *machine)
{
	uint64_t flags = machine->slots[ITRACE_X86_FLAGS], carries = machine->carries;

	if (!machine->lazy)
		return flags;
	return (flags & ~STATUS_FLAGS) | (carries >> 63) * FLAG_CF |
	       !__builtin_parity(machine->result & 0xff) * FLAG_PF | (carries >> 3 & 1) * FLAG_AF |
	       !machine->result * FLAG_ZF | (machine->result >> 63) * FLAG_SF |
	       ((carries >> 63 ^ carries >> 62) & 1) * FLAG_OF;
}

/* The flags in @which become as in @flags. */
static inline void machine_set_flags(struct machine *machine, uint64_t which, uint64_t flags)
{
	machine->slots[ITRACE_X86_FLAGS] = (machine_flags(machine) & ~which) | (flags & which);
	machine->lazy = false;
}

/* The bits of the flags register that a set of parts stands for */
static inline uint64_t flags_of_parts(uint32_t parts)
{
	return parts >> FLAG_PARTS_SHIFT |
	       (parts & PART(ITRACE_X86_FLAGS) ? UINT32_MAX & ~(STATUS_FLAGS | FLAG_DF) : 0);
}

/* The flags that a result site holds, in their own places */
static inline uint64_t flags_of_result(const struct result *result)
{
	return (result->flags & 0xff) | (result->flags >> 8 & 1) * FLAG_OF;
}

#endif
