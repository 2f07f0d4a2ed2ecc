// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a chain of blocks. Every op is inlined into one loop: user access stays
 * open throughout, which allows no calls, and return thunks make those dear anyway.
 */

#include "alu.h"
#include "native.h"
#include "transfer.h"
#include "vector.h"

static __always_inline enum x86_outcome run_first_tier(struct x86_run *r, unsigned int handler)
{
	if (handler == OP_MOVE)
		return run_whole(r, run_a(r) & r->op->imm);
	if (handler == OP_LOAD_8)
		return run_load(r, 8);
	if (handler == OP_SUM)
		return run_whole(r, run_address(r));
	run_subtract(r, 0, 0);
	return run_jump_if_next(r);
}

static __always_inline enum x86_outcome run_second_tier(struct x86_run *r, unsigned int handler)
{
	switch (handler) {
	case OP_LOAD_4:
		return run_load(r, 4);
	case OP_STORE_8:
		return run_store(r, 8);
	case OP_SUB_4:
		run_subtract(r, 0, 32);
		return run_jump_if_next(r);
	case OP_AND_8:
		run_logic(r, run_a(r) & run_b(r), 0);
		return run_jump_if_next(r);
	case OP_AND_4:
		run_logic(r, run_a(r) & run_b(r), 32);
		return run_jump_if_next(r);
	case OP_ADD:
		return run_add(r, 0, r->op->shift);
	case OP_PUSH:
		return run_push(r, run_b(r));
	default:
		return run_pop(r);
	}
}

static __always_inline enum x86_outcome run_third_tier(struct x86_run *r, unsigned int handler)
{
	switch (handler) {
	case OP_JUMP_IF:
		return run_jump_if(r, lazy_state(&r->lazy));
	case OP_JUMP:
		return run_jump(r, false);
	case OP_CALL:
		return run_jump(r, true);
	case OP_RETURN:
		return run_return(r);
	case OP_SUM_32:
		return run_whole(r, (u32)run_address(r));
	case OP_SUB:
		run_subtract(r, 0, r->op->shift);
		return run_jump_if_next(r);
	case OP_AND:
		run_logic(r, run_a(r) & run_b(r), r->op->shift);
		return run_jump_if_next(r);
	case OP_XOR:
		return run_logic(r, run_a(r) ^ run_b(r), r->op->shift);
	case OP_OR:
		return run_logic(r, run_a(r) | run_b(r), r->op->shift);
	case OP_LOAD_2:
		return run_load(r, 2);
	case OP_LOAD_1:
		return run_load(r, 1);
	case OP_STORE_4:
		return run_store(r, 4);
	case OP_STORE_1:
		return run_store(r, 1);
	case OP_SIGN_EXTEND:
		return run_sized(r, x86_sign_extend(run_b(r), r->op->size));
	case OP_SHL:
		return run_sized(r, run_a(r) << run_places(r, run_b(r)));
	case OP_SHR:
		return run_whole(r, run_cut(r, run_a(r)) >> run_places(r, run_b(r)));
	case OP_SAR:
		return run_shift_signed(r);
	case OP_ROR:
		return run_rotate_right(r, run_b(r));
	default:
		return run_sized(r, run_a(r) * run_b(r));
	}
}

