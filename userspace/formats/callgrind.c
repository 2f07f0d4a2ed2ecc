// SPDX-License-Identifier: GPL-2.0
/* Valgrind's callgrind format: each instruction's own cost, and each call's inclusive one. */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/cycles.h"
#include "formats/frames.h"
#include "lib/base/util.h"

#define UNKNOWN	"???"

/* In the order of the "events:" line. A frame's notes hold its thread's at ENTER. */
enum cost { COST_INSTRUCTIONS, COST_LOADS, COST_STORES, COST_CYCLES, COSTS };

/* Code without a symbol may run as a part of several functions. */
struct block_cost {
	struct block_cost *next;
	const struct itrace_function *function;
	uint64_t runs;
	uint64_t *cycles;		/* each instruction's, or NULL */
	uint64_t accesses[][2];		/* each instruction's loads and stores */
};

struct call_key {
	const struct itrace_function *caller;
	const struct itrace_function *callee;
	const struct itrace_insn *site;
	const struct itrace_inlined *inlined;
};

struct call {
	struct call_key key;
	const struct itrace_line *line;
	uint64_t count;
	uint64_t costs[COSTS];
};

struct thread_cost {
	uint64_t costs[COSTS];
	struct itrace_array active;	/* of uint16_t, by name: its frames on the stack */
	bool ended;
};

/* A name is written in full once, and by its number from then on. */
struct label {
	const void *key;
	size_t number;
};

/* Readers take functions of one name and file for one, as with an inlined and a called copy. */
struct name {
	struct bytes key;
	size_t number;		/* from 1 */
};

struct callgrind {
	struct itrace_array blocks;	/* of struct block_cost * */
	struct itrace_array threads;
	struct itrace_table calls;
	struct table names;
	size_t name_count;
	struct itrace_array name_numbers;	/* of size_t, by function */
	bool has_accesses;
	bool has_cycles;

	/* For writing */
	struct itrace_table objects, files, functions;
	const struct itrace_function *function;
	const char *file;
	bool failed;
};

static struct block_cost *block_cost_of(struct callgrind *state, const struct itrace_block *block,
					const struct itrace_function *function)
{
	struct block_cost **link = itrace_array_at(&state->blocks, block->index, sizeof(void *));

	if (!link)
		return NULL;
	for (; *link; link = &(*link)->next) {
		if ((*link)->function == function)
			return *link;
	}
	*link = calloc(1, sizeof(**link) + block->insn_count * sizeof((*link)->accesses[0]));
	if (*link)
		(*link)->function = function;
	return *link;
}

static int count_cycles(struct block_cost *cost, struct thread_cost *thread, const uint64_t *shares,
			size_t count)
{
	cost->cycles = cost->cycles ?: calloc(count, sizeof(*cost->cycles));
	if (!cost->cycles)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		cost->cycles[i] += shares[i];
		thread->costs[COST_CYCLES] += shares[i];
	}
	return 0;
}

static int count_block(struct itrace_conversion *conversion, struct thread_cost *thread,
		       const struct itrace_event *event)
{
	const struct itrace_frame *frame = itrace_stack(conversion->reader);
	struct callgrind *state = conversion->state;
	struct block_cost *cost = block_cost_of(state, event->block.code, frame->function);
	const uint64_t *shares = cycles_of(conversion->reader, event);

	if (!cost)
		return -ENOMEM;
	cost->runs++;
	thread->costs[COST_INSTRUCTIONS] += event->block.code->insn_count;
	state->has_accesses |= event->chunk_flags & ITRACE_CHUNK_ACCESSES;
	for (size_t i = 0, insn = 0; i < event->block.access_count; i++) {
		bool store = event->block.accesses[i].store;

		while (event->block.access_ends[insn] <= i)
			insn++;
		cost->accesses[insn][store]++;
		thread->costs[COST_LOADS + store]++;
	}
	if (!shares)
		return 0;
	state->has_cycles = true;
	return count_cycles(cost, thread, shares, event->block.code->insn_count);
}

static const char *file_of(const struct itrace_line *line)
{
	static const char unknown[] = UNKNOWN;

	return line ? line->file : unknown;
}

static const struct itrace_line *first_line(struct itrace_reader *reader,
					    const struct itrace_function *function)
{
	const struct itrace_inlined *inlined;

	if (function->inlined || !function->object)
		return function->declared;
	inlined = itrace_inlined_at(reader, function->object, function->address);
	while (inlined && inlined->caller)
		inlined = inlined->caller;
	return inlined ? inlined->line : itrace_line_at(reader, function->object, function->address);
}

