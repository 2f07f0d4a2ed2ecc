/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies a block, adding instructions that log it. Freestanding.
 *
 * The added ones leave the stack alone, and the flags too unless they have saved them.
 * They borrow registers from r8 to r15, which no instruction uses without naming them.
 * Between blocks r11 points into the log and r10 is scratch.
 */
#ifndef ITRACE_X86_COMPILE_H
#define ITRACE_X86_COMPILE_H

#include "compiled/compiler.h"
#include "plan.h"

#define X86_LOG_HOME		X86_R11
#define X86_TEMP_HOME		X86_R10
#define X86_TEMPS		5

/* Of a target's low bits, and then the whole of it in each gate of a chain. */
#define X86_TABLE_SIZE		(1 << 16)

/* The start of an area's data. */
struct x86_slots {
	/* An operand is copied to the place that is aligned as the original is. */
	u8 scratch[256 + 16];
	u64 gpr[X86_NR_BANKS][X86_NR_GPRS];
	u32 flags[X86_NR_BANKS];	/* lahf's byte above seto's */
	u64 target;			/* of an indirect branch */
	u64 seg_base[2];		/* FS and GS */
	u64 minus_floor, minus_past_ceiling;
};

#define X86_SLOT(member) \
	x86_in_area((s32)offsetof(struct x86_slots, member) - ITRACE_AREA_DATA)

static inline struct x86_operand x86_slot_of(unsigned int reg)
{
	return x86_plus(X86_SLOT(gpr[X86_BEFORE]), reg * sizeof(u64));
}

struct x86_logged_registers {
	u64 gpr[X86_NR_GPRS];
	u16 status;	/* see x86_flags_as_result() */
	s8 direction;	/* of string instructions */
};

/* The data of irregular entries that have accesses. */
struct x86_rep_entry {
	u64 head;
	struct { u64 cx, si, di; } first, last;
	/* The first element is in the middle, as the others may lie either way. */
	u8 source[2 * ITRACE_VALUE_MAX], target[2 * ITRACE_VALUE_MAX];
};

struct x86_lanes_entry {
	u64 head;
	u64 address, mask;
	u8 values[ITRACE_VALUE_MAX], indices[ITRACE_VALUE_MAX];
};

struct itrace_compiler {
	struct x86_assembler assembler;
	struct x86_plan plans[ITRACE_BLOCK_INSNS];
	unsigned int count, entry_size;
	struct itrace_places places;
	unsigned int options;	/* the copy's */
	u64 log_end;		/* in the process */

	/* Of the instruction that is being emitted. */
	const struct x86_plan *plan;
	u16 borrowed;		/* registers, whose own values are in X86_BEFORE */
	u8 temps[X86_TEMPS];	/* or X86_NO_GPR */
	/* Its memory operand and ModRM's reg, which may have come to be in temporaries. */
	struct x86_operand operand;
	unsigned int reg;
	bool altered;
	unsigned int nr_held;	/* temporaries that hold those */
};

static inline struct x86_operand x86_in_entry(const struct itrace_compiler *c, unsigned int offset)
{
	return x86_at(c->assembler.now.log, offset);
}

/* The value of site @i of the instruction. */
static inline struct x86_operand x86_value(const struct itrace_compiler *c, unsigned int i)
{
	return x86_in_entry(c, c->plan->sites[i].at + sizeof(u64));
}

static inline bool x86_logs_values(const struct itrace_compiler *c)
{
	return c->options & ITRACE_CHUNK_VALUES;
}

/* registers.c */

/* The position between two blocks. */
struct x86_position x86_home(void);
/* Gives back the registers that the instruction names, and takes back its temporaries. */
void x86_make_way(struct itrace_compiler *c);
/* The instruction's temporary @n after those that are held. The first call for each emits code. */
unsigned int x86_temp(struct itrace_compiler *c, unsigned int n);
void x86_go_home(struct itrace_compiler *c);

void x86_spill(struct itrace_compiler *c, unsigned int reg);
void x86_reload(struct itrace_compiler *c, unsigned int reg);
/* Frees @reg for a few instructions, by moving it to @holder. */
void x86_move_aside(struct itrace_compiler *c, unsigned int reg, unsigned int holder);
void x86_move_back(struct itrace_compiler *c);
/* These two spoil rax. */
void x86_flags_to_bank(struct itrace_compiler *c, enum x86_bank bank);
void x86_flags_from_bank(struct itrace_compiler *c, enum x86_bank bank);
/* These two spoil @temp. */
void x86_save_flags(struct itrace_compiler *c, unsigned int temp);
void x86_restore_flags(struct itrace_compiler *c, unsigned int temp);
/* Makes rcx zero unless it is negative. It must be within 2^56 of zero. */
void x86_keep_sign(struct itrace_compiler *c);

/* accesses.c */

/* Sets c->operand, and logs the addresses of the sites. */
void x86_emit_addresses(struct itrace_compiler *c);
/* With the segment's base. */
void x86_emit_address(struct itrace_compiler *c, unsigned int temp, struct x86_operand operand);
/* The instruction itself, which is then done. */
void x86_emit_original(struct itrace_compiler *c);
void x86_emit_on(struct itrace_compiler *c, struct x86_operand operand);
/* A regular instruction that is no branch. */
void x86_emit_accesses(struct itrace_compiler *c);

/* irregular.c */

void x86_emit_irregular(struct itrace_compiler *c);

/* state.c */

/* After an instruction that has a result site. */
void x86_emit_result(struct itrace_compiler *c);
/* A struct x86_logged_registers, at that place in the entry. */
void x86_emit_registers(struct itrace_compiler *c, unsigned int at);
void x86_emit_time(struct itrace_compiler *c, bool after);
/* These do the work of the first two, for a thread that was stopped before it had. */
void x86_settle_result(const struct x86_plan *plan, u8 *entry, const struct x86_regs *regs);
void x86_settle_registers(u8 *to, const struct x86_regs *regs);

/* flow.c */

void x86_emit_entry(struct itrace_compiler *c, struct itrace_copy *copy, u32 head);
/* Leaves unless the original still holds the instructions up to the next store. */
void x86_emit_guard(struct itrace_compiler *c, const struct itrace_block *block);
/* The last instruction if it is a branch, and the block's exits. */
void x86_emit_exits(struct itrace_compiler *c, struct itrace_copy *copy);
/* The position anywhere in a gate. */
struct x86_position x86_seeking(void);

/* compile.c */

/* The position at @offset in the code, within @block's copy. Leaves the block's plans behind. */
struct x86_position x86_locate(struct itrace_area *area, const struct itrace_block *block,
			       u32 offset);

#endif /* ITRACE_X86_COMPILE_H */
