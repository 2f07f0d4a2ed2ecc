// SPDX-License-Identifier: GPL-2.0
/* A line for each call stack, outermost function first, with its own cost: "main;parse 189". */
#include <strings.h>

#include "formats/builtin.h"
#include "formats/cycles.h"
#include "formats/frames.h"

enum cost { COST_INSTRUCTIONS, COST_LOADS, COST_STORES, COST_CYCLES, COSTS };

struct stack_key {
	const struct itrace_thread *thread;	/* NULL unless threads are kept apart */
	const struct itrace_path *path;
};

struct stack_cost {
	struct stack_key key;
	uint64_t cost;
};

struct folded {
	enum cost cost;
	bool by_thread;
	struct itrace_table stacks;
	struct stack_cost *last;
};

static int folded_begin(struct itrace_conversion *conversion)
{
	static const char *const names[COSTS] = { "instructions", "loads", "stores", "cycles" };
	const char *name = itrace_option(conversion, "cost");
	struct folded *folded = conversion->state;

	folded->by_thread = itrace_option(conversion, "threads");
	for (folded->cost = 0; folded->cost < COSTS; folded->cost++) {
		if (!strcasecmp(names[folded->cost], name))
			return take_inlined_option(conversion);
	}
	return itrace_fail(EINVAL, "the cost is instructions, loads, stores or cycles, not '%s'", name);
}

static uint64_t cost_of(struct itrace_reader *reader, const struct itrace_event *event, enum cost cost)
{
	uint64_t count = 0;

	if (cost == COST_INSTRUCTIONS)
		return event->block.code->insn_count;
	if (cost == COST_CYCLES)
		return block_cycles(reader, event);
	for (size_t i = 0; i < event->block.access_count; i++)
		count += event->block.accesses[i].store == (cost == COST_STORES);
	return count;
}

static int folded_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct folded *folded = conversion->state;
	struct stack_key key;

	if (event->type != ITRACE_EVENT_BLOCK)
		return 0;
	if (folded->cost == COST_CYCLES && !has_cycles(event))
		return itrace_fail(ENODATA, NO_CYCLES);
	if ((folded->cost == COST_LOADS || folded->cost == COST_STORES) &&
	    !(event->chunk_flags & ITRACE_CHUNK_ACCESSES))
		return itrace_fail(ENODATA, "a branch trace lacks loads and stores; record with --mode step");
	key.thread = folded->by_thread ? event->thread : NULL;
	key.path = itrace_path_of(conversion->reader, itrace_stack(conversion->reader), false);
	if (!key.path)
		return -ENOMEM;
	if (!folded->last || memcmp(&folded->last->key, &key, sizeof(key)) != 0)
		folded->last = itrace_table_get(&folded->stacks, &key, sizeof(key),
						sizeof(*folded->last));
	if (!folded->last)
		return -ENOMEM;
	folded->last->cost += cost_of(conversion->reader, event, folded->cost);
	return 0;
}

/* A number at the end of a stack would be read as the first cost of a differential graph. */
static const char *reserved_in(const char *name)
{
	const char *space = strrchr(name, ' ');

	return space && !space[1 + strspn(space + 1, "0123456789.")] ? "; " : ";";
}

static void print_path(FILE *out, const struct itrace_path *path)
{
	if (path->caller) {
		print_path(out, path->caller);
		print(out, ";");
	}
	itrace_print_name(out, path->function->name, reserved_in(path->function->name));
	if (path->function->inlined)
		print(out, "_[i]");
}

static int folded_end(struct itrace_conversion *conversion)
{
	const struct folded *folded = conversion->state;
	FILE *out = conversion->out;

	for (size_t i = 0; i < folded->stacks.count && !ferror(out); i++) {
		const struct stack_cost *stack = folded->stacks.entries[i];
		const struct itrace_thread *thread = stack->key.thread;

		if (!stack->cost)
			continue;
		if (thread) {
			itrace_print_name(out, thread->name, ";");
			fprintf(out, "-%u/%u;", thread->pid, thread->tid);
		}
		print_path(out, stack->key.path);
		print(out, " ");
		print_decimal(out, stack->cost);
		print(out, "\n");
	}
	return 0;
}

static void folded_release(struct itrace_conversion *conversion)
{
	struct folded *folded = conversion->state;

	itrace_table_clear(&folded->stacks);
}

static const struct itrace_format_option options[] = {
	{ "cost", "WHAT", "instructions", "what to count: instructions, loads, stores or cycles" },
	{ "threads", NULL, NULL, "begin each stack with its thread" },
	NO_INLINED_OPTION,
	{}
};

const struct itrace_format format_folded = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "folded",
	.summary = "call stacks with their costs, for flame graphs",
	.options = options,
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS,
	.state_size = sizeof(struct folded),
	.begin = folded_begin,
	.event = folded_event,
	.end = folded_end,
	.release = folded_release,
};