/* 0 if out of memory */
static size_t name_number(struct itrace_conversion *conversion,
			  const struct itrace_function *function)
{
	struct callgrind *state = conversion->state;
	size_t *number = itrace_array_at(&state->name_numbers, function->index, sizeof(*number));
	struct name *name;
	char *text;

	if (!number || *number)
		return number ? *number : 0;
	if (asprintf(&text, "%s:%s", file_of(first_line(conversion->reader, function)),
		     function->name) < 0)
		return 0;
	name = table_get(&state->names, text, strlen(text), sizeof(*name));
	free(text);
	if (name && !name->number)
		name->number = ++state->name_count;
	*number = name ? name->number : 0;
	return *number;
}

static int count_call(struct itrace_conversion *conversion, const struct thread_cost *thread,
		      const struct itrace_frame *frame, bool recursive)
{
	struct call_key key = {
		frame->caller->function, frame->function, frame->site, frame->inlined
	};
	struct callgrind *state = conversion->state;
	struct call *call = itrace_table_get(&state->calls, &key, sizeof(key), sizeof(*call));

	if (!call)
		return -ENOMEM;
	call->line = call->line ?: call_line(conversion->reader, frame);
	call->count += !frame->resumed;
	/* Readers add up a function's calls, and the outermost one holds the others' cost. */
	for (size_t i = 0; i < COSTS && !recursive; i++)
		call->costs[i] += thread->costs[i] - frame->notes[i];
	return 0;
}

static int follow_frame(struct itrace_conversion *conversion, struct thread_cost *thread,
			const struct itrace_event *event)
{
	const struct itrace_frame *frame = event->frame;
	size_t name = name_number(conversion, frame->function);
	uint16_t *active = name ? itrace_array_at(&thread->active, name, sizeof(*active)) : NULL;

	if (!active)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_ENTER) {
		++*active;
		memcpy(frame->notes, thread->costs, sizeof(thread->costs));
		return 0;
	}
	--*active;
	if (frame->caller)
		return count_call(conversion, thread, frame, *active);
	if (thread->ended) {
		free(thread->active.items);
		thread->active = (struct itrace_array){};
	}
	return 0;
}

static int callgrind_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct callgrind *state = conversion->state;
	struct thread_cost *thread;

	if (!event->thread)
		return 0;
	thread = itrace_array_at(&state->threads, event->thread->index, sizeof(*thread));
	if (!thread)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_BLOCK)
		return count_block(conversion, thread, event);
	if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return follow_frame(conversion, thread, event);
	thread->ended = event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_STOP;
	return 0;
}

static void write_label(struct itrace_conversion *conversion, const char *field,
			struct itrace_table *labels, const char *name)
{
	struct label *label = itrace_table_get(labels, &name, sizeof(name), sizeof(*label));
	struct callgrind *state = conversion->state;
	FILE *out = conversion->out;

	state->failed |= !label;
	if (!label)
		return;
	fprintf(out, "%s=(%zu)", field, label->number ?: labels->count);
	if (!label->number) {
		label->number = labels->count;
		print(out, " ");
		/* Readers skip the spaces before a name. */
		itrace_print_name(out, *name ? name : UNKNOWN, *name == ' ' ? " " : NULL);
	}
	print(out, "\n");
}

static const char *object_of(const struct itrace_function *function)
{
	return function->object ? function->object->path : file_of(NULL);
}

/* Makes @function and the file of @line the current ones. */
static void move_to(struct itrace_conversion *conversion, const struct itrace_function *function,
		    const struct itrace_line *line)
{
	struct callgrind *state = conversion->state;

	if (function != state->function) {
		print(conversion->out, "\n");
		state->function = function;
		state->file = file_of(first_line(conversion->reader, function));
		write_label(conversion, "ob", &state->objects, object_of(function));
		write_label(conversion, "fl", &state->files, state->file);
		write_label(conversion, "fn", &state->functions, function->name);
	}
	if (line && line->file != state->file) {
		state->file = line->file;
		write_label(conversion, "fi", &state->files, line->file);
	}
}

static void write_costs(struct itrace_conversion *conversion, const uint64_t costs[COSTS])
{
	const struct callgrind *state = conversion->state;

	for (size_t i = 0; i < COSTS; i++) {
		if (i != COST_INSTRUCTIONS && !(i == COST_CYCLES ? state->has_cycles : state->has_accesses))
			continue;
		print(conversion->out, " ");
		print_decimal(conversion->out, costs[i]);
	}
	print(conversion->out, "\n");
}

static void write_position(FILE *out, uint64_t address, const struct itrace_line *line)
{
	print_hex(out, address);
	print(out, " ");
	print_decimal(out, line ? line->number : 0);
}

static uint64_t address_of(struct itrace_reader *reader, const struct itrace_insn *insn)
{
	const struct itrace_location *location = itrace_locate(reader, insn);

	return location->address ?: location->offset;
}

