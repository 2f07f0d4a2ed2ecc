// SPDX-License-Identifier: GPL-2.0
/*
 * The fast engine's loop: finds or translates a block, runs it, records it.
 *
 * A batch has interrupts off from start to end, so to the rest of the kernel
 * (signals, rseq, ptrace) its instructions all happened before the exception.
 */

#include <linux/sched.h>

#include <asm/debugreg.h>
#include <asm/prctl.h>

#include "arch.h"
#include "cache.h"
#include "count.h"
#include "inspect.h"
#include "interp/interp.h"
#include "mem.h"
#include "regs.h"
#include "rep.h"
#include "watch.h"

/* Bounds the time with interrupts off. The unit is one interpreted instruction. */
#define BATCH_BUDGET		4096
#define TRANSLATION_COST	16

#define VARIANT_NO_CALLS	ITRACE_VARIANT_ARCH

/* Blocks are cut to fit the ranges, so their id joins the layout in a block's key. */
#define RANGES_SHIFT		40

struct batch {
	struct x86_cpu cpu;
	struct x86_mem mem;
	u8 code[ITRACE_BLOCK_CODE];

	struct itrace_output *out;
	struct itrace_space *space;
	struct itrace_scope *scope;
	const struct itrace_ranges *ranges;
};

static DEFINE_PER_CPU(struct batch, batches);

static bool interpretable(struct pt_regs *regs)
{
	/* Only the processor raises these traps and faults. */
	return user_64bit_mode(regs) && !(regs->flags & (X86_EFLAGS_TF | X86_EFLAGS_AC)) &&
	       !hw_breakpoint_active();
}

static bool has_shadow_stack(void)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return current->thread.features & ARCH_SHSTK_SHSTK;
#else
	return false;
#endif
}

static bool kernel_has_work(void)
{
	return read_thread_flags() & (_TIF_NEED_RESCHED | _TIF_SIGPENDING | _TIF_NOTIFY_SIGNAL);
}

/* A block stays within its page, so that one permission covers it, and on one side of any range. */
static struct itrace_block *translate(struct batch *batch, u64 ip, u64 layout, unsigned int variant)
{
	unsigned int options = variant & VARIANT_NO_CALLS ? X86_TRANSLATE_NO_CALLS : 0;
	u64 size = min(sizeof(batch->code), PAGE_SIZE - offset_in_page(ip));
	struct itrace_cache *cache = this_cpu_read(itrace_cache);
	struct itrace_draft *draft = &cache->draft;
	struct itrace_block *block;
	bool admitted = true;

	if (batch->ranges) {
		const struct itrace_mapping *mapping = itrace_space_find(batch->space, ip);

		if (!mapping)
			return NULL;
		admitted = itrace_ranges_admit(batch->ranges, mapping, ip, &size);
	}
	if (copy_from_user_nofault(batch->code, x86_mem_pointer(&batch->mem, ip), size))
		return NULL;
	x86_translate(batch->code, x86_find_tag_nop(batch->code, size), ip, options, draft);
	/* An empty block saves trying again for as long as these bytes stay. */
	if (!draft->nr_insns) {
		draft->code_size = min_t(u64, size, sizeof(u64));
		memcpy(draft->code, batch->code, draft->code_size);
	}
	block = itrace_cache_add(cache, ip, layout, variant);
	block->excluded = !admitted;
	return block;
}

static __always_inline void account(struct batch *batch, struct itrace_block *block, bool record,
				    unsigned int done)
{
	struct x86_cpu *cpu = &batch->cpu;

	if (!record && batch->scope->window != ITRACE_WINDOW_OPEN)
		return;
	itrace_count_block(batch->out, block, done, cpu->regs.ip, record);
	if (likely(record && done == block->nr_insns))
		itrace_record_run(batch->out, block, cpu->data, cpu->regs.ip);
	else if (record)
		itrace_record_partial(batch->out, block, done, cpu->data, cpu->regs.ip);
	else
		itrace_record_skip(batch->out, done);
}

static void run_blocks(struct batch *batch)
{
	struct itrace_stretch stretch = itrace_scope_stretch(batch->scope);
	unsigned int variant = has_shadow_stack() ? VARIANT_NO_CALLS : 0;
	struct itrace_cache *cache = this_cpu_read(itrace_cache);
	u64 layout = itrace_space_layout(batch->space);
	struct x86_cpu *cpu = &batch->cpu;
	int budget = BATCH_BUDGET;
	bool returned = false;
	u64 total = 0;

	if (batch->ranges)
		layout += batch->ranges->id << RANGES_SHIFT;

	while (budget > 0 && !returned && !kernel_has_work()) {
		u64 ip = cpu->regs.ip;
		struct itrace_block *block;
		unsigned int done;
		bool record;

		if (!x86_mem_enter(&batch->mem, ip))
			break;
		block = itrace_cache_find(cache, ip, layout, variant);
		if (unlikely(!block || !x86_mem_holds(&batch->mem, block))) {
			block = translate(batch, ip, layout, variant);
			if (!block)
				break;
			budget -= TRANSLATION_COST * block->nr_insns;
		}
		record = stretch.record && !block->excluded;
		if (!block->nr_insns || block->nr_insns > stretch.length - total ||
		    (record && !itrace_record_ready(batch->out, batch->space, block)))
			break;

		done = x86_execute(cpu, block);
		account(batch, block, record, done);
		total += done;
		budget -= done;
		if (unlikely(done < block->nr_insns))
			break;
		returned = itrace_scope_left(batch->scope, cpu->regs.gpr[X86_RSP]) &&
			   itrace_kind_is_branch(block->last_kind);
	}

	itrace_scope_advance(batch->scope, batch->out, total);
	if (returned)
		itrace_scope_stop(batch->scope, batch->out);
}

void itrace_arch_interpret(struct itrace_step *step, struct pt_regs *regs,
			   struct itrace_output *out, struct itrace_space *space,
			   struct itrace_scope *scope)
{
	u64 counted = out->stats[ITRACE_COUNT_INSTRUCTIONS];
	struct batch *batch = this_cpu_ptr(&batches);
	struct itrace_arch_state *state = &step->arch;
	struct x86_cpu *cpu = &batch->cpu;

	if (!interpretable(regs))
		return;
	batch->out = out;
	batch->space = space;
	batch->scope = scope;
	batch->ranges = itrace_output_ranges(out);

	pagefault_disable();
	x86_mem_begin(&batch->mem, itrace_watching(scope, out) ? scope : NULL);
	cpu->mem = &batch->mem;
	x86_regs_load(&cpu->regs, regs, BIT(X86_FS) | BIT(X86_GS));
	if (state->rep) {
		/* The processor did the first iteration and will do the last. */
		if (x86_mem_enter(&batch->mem, regs->ip))
			x86_rep_advance(cpu, &state->insn, BATCH_BUDGET);
		x86_regs_store(regs, &cpu->regs);
		x86_rep_update(state, regs);
	} else {
		x86_cpu_begin(cpu);
		run_blocks(batch);
		x86_cpu_end(cpu);
		x86_regs_store(regs, &cpu->regs);
	}
	pagefault_enable();

	out->stats[ITRACE_STAT_INTERPRETED] += out->stats[ITRACE_COUNT_INSTRUCTIONS] - counted;
}
