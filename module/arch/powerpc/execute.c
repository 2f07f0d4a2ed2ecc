// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a chain of blocks. User access stays open throughout: opening it takes
 * two context synchronizations, and closing it may flush the data cache.
 */

#include <linux/ptrace.h>

#include <asm/disassemble.h>
#include <asm/sstep.h>

#include "filter/watch.h"
#include "machine.h"
#include "opcodes.h"

/* In interpreted instructions. It stands for the cache misses that go with it too. */
#define WALK_COST	8
/* One of ours takes this many of the budget's, as it is decoded every time. */
#define INSN_COST	2

struct run {
	struct itrace_machine *machine;
	struct pt_regs *regs;
	u64 *data;
	bool taken;
	u64 target;
};

static __always_inline void compute(struct pt_regs *regs, const struct instruction_op *op)
{
	if (op->type & SETREG)
		regs->gpr[op->reg % 32U] = op->val;
	if (op->type & SETCC)
		regs->ccr = op->ccval;
	if (op->type & SETXER)
		regs->xer = op->xerval;
}

/* The top half of the result is undefined, so only the instruction itself gives the processor's. */
static __always_inline void divide_words(struct pt_regs *regs, u32 word)
{
	unsigned long a = regs->gpr[get_ra(word)], b = regs->gpr[get_rb(word)], quotient;

	if (get_xop(word) == XOP_DIVW)
		asm("divw %0,%1,%2" : "=r" (quotient) : "r" (a), "r" (b));
	else
		asm("divwu %0,%1,%2" : "=r" (quotient) : "r" (a), "r" (b));
	regs->gpr[get_rt(word)] = quotient;
}

static __always_inline void accessed(struct run *r, const struct instruction_op *op, u64 value)
{
	if (op->type & UPDATE)
		r->regs->gpr[op->update_reg % 32U] = op->ea;
	*r->data++ = op->ea;
	*r->data++ = value;
}

static __always_inline bool load(struct run *r, const struct instruction_op *op)
{
	struct ppc_reservation *reservation = r->machine->reservation;
	unsigned int size = GETSIZE(op->type);
	u64 value;

	if (!ppc_tlb_find(r->machine, op->ea, size) ||
	    !ppc_load(ppc_user_address(op->ea), size, &value))
		return false;
	if (unlikely(reservation->size && !reservation->spoiled))
		ppc_reservation_note_load(reservation, op->ea, size, value);
	accessed(r, op, value);

	if (op->type & SIGNEXT)
		value = sign_extend64(value, 8 * size - 1);
	else if (op->type & BYTEREV)
		value = ppc_reverse(value, size);
	r->regs->gpr[op->reg % 32U] = value;
	return true;
}

static __always_inline bool load_and_reserve(struct run *r, const struct instruction_op *op)
{
	struct ppc_reservation *reservation = r->machine->reservation;
	unsigned int size = GETSIZE(op->type);

	if (!IS_ALIGNED(op->ea, size) || ppc_starved(reservation) || !load(r, op))
		return false;
	ppc_reserve(reservation, op->ea, size, &r->regs->gpr[op->reg % 32U]);
	return true;
}

static __always_inline bool store(struct run *r, const struct instruction_op *op)
{
	const struct itrace_window *watcher = r->machine->watcher;
	unsigned int size = GETSIZE(op->type);
	const struct ppc_page *page = ppc_tlb_find(r->machine, op->ea, size);

	if (!page || !page->writable || (watcher && itrace_watch_near(watcher, op->ea, size)) ||
	    !ppc_store(ppc_user_address(op->ea), size, op->val))
		return false;
	r->machine->reservation->spoiled = true;
	accessed(r, op, op->val);
	return true;
}

static __always_inline void branch(struct run *r, const struct instruction_op *op)
{
	r->taken = op->type & BRTAKEN;
	r->target = round_down(op->val, sizeof(u32));
	if (op->type & SETLK)
		r->regs->link = r->regs->nip + sizeof(u32);
	if (op->type & DECCTR)
		r->regs->ctr--;
}

