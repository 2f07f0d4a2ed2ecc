// SPDX-License-Identifier: GPL-2.0
/* Plans a block and emits its copy, the same each time. */

#include <asm/cpufeature.h>

#include "compile.h"

const size_t itrace_compiler_size = sizeof(struct itrace_compiler);

_Static_assert(sizeof(struct x86_slots) <= ITRACE_SLOTS_SIZE, "the slots fit");
_Static_assert(ITRACE_HEAD_SIZE + ITRACE_BLOCK_INSNS * (3 * sizeof(u64) + ITRACE_VALUE_MAX) +
	       sizeof(struct x86_logged_registers) <= ITRACE_ENTRY_MAX, "an entry fits");

/* A store to the thread's rseq_cs is told by its address, so the interpreter must see it first. */
static bool may_announce(const struct x86_plan *plan)
{
	return plan->insn.use == X86_USE_STORE && plan->insn.memory_size == sizeof(u64) &&
	       plan->insn.encoding == X86_LEGACY && plan->insn.map == X86_MAP_PRIMARY &&
	       !x86_is_x87(&plan->insn);
}

static unsigned int place(struct itrace_compiler *c, unsigned int size)
{
	c->entry_size += size;
	return c->entry_size - size;
}

static void place_sites(struct itrace_compiler *c, struct x86_plan *plan)
{
	unsigned int i;

	if (plan->insn.special == X86_SPECIAL_REP)
		c->entry_size = sizeof(struct x86_rep_entry);
	else if (plan->insn.lanes.kind)
		c->entry_size = sizeof(struct x86_lanes_entry);
	for (i = 0; c->options & ITRACE_CHUNK_ACCESSES && i < plan->nr_sites; i++)
		plan->sites[i].at =
			place(c, (1 + itrace_value_words(plan->sites[i].size)) * sizeof(u64));
	if (x86_has_result_site(plan))
		plan->result_at = place(c, 2 * sizeof(u64));
}

static bool is_timed(const struct itrace_compiler *c, const struct x86_plan *plan)
{
	return c->options & ITRACE_COPY_TIMED && x86_is_atomic(&plan->insn);
}

static bool stands_alone(const struct itrace_compiler *c, const struct x86_plan *plan)
{
	return plan->irregular || is_timed(c, plan);
}

static void plan_instructions(struct itrace_compiler *c, const u8 *code, u64 ip, unsigned int size,
			      unsigned int seen)
{
	unsigned int at = 0;

	c->count = 0;
	c->entry_size = ITRACE_HEAD_SIZE;
	while (c->count < ITRACE_BLOCK_INSNS) {
		struct x86_plan *plan = &c->plans[c->count];

		if (x86_decode(code + at, size - at, true, &plan->insn))
			return;
		plan->code = code + at;
		plan->end = ip + at + plan->insn.size;
		if (!x86_plan(plan, x86_logs_values(c)) || (at && stands_alone(c, plan)) ||
		    (c->options & ITRACE_COPY_NO_ATOMICS && x86_is_atomic(&plan->insn)) ||
		    (at >= seen && may_announce(plan)))
			return;
		place_sites(c, plan);
		at += plan->insn.size;
		c->count++;
		if (plan->method == X86_BRANCH || stands_alone(c, plan))
			return;
	}
}

static void plan_block(struct itrace_compiler *c, const u8 *code, u64 ip, unsigned int size,
		       unsigned int seen)
{
	plan_instructions(c, code, ip, size, seen);
	c->places = (struct itrace_places) {};
	if (!c->count)
		return;
	if (c->plans->result == X86_RESULT_ALL)
		c->places.after = place(c, sizeof(struct x86_logged_registers));
	/* Such a rep changes the flags or rax on its way, and may be stopped there. */
	if (c->options & ITRACE_COPY_REGISTERS ||
	    (c->places.after && c->plans->insn.special == X86_SPECIAL_REP))
		c->places.before = place(c, sizeof(struct x86_logged_registers));
	if (is_timed(c, c->plans))
		c->places.times = place(c, 2 * sizeof(u64));
}