static __always_inline enum x86_outcome run_fourth_tier(struct x86_run *r, unsigned int handler)
{
	const struct x86_op *op = r->op;

	switch (handler) {
	case OP_STORE_2:
		return run_store(r, 2);
	case OP_SELECT:
		return run_sized(r, x86_condition(&r->lazy, op) ? run_b(r) : run_a(r));
	case OP_SET:
		return run_whole(r, x86_condition(&r->lazy, op));
	case OP_EXTRACT:
		return run_whole(r, run_a(r) >> op->shift & op->imm);
	case OP_MERGE:
		return run_merge(r);
	case OP_LOAD_TO_MODIFY:
		return run_load_to_modify(r);
	case OP_STORE_MODIFIED: case OP_STORE_LOCKED:
		return run_store_modified(r, handler == OP_STORE_LOCKED);
	case OP_ADC:
		return run_add(r, lazy_carry(&r->lazy), op->shift);
	case OP_SBB:
		return run_subtract(r, lazy_carry(&r->lazy), op->shift);
	case OP_INC: case OP_DEC:
		return run_count(r, handler == OP_INC);
	case OP_ROL:
		return run_rotate_right(r, -run_b(r));
	case OP_MUL_HIGH:
		return run_multiply_high(r);
	case OP_SWAP_BYTES:
		return run_whole(r, __builtin_bswap64(run_b(r)) >> op->shift);
	case OP_NATIVE:
		return run_native(r);
	case OP_NATIVE_PAIR:
		return run_native_pair(r);
	case OP_RESULT:
		return run_result(r);
	case OP_FENCE:
		asm volatile("mfence; lfence" : : : "memory");
		return RUN_ON;
	case OP_JUMP_IF_PARITY:
		return run_jump_if(r, lazy_parity(&r->lazy));
	case OP_END:
		return RUN_ENDED;
	default:
		return RUN_FAILED;
	}
}

static __always_inline enum x86_outcome run_op(struct x86_run *r)
{
	unsigned int handler = r->op->handler;

	if (handler < OP_SECOND_TIER)
		return run_first_tier(r, handler);
	if (handler < OP_THIRD_TIER)
		return run_second_tier(r, handler);
	if (likely(handler < OP_FOURTH_TIER))
		return run_third_tier(r, handler);
	if (handler < OP_VECTOR_TIER)
		return run_fourth_tier(r, handler);
	return run_vector_tier(r, handler);
}

/* Returns whether the chain goes on, with the next block. */
static __always_inline bool run_follow(struct x86_run *r, struct itrace_journal *journal,
				       bool taken)
{
	u64 ip = taken ? r->target : r->block->ip + r->block->code_size;
	struct x86_mem *mem = &r->cpu->mem;
	struct itrace_block *next;

	journal->ip = ip;
	next = itrace_journal_follow(journal, r->block, taken, ip, *run_slot(r, X86_RSP));
	if (unlikely(!next))
		return false;
	if (unlikely(!x86_mem_holds(mem, next))) {
		itrace_journal_unlink(r->block, taken);
		return false;
	}
	/* Last, since what was compared must be from a page that may still be executed. */
	if (unlikely(x86_user_flushed(&mem->user)))
		return false;
	mem->code_pfn = x86_tlb_entry(mem, ip)->pfn;
	r->block = next;
	r->op = (const struct x86_op *)next->ops;
	return true;
}

/*
 * The frequent ops then share one page, within which an emulator links its jumps
 * directly. In a section of its own it needs no padding, which objtool would report.
 */
__aligned(PAGE_SIZE) __section(".text.interpreter")
void x86_execute(struct x86_cpu *cpu, struct itrace_block *block, struct itrace_journal *journal)
{
	struct x86_run r = {
		.cpu = cpu,
		.op = (const struct x86_op *)block->ops,
		.data = journal->data,
		.lazy = cpu->lazy,
		.block = block,
	};
	enum x86_outcome outcome;

	itrace_journal_begin(journal);
	x86_user_open();
	for (;;) {
		outcome = run_op(&r);
		if (outcome == RUN_ON)
			r.op = (const void *)r.op + r.op->length;
		else if (unlikely(outcome == RUN_FAILED) ||
			 !run_follow(&r, journal, outcome == RUN_BRANCHED))
			break;
	}
	x86_user_close();

	if (outcome == RUN_FAILED)
		itrace_journal_stick(journal, r.block, r.op->insn);
	journal->sp = cpu->regs.gpr[X86_RSP];
	cpu->regs.ip = journal->ip;
	cpu->lazy = r.lazy;
}