static __always_inline unsigned long *special_register(struct pt_regs *regs, int spr)
{
	return spr == SPRN_LR ? &regs->link : &regs->ctr;
}

/*
 * The program may count on a branch or a dependency before an isync, which the
 * interpreter does not keep. The strongest barrier covers that and the others.
 */
static __always_inline void order_accesses(void)
{
	mb(); /* every earlier access before every later one */
	isync();
}

/* Returns false, with nothing changed, if the instruction is the processor's. */
static __always_inline bool run_instruction(struct run *r, enum ppc_action action, ppc_inst_t inst)
{
	struct pt_regs *regs = r->regs;
	struct instruction_op op;
	bool computed = analyse_instr(&op, regs, inst) > 0;

	/* A conditional trap is a computation, unless it fires. */
	if (likely(action == PPC_DO_COMPUTE)) {
		if (computed)
			compute(regs, &op);
		return computed;
	}
	if (action == PPC_DO_LOAD)
		return load(r, &op);
	if (action == PPC_DO_STORE)
		return store(r, &op);
	if (action == PPC_DO_LARX)
		return load_and_reserve(r, &op);

	if (action == PPC_DO_BRANCH)
		branch(r, &op);
	else if (action == PPC_DO_MOVE_FROM)
		regs->gpr[op.reg % 32U] = *special_register(regs, op.spr);
	else if (action == PPC_DO_MOVE_TO)
		*special_register(regs, op.spr) = op.val;
	else if (action == PPC_DO_DIVIDE_WORD)
		divide_words(regs, ppc_inst_val(inst));
	else if (action == PPC_DO_BARRIER)
		order_accesses();
	return true;
}

/* Returns how many instructions completed. */
static __always_inline unsigned int run_block(struct run *r, const struct itrace_block *block)
{
	const u8 *actions = (const u8 *)block->ops, *code = block->code;
	unsigned int done;

	r->taken = false;
	for (done = 0; actions[done] != PPC_DO_END; done++) {
		ppc_inst_t inst = ppc_inst_read((const u32 *)code);

		if (!run_instruction(r, actions[done], inst))
			break;
		code += ppc_inst_len(inst);
		r->regs->nip += ppc_inst_len(inst);
	}
	if (r->taken)
		r->regs->nip = r->target;
	return done;
}

/* Returns the block that the chain goes on with, if any. */
static struct itrace_block *follow(struct itrace_machine *machine, struct itrace_block *block,
				   struct itrace_journal *journal)
{
	u64 ip = machine->regs->nip;
	bool taken = itrace_branch_taken(block->last_kind, block->ip + block->code_size, ip);
	struct itrace_block *next;

	journal->ip = ip;
	next = itrace_journal_follow(journal, block, taken, ip, machine->regs->gpr[1]);
	if (!next || !itrace_machine_enter(machine, ip))
		return NULL;
	if (likely(itrace_machine_holds(machine, next)))
		return next;
	itrace_journal_unlink(block, taken);
	return NULL;
}

unsigned int itrace_machine_execute(struct itrace_machine *machine, struct itrace_block *block,
				    struct itrace_journal *journal)
{
	struct run r = { .machine = machine, .regs = machine->regs, .data = journal->data };

	machine->walks = 0;
	itrace_journal_begin(journal);
	ppc_user_access_begin();
	do {
		unsigned int done = run_block(&r, block);

		if (unlikely(!done || done < block->nr_insns)) {
			itrace_journal_stick(journal, block, done);
			break;
		}
		block = follow(machine, block, journal);
	} while (block);
	user_access_end();

	journal->sp = r.regs->gpr[1];
	journal->link = r.regs->link;
	return INSN_COST * itrace_tallied(journal->tally, ITRACE_TALLY_INSN) +
	       WALK_COST * machine->walks;
}