unsigned int itrace_compiler_plan(struct itrace_area *area, u64 ip, unsigned int size,
				  unsigned int seen, unsigned int options)
{
	struct itrace_compiler *c = area->compiler;
	struct itrace_draft *draft = &area->draft;
	const u8 *code = itrace_draft_code(draft, ip);
	unsigned int i, j;

	/* The first 64-bit processors lack lahf. */
	size = boot_cpu_has(X86_FEATURE_LAHF_LM) ? x86_find_tag_nop(code, size) : 0;
	c->options = options;
	plan_block(c, code, ip, size, seen);

	draft->nr_insns = c->count;
	draft->nr_sites = 0;
	draft->code_size = 0;
	draft->atomic = c->places.times;
	for (i = 0; i < c->count; i++) {
		const struct x86_plan *plan = &c->plans[i];

		draft->insns[i] = (struct itrace_block_insn){
			.size = plan->insn.size,
			.kind = plan->insn.kind,
			.nr_sites = plan->nr_sites + x86_has_result_site(plan),
		};
		draft->code_size += plan->insn.size;
		area->uses_x87 |= x86_is_x87(&plan->insn);
		for (j = 0; j < plan->nr_sites; j++)
			draft->sites[draft->nr_sites++] = (struct itrace_site) {
				plan->sites[j].size, plan->sites[j].store
			};
		if (x86_has_result_site(plan))
			draft->sites[draft->nr_sites++] = (struct itrace_site) {
				.size = sizeof(u64), .result = plan->result,
			};
	}
	return c->count && c->plans->irregular ? ITRACE_VARIANT_STEPPED : 0;
}

static void emit_instruction(struct itrace_compiler *c)
{
	if (c->places.times)
		x86_emit_time(c, false);
	if (c->plan->irregular)
		x86_emit_irregular(c);
	else
		x86_emit_accesses(c);
	c->assembler.now.owes = c->plan->result;
	if (c->places.after)
		x86_emit_registers(c, c->places.after);
	else if (c->plan->result)
		x86_emit_result(c);
	c->assembler.now.owes = false;
	if (c->places.times)
		x86_emit_time(c, true);
}

static void emit_block(struct itrace_area *area, const struct itrace_block *block,
		       struct itrace_copy *copy)
{
	struct itrace_compiler *c = area->compiler;
	unsigned int i;

	c->log_end = area->address - ITRACE_AREA_DATA + ITRACE_LOG_END;
	x86_emit_entry(c, copy, block->head);
	for (i = 0; i < c->count; i++) {
		c->plan = &c->plans[i];
		x86_make_way(c);
		if (c->options & ITRACE_COPY_GUARDED)
			x86_emit_guard(c, block);
		if (!i && c->places.before)
			x86_emit_registers(c, c->places.before);
		if (c->plan->method != X86_BRANCH)
			emit_instruction(c);
	}
	x86_emit_exits(c, copy);
}

bool itrace_compiler_emit(struct itrace_area *area, struct itrace_block *block)
{
	struct x86_assembler *a = &area->compiler->assembler;
	struct itrace_copy *copy = itrace_copy_of(block);

	*a = (struct x86_assembler) {
		.code = area->code, .at = area->code_used, .limit = area->gates,
	};
	copy->start = a->at;
	copy->places = area->compiler->places;
	block->head |= area->compiler->entry_size;
	emit_block(area, block, copy);
	if (a->at > a->limit)
		return false;
	area->code_used = a->at;
	return true;
}

struct x86_position x86_locate(struct itrace_area *area, const struct itrace_block *block,
			       u32 offset)
{
	struct itrace_copy copy = *itrace_copy_of(block);
	struct itrace_compiler *c = area->compiler;

	c->options = copy.options;
	plan_block(c, block->code, block->ip, block->code_size, block->code_size);
	c->assembler = (struct x86_assembler) { .at = copy.start, .probe = offset };
	emit_block(area, block, &copy);
	return c->assembler.found;
}
