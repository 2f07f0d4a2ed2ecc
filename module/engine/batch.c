// SPDX-License-Identifier: GPL-2.0
/*
 * The fast engine's loop: finds or translates a block, runs a chain from it, records that.
 *
 * A batch has interrupts off from start to end, so to the rest of the kernel
 * (signals, rseq, ptrace) its instructions all happened before the exception.
 */

#include <linux/sched.h>
#include <linux/uaccess.h>

#include "block/budget.h"
#include "engine/actions.h"
#include "engine/batch.h"
#include "engine/checkpoint.h"
#include "engine/heat.h"
#include "filter/follow_call.h"
#include "filter/watch.h"
#include "machine.h"
#include "stream/count.h"
#include "stream/cpu_state.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"

/* Where a step's handler starts with interrupts on, an rseq abort may be due by now. */
#define KERNEL_WORK		(_TIF_NEED_RESCHED | _TIF_SIGPENDING | _TIF_NOTIFY_SIGNAL | \
				 _TIF_NOTIFY_RESUME)

/* For mitigations against speculative execution that are too dear for each begin and end. */
#ifndef itrace_arch_before_batch
static void itrace_arch_before_batch(void) { }
static void itrace_arch_after_batch(void) { }
#endif

struct batch {
	struct itrace_cpu_state *state;
	struct itrace_output *out;
	struct itrace_mappings *mappings;
	struct itrace_window *window;
	const struct itrace_ranges *ranges;
	const struct itrace_spots *spots;
	u64 layout;
	int variant;
	int budget;
	unsigned int done;
	bool stamped;
	struct itrace_move move;
	bool follow_due;	/* for that */
	struct itrace_heat heat;
};

static bool may_go_on(const struct batch *batch)
{
	return batch->budget > 0 && !(read_thread_flags() & KERNEL_WORK);
}

static bool draft_from(struct batch *batch, u64 ip, unsigned int size)
{
	struct itrace_draft *draft = &batch->state->cache.draft;

	if (!itrace_machine_read(&batch->state->machine, draft->grains,
				 round_down(ip, ITRACE_CODE_GRAIN), itrace_grains_size(ip, size)))
		return false;
	itrace_machine_translate(itrace_draft_code(draft, ip), size, ip, batch->variant, draft);
	batch->budget -= ITRACE_TRANSLATION_COST * (draft->nr_insns + 1);
	return true;
}

/*
 * A block stays on one side of any range or spot, and within its page, so that
 * one test covers the stores that could change it. An instruction that is in two
 * pages therefore makes a block of its own.
 */
static struct itrace_block *translate(struct batch *batch, u64 ip)
{
	u64 size = min_t(u64, ITRACE_BLOCK_CODE, PAGE_SIZE - offset_in_page(ip));
	struct itrace_cache *cache = &batch->state->cache;
	struct itrace_draft *draft = &cache->draft;
	struct itrace_block *block;
	bool admitted = true;

	size = itrace_spots_distance(batch->spots, ip, size);
	if (!size)
		return NULL;
	if (batch->ranges) {
		const struct itrace_mapping *mapping = itrace_mappings_find(batch->mappings, ip);

		if (!mapping)
			return NULL;
		admitted = itrace_ranges_admit(batch->ranges, mapping, ip, &size);
	}
	if (!draft_from(batch, ip, size))
		return NULL;
	if (!draft->nr_insns && size < ITRACE_INSN_MAX && !offset_in_page(ip + size) &&
	    (!draft_from(batch, ip, ITRACE_INSN_MAX) ||
	     (draft->nr_insns > 1 && !draft_from(batch, ip, draft->insns[0].size))))
		return NULL;
	/* An empty block saves trying again for as long as these bytes stay. */
	if (!draft->nr_insns)
		draft->code_size = min_t(u64, size, ITRACE_INSN_MAX);

	block = itrace_cache_add(cache, ip, batch->layout, batch->variant);
	if (!admitted)
		block->span = ITRACE_SPAN_EXCLUDED;
	return block;
}

static struct itrace_block *enter_block(struct batch *batch, u64 ip)
{
	struct itrace_machine *machine = &batch->state->machine;
	struct itrace_block *block;

	if (!itrace_machine_enter(machine, ip))
		return NULL;
	block = itrace_cache_find(&batch->state->cache, ip, batch->layout, batch->variant);
	return block && itrace_machine_holds(machine, block) ? block : translate(batch, ip);
}

