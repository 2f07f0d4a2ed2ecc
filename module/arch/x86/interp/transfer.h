/* SPDX-License-Identifier: GPL-2.0 */
/* The integer ops that access memory, and the branches. */
#ifndef ITRACE_X86_TRANSFER_H
#define ITRACE_X86_TRANSFER_H

#include "flags.h"
#include "run.h"

static __always_inline void run_note(struct x86_run *r, u64 addr, u64 value)
{
	*r->data++ = addr;
	*r->data++ = value;
}

static __always_inline enum x86_outcome run_result(struct x86_run *r)
{
	run_note(r, r->op->imm ? x86_flags_as_result(lazy_to_flags(&r->lazy)) : 0, run_a(r));
	return RUN_ON;
}

static __always_inline bool run_read(struct x86_run *r, u64 addr, unsigned int size, u64 *value)
{
	if (!x86_mem_load(&r->cpu->mem, addr, size, value))
		return false;
	run_note(r, addr, *value);
	return true;
}

static __always_inline bool run_write(struct x86_run *r, u64 addr, unsigned int size, u64 value)
{
	if (!x86_mem_store(&r->cpu->mem, addr, size, value))
		return false;
	run_note(r, addr, value);
	return true;
}

static __always_inline enum x86_outcome run_load(struct x86_run *r, unsigned int size)
{
	u64 value;

	return run_read(r, run_address(r), size, &value) ? run_whole(r, value) : RUN_FAILED;
}

static __always_inline enum x86_outcome run_store(struct x86_run *r, unsigned int size)
{
	return run_write(r, run_address(r), size, *run_slot(r, r->op->third)) ? RUN_ON : RUN_FAILED;
}

static __always_inline enum x86_outcome run_load_to_modify(struct x86_run *r)
{
	r->cpu->before_store = r->lazy;
	return run_load(r, r->op->size);
}

/*
 * The result depends on nothing in memory but what was loaded, so a locked
 * instruction takes effect at once if that is still there.
 */
static __always_inline enum x86_outcome run_store_modified(struct x86_run *r, bool locked)
{
	u64 addr = r->data[-2], old = r->data[-1], new = *run_slot(r, r->op->third);
	struct x86_mem *mem = &r->cpu->mem;
	unsigned int size = r->op->size;
	u64 found = old;

	/* A split lock is for the processor to take, and for the kernel to judge. */
	if ((locked && addr & (size - 1)) || !x86_mem_allows(mem, addr, size, X86_MAY_WRITE) ||
	    !(locked ? x86_user_exchange(&mem->user, addr, size, &found, new) :
		       x86_user_store(&mem->user, addr, size, new))) {
		r->cpu->outrun = found != old;
		r->lazy = r->cpu->before_store;
		return RUN_FAILED;
	}
	run_note(r, addr, new);
	return RUN_ON;
}

static __always_inline enum x86_outcome run_push(struct x86_run *r, u64 value)
{
	u64 top = *run_slot(r, X86_RSP) - 8;

	if (!run_write(r, top, 8, value))
		return RUN_FAILED;
	*run_slot(r, X86_RSP) = top;
	return RUN_ON;
}

static __always_inline enum x86_outcome run_pop(struct x86_run *r)
{
	u64 top = *run_slot(r, X86_RSP), value;

	if (!run_read(r, top, 8, &value))
		return RUN_FAILED;
	*run_slot(r, X86_RSP) = top + 8;
	return run_whole(r, value);
}

static __always_inline enum x86_outcome run_jump_if(struct x86_run *r, unsigned int state)
{
	r->target = r->op->imm;
	return (r->op->truth >> state) & 1 ? RUN_BRANCHED : RUN_ENDED;
}

/* Most comparisons are followed by a conditional jump, which then needs no dispatch. */
static __always_inline enum x86_outcome run_jump_if_next(struct x86_run *r)
{
	if (r->op[1].handler != OP_JUMP_IF)
		return RUN_ON;
	r->op++;
	return run_jump_if(r, lazy_state(&r->lazy));
}

static __always_inline enum x86_outcome run_jump(struct x86_run *r, bool calls)
{
	r->target = run_b(r);
	if (unlikely(r->target >= X86_MEM_USER_END) ||
	    (calls && run_push(r, r->block->ip + r->block->code_size) == RUN_FAILED))
		return RUN_FAILED;
	return RUN_BRANCHED;
}

static __always_inline enum x86_outcome run_return(struct x86_run *r)
{
	u64 top = *run_slot(r, X86_RSP);

	if (!run_read(r, top, 8, &r->target) || unlikely(r->target >= X86_MEM_USER_END))
		return RUN_FAILED;
	*run_slot(r, X86_RSP) = top + r->op->imm;
	return RUN_BRANCHED;
}

#endif /* ITRACE_X86_TRANSFER_H */