static void write_block(struct itrace_conversion *conversion, const struct itrace_block *block,
			const struct block_cost *cost)
{
	struct itrace_reader *reader = conversion->reader;

	for (size_t i = 0; i < block->insn_count; i++) {
		const struct itrace_line *line = itrace_line_of(reader, block->insns[i]);

		move_to(conversion, cost->function, line);
		write_position(conversion->out, address_of(reader, block->insns[i]), line);
		write_costs(conversion, (uint64_t[]){ cost->runs, cost->accesses[i][false],
						      cost->accesses[i][true],
						      cost->cycles ? cost->cycles[i] : 0 });
	}
}

static void write_call(struct itrace_conversion *conversion, const struct call *call)
{
	struct itrace_reader *reader = conversion->reader;
	const struct itrace_function *callee = call->key.callee;
	const struct itrace_insn *site = call->key.site;
	const struct itrace_line *line = call->line;
	const struct itrace_inlined *inlined = call->key.inlined;
	uint64_t from = inlined ? inlined->entry : call->key.caller->address;
	const struct itrace_line *entry = first_line(reader, callee);
	struct callgrind *state = conversion->state;
	FILE *out = conversion->out;

	move_to(conversion, call->key.caller, line);
	if (callee->object != call->key.caller->object)
		write_label(conversion, "cob", &state->objects, object_of(callee));
	/* callgrind_annotate shortens the other paths but not this one, and sees two files. */
	if (file_of(entry) != state->file)
		write_label(conversion, "cfi", &state->files, file_of(entry));
	write_label(conversion, "cfn", &state->functions, callee->name);
	/* After a count of 0, readers take the next line for the caller's own cost. */
	fprintf(out, "calls=%" PRIu64 " ", call->count ?: 1);
	write_position(out, callee->address, entry);
	print(out, "\n");
	write_position(out, site ? address_of(reader, site) : from, line);
	write_costs(conversion, call->costs);
}

static void write_header(struct itrace_conversion *conversion)
{
	const struct callgrind *state = conversion->state;
	const struct thread_cost *threads = state->threads.items;
	const struct itrace_thread *first = NULL;
	uint64_t totals[COSTS] = {};
	char grain[CYCLES_GRAIN_MAX];
	FILE *out = conversion->out;

	for (size_t i = 0; i < state->threads.count; i++) {
		if (!first && threads[i].costs[COST_INSTRUCTIONS])
			first = itrace_thread_at(conversion->reader, i);
		for (size_t k = 0; k < COSTS; k++)
			totals[k] += threads[i].costs[k];
	}
	print(out, "# callgrind format\nversion: 1\ncreator: itrace\n");
	if (first) {
		fprintf(out, "pid: %u\ncmd: ", first->pid);
		print_name(out, first->name);
		print(out, "\n");
	}
	if (state->has_cycles)
		fprintf(out, "desc: Hardware: %s\n", cycles_grain(conversion->reader, grain));
	fprintf(out, "positions: instr line\nevents: Ir%s%s\nsummary:",
		state->has_accesses ? " Dr Dw" : "", state->has_cycles ? " Cycles" : "");
	write_costs(conversion, totals);
}

static int callgrind_end(struct itrace_conversion *conversion)
{
	const struct callgrind *state = conversion->state;
	struct block_cost *const *blocks = state->blocks.items;

	write_header(conversion);
	for (size_t i = 0; i < state->blocks.count; i++) {
		for (const struct block_cost *cost = blocks[i]; cost; cost = cost->next)
			write_block(conversion, itrace_block_at(conversion->reader, i), cost);
	}
	for (size_t i = 0; i < state->calls.count; i++)
		write_call(conversion, state->calls.entries[i]);
	return state->failed ? -ENOMEM : 0;
}

static void callgrind_release(struct itrace_conversion *conversion)
{
	struct callgrind *state = conversion->state;
	struct thread_cost *threads = state->threads.items;
	struct block_cost **blocks = state->blocks.items;

	for (size_t i = 0; i < state->blocks.count; i++) {
		while (blocks[i]) {
			struct block_cost *cost = blocks[i];

			blocks[i] = cost->next;
			free(cost->cycles);
			free(cost);
		}
	}
	for (size_t i = 0; i < state->threads.count; i++)
		free(threads[i].active.items);
	free(blocks);
	free(threads);
	free(state->name_numbers.items);
	table_clear(&state->names, free);
	itrace_table_clear(&state->calls);
	itrace_table_clear(&state->objects);
	itrace_table_clear(&state->files);
	itrace_table_clear(&state->functions);
}

static const struct itrace_format_option options[] = {
	NO_INLINED_OPTION,
	{}
};

const struct itrace_format format_callgrind = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "callgrind",
	.summary = "costs by instruction, line and call, for callgrind_annotate and KCachegrind",
	.options = options,
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS,
	.state_size = sizeof(struct callgrind),
	.begin = take_inlined_option,
	.event = callgrind_event,
	.end = callgrind_end,
	.release = callgrind_release,
};