/* As itrace_record_ready(), and writes what has to come before the chain. */
static size_t begin_recording(struct batch *batch, struct itrace_block *block)
{
	struct itrace_output *out = batch->out;
	struct itrace_registers now;
	size_t room;

	itrace_machine_registers(&batch->state->machine, &now);
	/* Without its mapping the block does not run. */
	if (itrace_checkpoint_near(out) && itrace_mappings_find(batch->mappings, block->ip))
		itrace_checkpoint(batch->heat.thread, out, &(struct itrace_checkpoint) {
			.ip = block->ip,
			.registers = &now,
			.room = itrace_block_max(block) +
				block->nr_insns * itrace_insn_max(out->encoder.flags),
		});
	batch->budget -= itrace_state_take_cost(&batch->heat.thread->state);
	if (block->span != out->span)
		batch->budget -= ITRACE_DEFINITION_COST * block->nr_insns;
	room = itrace_record_ready(out, batch->mappings, block);
	if (!room)
		return 0;
	if (!batch->stamped && !block->atomic)
		itrace_record_stamp(out, itrace_now(), 0);
	batch->stamped = true;
	itrace_record_registers(out, &now, false);
	return room;
}

static void end_recording(struct batch *batch, u64 began)
{
	struct itrace_journal *journal = &batch->state->journal;
	struct itrace_writer *writer = batch->out->writer;

	if (began && journal->tally)
		itrace_record_stamp(batch->out, began, itrace_now());
	itrace_record_journal(batch->out, journal);
	if (writer->registers.known)
		itrace_machine_registers(&batch->state->machine, &writer->registers);
}

/* Runs and accounts for @limit instructions at most, from @block on. Returns how many. */
static unsigned int run_chain(struct batch *batch, struct itrace_block *block, u64 limit,
			      bool in_stretch)
{
	bool record = in_stretch && block->span != ITRACE_SPAN_EXCLUDED;
	struct itrace_journal *journal = &batch->state->journal;
	struct itrace_output *out = batch->out;
	bool counts_only = out->mode == ITRACE_MODE_COUNT;
	unsigned int done;
	u64 began = 0;

	if (record && !counts_only && block->nr_insns <= limit)
		limit = min_t(u64, limit, begin_recording(batch, block));
	if (block->nr_insns > limit)
		return 0;
	if (block->atomic && record && !counts_only) {
		batch->budget -= ITRACE_ATOMIC_COST;
		began = itrace_fenced_now();
	}

	journal->limit = min_t(u64, limit, began ? 1 : itrace_heat_chain_limit(&batch->heat));
	journal->span = in_stretch && !counts_only ? block->span : 0;
	batch->budget -= itrace_machine_execute(&batch->state->machine, block, journal);
	done = itrace_tallied(journal->tally, ITRACE_TALLY_INSN);

	if (batch->window->state == ITRACE_WINDOW_OPEN) {
		itrace_count_tally(out, journal->tally, record);
		if (!record)
			itrace_record_skip(out, done);
		else if (!counts_only)
			end_recording(batch, began);
	}
	return done;
}

/* It is not left to a step, which reads its values back when other threads may have changed them. */
static unsigned int run_if_atomic(struct batch *batch, u64 ip)
{
	struct itrace_block *block = enter_block(batch, ip);

	return block && block->atomic ? run_chain(batch, block, 1, true) : 0;
}

/* Returns whether it stopped at an instruction that no block can hold. */
static bool run_blocks(struct batch *batch, u64 ip)
{
	struct itrace_journal *journal = &batch->state->journal;
	struct itrace_window *window = batch->window;
	struct itrace_stretch stretch = itrace_window_stretch(window);
	bool unsupported = false, between_blocks = false;
	u64 total = 0;

	while (!batch->follow_due && may_go_on(batch) &&
	       !itrace_heat_before_chain(&batch->heat, ip, batch->done + total)) {
		struct itrace_block *block = enter_block(batch, ip);
		unsigned int done;

		between_blocks = false;
		unsupported = !block || !block->nr_insns;
		if (block && unsupported)
			itrace_heat_after_chain(&batch->heat, block, NULL);
		if (unsupported)
			break;
		journal->floor = window->floor;
		journal->ceiling = window->ceiling;
		done = run_chain(batch, block, stretch.length - total, stretch.record);
		if (!done)
			break;
		total += done;
		batch->budget -= ITRACE_CHAIN_COST;
		itrace_heat_after_chain(&batch->heat, block, journal);
		if (journal->stuck) {
			unsupported = !(*journal->end)->nr_insns;
			break;
		}
		ip = journal->ip;
		batch->move = (struct itrace_move) {
			journal->end[-1]->last_kind, ip, journal->sp, journal->link
		};
		batch->follow_due = itrace_follow_due(window, &batch->move);
		between_blocks = !batch->follow_due;
	}
	if (between_blocks && stretch.record && total < stretch.length &&
	    itrace_output_has_values(batch->out))
		total += run_if_atomic(batch, ip);

	itrace_window_advance(window, batch->out, total);
	batch->done += total;
	return unsupported;
}

