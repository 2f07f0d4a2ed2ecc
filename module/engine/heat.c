// SPDX-License-Identifier: GPL-2.0
/*
 * A block is compiled from the interpreter's journal, for only that shows a restartable
 * sequence, which must run at its own address. Nor is the store that announces one
 * compiled: the kernel takes the announcement back if it finds the thread elsewhere.
 */

#include <linux/moduleparam.h>
#include <uapi/linux/rseq.h>

#include "block/budget.h"
#include "compiled/port.h"
#include "engine/heat.h"
#include "thread/wait.h"

/* Compiling a block costs as much as interpreting it a few dozen times, or as one trap. */
#define HOT			32
#define HEAT_OF_TRAP		(HOT / 2)
/* Instructions that a thread interprets before it gets a region. Short programs never do. */
#define WARM			(1 << 20)
#define WARMTH_OF_TRAP		(1 << 13)
/* Of the chain that follows a copy's exit, which is likely to lead back soon. */
#define DETOUR			64
#define RETRY_DELAY		HZ

static bool compile_at_once;
module_param(compile_at_once, bool, 0600);
MODULE_PARM_DESC(compile_at_once, "For testing: compile code the first time that it runs");

static u64 announcement_address(void)
{
	struct rseq __user *rseq = itrace_rseq_area(current);

	return rseq ? (unsigned long)rseq + offsetof(struct rseq, rseq_cs) : 0;
}

/* How much of @size bytes at @ip lies before the sequence that @section describes. */
static u64 before_section(u64 section, u64 ip, u64 size)
{
	u64 start, length;

	if (!section)
		return size;
	if (!itrace_arch_peek_user(section + offsetof(struct rseq_cs, start_ip), 8, &start) ||
	    !itrace_arch_peek_user(section + offsetof(struct rseq_cs, post_commit_offset), 8,
				   &length))
		return 0;
	return ip - start < length ? 0 : min(size, start - ip);
}

static bool was_refused(const struct itrace_diversion *copy)
{
	return copy->refused_at && jiffies - copy->refused_at < RETRY_DELAY;
}

static void ask_for(struct itrace_heat *heat, u64 ip)
{
	if (was_refused(&heat->thread->copy))
		return;
	heat->wants_worker = true;
	heat->wanted = ip;
}

/* Reads what may be compiled into the draft, and returns its size. */
static unsigned int read_code(struct itrace_heat *heat, const struct itrace_source *source, u64 ip,
			      u64 size, unsigned int *options)
{
	u64 in_page = PAGE_SIZE - offset_in_page(ip);
	struct page *first = itrace_arch_code_page(ip), *last = first;

	/* Only an instruction that is itself in two pages goes on into the second. */
	size = min(size, max_t(u64, in_page, ITRACE_INSN_MAX));
	if (size > in_page)
		last = itrace_arch_code_page(ip + in_page);
	if (!last) {
		size = in_page;
		last = first;
	}
	if (!first ||
	    !itrace_machine_read(heat->machine, heat->region->area->draft.grains,
				 round_down(ip, ITRACE_CODE_GRAIN), itrace_grains_size(ip, size)))
		return 0;
	if (!itrace_source_vouches_for(source, first) || !itrace_source_vouches_for(source, last))
		*options |= ITRACE_COPY_GUARDED;
	return size;
}

static struct itrace_block *compile(struct itrace_heat *heat, u64 ip, unsigned int seen,
				    u64 section)
{
	struct itrace_region *region = heat->region;
	struct itrace_process *process = region->process;
	const struct itrace_source *source;
	struct itrace_block *block;
	unsigned int options = 0;
	bool admitted = true;
	size_t definition;
	u64 size;

	source = itrace_process_source(process, ip);
	if (!source || region->area->full)
		ask_for(heat, ip);
	if (!source || region->area->full || itrace_process_changing(process))
		return NULL;

	size = min_t(u64, ITRACE_BLOCK_CODE, source->last - ip + 1);
	size = before_section(section, ip, itrace_spots_distance(heat->spots, ip, size));
	if (size && heat->ranges)
		admitted = itrace_ranges_admit(heat->ranges, source->mapping, ip, &size);
	/* It may be entered from code that the reader does not see. */
	if (heat->ranges && admitted && region->area->options & ITRACE_CHUNK_VALUES)
		options = ITRACE_COPY_REGISTERS;
	size = size ? read_code(heat, source, ip, size, &options) : 0;
	block = size ? itrace_area_add(region->area, ip, size, seen, options) : NULL;
	*heat->budget -= ITRACE_COMPILATION_COST * ((block ? block->nr_insns : 0) + 2);
	if (!block)
		return NULL;

	itrace_copy_of(block)->source = source;
	if (!admitted)
		block->span = ITRACE_SPAN_EXCLUDED;
	definition = itrace_definition_max(source->mapping, block);
	region->definitions += definition;
	region->widest_definition = max(region->widest_definition, definition);
	return block;
}

static void consider(struct itrace_heat *heat, struct itrace_block *block, unsigned int seen,
		     u64 section, const struct itrace_block *previous)
{
	struct itrace_area *area = heat->region->area;
	struct itrace_block *copy;

	if (block->heat < HOT || *heat->budget <= 0 || heat->wants_worker)
		return;
	block->heat = 0;
	copy = itrace_area_find(area, block->ip) ?: compile(heat, block->ip, seen, section);
	if (copy && previous && itrace_kind_is_indirect(previous->last_kind))
		itrace_area_add_gate(area, copy);
}