/* As for the processor's steps, a record needs its mapping, and room to spare. */
static bool can_record_step(const struct batch *batch, u64 ip)
{
	return batch->out->mode == ITRACE_MODE_COUNT ||
	       (!itrace_output_low(batch->out) && itrace_mappings_find(batch->mappings, ip));
}

static bool stand_in(struct batch *batch, struct itrace_step *step, struct pt_regs *regs)
{
	u64 began = batch->out->mode == ITRACE_MODE_COUNT ? 0 : itrace_fenced_now();

	if (!itrace_machine_stand_in(&batch->state->machine, step, regs,
				     itrace_output_has_values(batch->out), &batch->budget))
		return false;
	step->executed.began = step->executed.atomic || itrace_stamp_due(batch->out) ? began : 0;
	return true;
}

unsigned int itrace_run_batch(struct itrace_task *thread, struct pt_regs *regs,
			      struct itrace_output *out)
{
	struct itrace_breakpoints *breakpoints = itrace_task_breakpoints(thread);
	struct itrace_mappings *mappings = itrace_task_mappings(thread);
	struct itrace_window *window = &thread->window;
	struct itrace_step *step = &thread->step;
	u64 counted = out->stats[ITRACE_COUNT_INSTRUCTIONS];
	struct batch batch = {
		.state = this_cpu_read(itrace_cpu_state),
		.out = out,
		.mappings = mappings,
		.window = window,
		.ranges = itrace_output_ranges(out),
		.spots = itrace_spots_of(breakpoints),
		.layout = itrace_mappings_layout(mappings),
		.budget = ITRACE_BATCH_BUDGET,
	};
	struct itrace_machine *machine = &batch.state->machine;

	batch.layout ^= itrace_cut_key(batch.ranges, batch.spots);
	batch.heat = (struct itrace_heat) {
		.thread = thread,
		.region = itrace_region_for(thread, out, breakpoints),
		.machine = machine,
		.ranges = batch.ranges,
		.spots = batch.spots,
		.budget = &batch.budget,
	};
	if (itrace_heat_before_chain(&batch.heat, instruction_pointer(regs), 0))
		return 0;

	pagefault_disable();
	itrace_arch_before_batch();
	/* Other threads are told by the return hook. */
	while (itrace_window_stepped(window) && !window->others_must_seek && may_go_on(&batch)) {
		const struct itrace_window *watcher = itrace_watching(window, out) ? window : NULL;
		bool unsupported;

		batch.variant = itrace_machine_begin(machine, step, regs, watcher);
		if (batch.variant < 0)
			break;
		if (itrace_output_has_values(out))
			batch.variant |= ITRACE_VARIANT_RESULTS;
		unsupported = run_blocks(&batch, instruction_pointer(regs));
		itrace_machine_end(machine, regs);

		if (unlikely(batch.follow_due)) {
			batch.follow_due = false;
			batch.budget -= ITRACE_STAND_IN_COST;
			itrace_follow(window, out, itrace_suspended_of(breakpoints), &batch.move,
				      regs);
			itrace_window_note_state(window, out);
			continue;
		}
		if (batch.spots)
			thread->before = *regs;
		if (!unsupported || !itrace_window_stepped(window) ||
		    itrace_heat_before_chain(&batch.heat, instruction_pointer(regs), UINT_MAX) ||
		    !can_record_step(&batch, instruction_pointer(regs)) ||
		    !stand_in(&batch, step, regs))
			break;
		step->executed.interpreted = true;
		itrace_account_step(thread, out, mappings, &step->executed);
		step->executed.interpreted = false;
		step->nr_executed = 0;
		batch.heat.stuck = false;
	}
	itrace_arch_after_batch();
	pagefault_enable();
	itrace_heat_after_batch(&batch.heat, out, regs, batch.done);

	out->stats[ITRACE_STAT_INTERPRETED] += out->stats[ITRACE_COUNT_INSTRUCTIONS] - counted;
	return batch.done;
}