/* Moves @data past @block's. Returns whether the block announced a sequence, now in @section. */
static bool announces(const struct itrace_block *block, const u64 **data, u64 address, u64 *section)
{
	const struct itrace_site *site;
	bool found = false;

	for (site = block->sites; site < block->sites + block->nr_sites; site++) {
		if (site->store && **data == address) {
			*section = (*data)[1];
			found = true;
		}
		*data += 1 + itrace_value_words(site->size);
	}
	return found;
}

static void consider_chain(struct itrace_heat *heat, const struct itrace_journal *journal)
{
	u64 address = announcement_address(), section = heat->section;
	const struct itrace_block *previous = NULL;
	struct itrace_block *const *at;
	const u64 *data = journal->data;

	for (at = journal->blocks; at < journal->end; previous = *at++) {
		if (address && announces(*at, &data, address, &section))
			(*at)->heat = 0;
		consider(heat, *at, (*at)->code_size, section, previous);
	}
	if (journal->stuck)
		consider(heat, *at, 0, section, previous);
}

static bool warm(struct itrace_block *block, unsigned int amount)
{
	block->heat = min(block->heat + amount, HOT);
	return block->heat == HOT;
}

void itrace_heat_after_chain(struct itrace_heat *heat, struct itrace_block *block,
			     const struct itrace_journal *journal)
{
	struct itrace_diversion *copy = &heat->thread->copy;
	unsigned int extra = READ_ONCE(compile_at_once) ? HOT : 0;
	struct itrace_block *const *at;
	bool any = false;

	heat->stuck = !journal || (journal->stuck && !(*journal->end)->nr_insns);
	if (!heat->region)
		return;
	if (!journal) {
		warm(block, HEAT_OF_TRAP + extra);
		consider(heat, block, 0, heat->section, NULL);
		return;
	}
	extra += copy->just_left ? HEAT_OF_TRAP : 1;
	copy->just_left = false;
	copy->astray = false;
	for (at = journal->blocks; at < journal->end; at++)
		any |= warm(*at, extra);
	if (journal->stuck)
		any |= warm(*at, (*at)->nr_insns ? extra : HEAT_OF_TRAP + extra);
	if (any)
		consider_chain(heat, journal);
}

bool itrace_heat_before_chain(struct itrace_heat *heat, u64 ip, unsigned int done)
{
	struct itrace_diversion *copy = &heat->thread->copy;
	u64 address;

	if (!heat->region)
		return false;
	if (heat->wants_worker || (!copy->stalled && !copy->declined && !copy->astray &&
				   (done >= copy->patience || READ_ONCE(compile_at_once)) &&
				   itrace_area_find(heat->region->area, ip)))
		return true;
	address = announcement_address();
	/* If it cannot be read, neither can a descriptor at this address. */
	if (address && !itrace_arch_peek_user(address, sizeof(u64), &heat->section))
		heat->section = U64_MAX;
	return false;
}

unsigned int itrace_heat_chain_limit(const struct itrace_heat *heat)
{
	const struct itrace_diversion *copy = &heat->thread->copy;

	return heat->region && (copy->just_left || copy->astray) ? DETOUR : ITRACE_CHAIN_INSNS;
}

void itrace_heat_after_batch(struct itrace_heat *heat, struct itrace_output *out,
			     struct pt_regs *regs, unsigned int done)
{
	struct itrace_diversion *copy = &heat->thread->copy;
	struct itrace_share *share = &heat->thread->share;
	struct itrace_region *region = heat->region;

	if (unlikely(READ_ONCE(share->refused))) {
		WRITE_ONCE(share->refused, false);
		copy->refused_at = jiffies;
		heat->wants_worker = false;
	}
	copy->stuck = heat->stuck;
	copy->declined = false;
	/* A thread that makes system calls often has no batch that is long enough by itself. */
	copy->patience -= min(copy->patience, done);
	copy->warmth = region ? 0 : min(copy->warmth + done, WARM);
	if (!region && (copy->warmth == WARM || READ_ONCE(compile_at_once)) &&
	    itrace_may_compile(heat->thread, out) &&
	    itrace_arch_may_divert(&heat->thread->step, regs))
		ask_for(heat, instruction_pointer(regs));

	if (region && region->area->full &&
	    (region->area->capacity == ITRACE_REGION_BLOCKS_MAX || was_refused(copy)))
		itrace_region_empty(region, region->area->options);
	if (!heat->wants_worker)
		return;
	copy->warmth = 0;
	copy->awaits_worker = true;
	WRITE_ONCE(share->cpu, smp_processor_id());
	WRITE_ONCE(share->addr, heat->wanted);
	/* Pairs with itrace_process_serve(). */
	smp_store_release(&share->asked, true);
	itrace_ask_lookup(heat->thread, heat->wanted);
}

void itrace_heat_stepped(struct itrace_task *thread)
{
	struct itrace_diversion *copy = &thread->copy;

	if (copy->stuck && itrace_arch_compiles_step(&thread->step))
		copy->warmth += WARMTH_OF_TRAP;
	copy->stuck = false;
	copy->stalled = false;
}
