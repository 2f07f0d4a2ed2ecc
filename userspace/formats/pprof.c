// SPDX-License-Identifier: GPL-2.0
/* pprof's profile.proto, with a sample for each instruction under each call stack. */
#include "formats/builtin.h"
#include "formats/cycles.h"
#include "formats/pprof_places.h"
#include "formats/sorting.h"

/* With this many the samples are written and counting starts again. pprof adds up equal ones. */
#define COSTS_MAX	(1 << 17)

enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_NUMBER = 3 };
enum { TYPE_NAME = 1, TYPE_UNIT };

/*
 * A stack, by its innermost frame that is not inlined. The library's paths would not
 * do: they tell calls apart by their addresses, which differ in each process.
 */
struct call {
	struct call_key {
		struct call *caller;
		const struct itrace_insn *site;
		const struct itrace_function *function;
	} key;
	size_t number;		/* from 1 */
	uint64_t location;	/* of the site; 0 until it is needed */
};

struct cost {
	struct cost_key {
		struct call *call;
		const struct itrace_thread *thread;	/* NULL unless threads are kept apart */
		size_t block;
	} key;
	uint64_t runs;
	uint64_t (*accesses)[2];	/* each instruction's loads and stores; or NULL */
	uint64_t *cycles;		/* likewise */
};

struct sample {
	uint64_t location;
	uint64_t instructions;
	uint64_t loads;
	uint64_t stores;
	uint64_t cycles;
};

struct pprof {
	struct protobuf file;
	struct pprof_places places;
	struct itrace_table calls;
	struct itrace_table costs;
	struct itrace_table samples;	/* of the stack that is being written */
	bool by_thread;
	bool has_begun;
	bool has_cycles;	/* as of the first instruction, like the next */
	bool has_accesses;
	bool lacks_some;	/* a later one was in a branch trace */
	/* The parts of a sample, kept for their memory */
	struct message callers, labels, part, sample;
};

static const struct itrace_function other_stacks = { .name = "[other stacks]" };

static int pprof_begin(struct itrace_conversion *conversion)
{
	struct pprof *pprof = conversion->state;

	pprof->by_thread = itrace_option(conversion, "threads");
	pprof_places_begin(&pprof->places, conversion->reader, &pprof->file.top);
	pprof->places.by_line = itrace_option(conversion, "lines");
	return protobuf_open(&pprof->file, conversion->out);
}

static struct call *call_of(const struct itrace_frame *frame)
{
	return frame ? (struct call *)(uintptr_t)frame->notes[0] : NULL;
}

static struct call *get_call(struct pprof *pprof, struct call_key key)
{
	struct call *call = itrace_table_get(&pprof->calls, &key, sizeof(key), sizeof(*call));

	if (call && !call->number)
		call->number = pprof->calls.count;
	return call;
}

static int enter(struct itrace_conversion *conversion, const struct itrace_frame *frame)
{
	struct call_key key = { call_of(frame->caller), frame->site, frame->function };
	struct pprof *pprof = conversion->state;

	if (pprof->calls.count >= ITRACE_PATHS_MAX &&
	    !itrace_table_find(&pprof->calls, &key, sizeof(key))) {
		if (pprof->calls.count == ITRACE_PATHS_MAX)
			itrace_warn(conversion->reader,
				    "there are over %d different call stacks; the rest are put under %s",
				    ITRACE_PATHS_MAX, other_stacks.name);
		key.caller = get_call(pprof, (struct call_key){ .function = &other_stacks });
		key.site = NULL;
		if (!key.caller)
			return -ENOMEM;
	}
	frame->notes[0] = (uintptr_t)get_call(pprof, key);
	return frame->notes[0] ? 0 : -ENOMEM;
}

static void list_callers(struct pprof *pprof, struct call *call)
{
	pprof->callers.size = 0;
	for (; call->key.caller; call = call->key.caller) {
		/* A cold part has the inlined frames of the jump to it as its own. */
		if (!call->location)
			call->location = pprof_location(&pprof->places, call->key.caller->key.function,
							call->key.site, call->key.function->cold);
		message_varint(&pprof->callers, call->location);
	}
}

static void add_label(struct pprof *pprof, const char *key, uint64_t number)
{
	message_number(&pprof->part, LABEL_KEY, pprof_string(&pprof->places, key));
	message_number(&pprof->part, LABEL_NUMBER, number);
	message_nest(&pprof->labels, SAMPLE_LABEL, &pprof->part);
}

static int add_samples(struct itrace_conversion *conversion, const struct cost *cost)
{
	const struct itrace_block *block = itrace_block_at(conversion->reader, cost->key.block);
	struct pprof *pprof = conversion->state;

	for (size_t i = 0; i < block->insn_count; i++) {
		uint64_t location = pprof_location(&pprof->places, cost->key.call->key.function,
						   block->insns[i], false);
		struct sample *sample = itrace_table_get(&pprof->samples, &location,
							 sizeof(location), sizeof(*sample));

		if (!sample)
			return -ENOMEM;
		sample->instructions += cost->runs;
		sample->loads += cost->accesses ? cost->accesses[i][false] : 0;
		sample->stores += cost->accesses ? cost->accesses[i][true] : 0;
		sample->cycles += cost->cycles ? cost->cycles[i] : 0;
	}
	return 0;
}

static void write_samples(struct pprof *pprof, const struct cost_key *under)
{
	struct message *part = &pprof->part;

	list_callers(pprof, under->call);
	pprof->labels.size = 0;
	if (under->thread) {
		add_label(pprof, "pid", under->thread->pid);
		add_label(pprof, "tid", under->thread->tid);
	}
	for (size_t i = 0; i < pprof->samples.count; i++) {
		const struct sample *sample = pprof->samples.entries[i];

		message_varint(part, sample->location);
		message_append(part, &pprof->callers);
		message_nest(&pprof->sample, SAMPLE_LOCATIONS, part);

		message_varint(part, sample->instructions);
		if (pprof->has_accesses) {
			message_varint(part, sample->loads);
			message_varint(part, sample->stores);
		}
		if (pprof->has_cycles)
			message_varint(part, sample->cycles);
		message_nest(&pprof->sample, SAMPLE_VALUES, part);

		message_append(&pprof->sample, &pprof->labels);
		message_nest(&pprof->file.top, PROFILE_SAMPLE, &pprof->sample);
		protobuf_drain(&pprof->file);
	}
	itrace_table_clear(&pprof->samples);
}

static int compare_stacks(const struct cost *a, const struct cost *b)
{
	if (a->key.call != b->key.call)
		return order(a->key.call->number, b->key.call->number);
	return a->key.thread ? order(a->key.thread->index, b->key.thread->index) : 0;
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = entry_at(left), *b = entry_at(right);

	return compare_stacks(a, b) ?: order(a->key.block, b->key.block);
}

static void forget_costs(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->costs.count; i++) {
		struct cost *cost = pprof->costs.entries[i];

		free(cost->accesses);
		free(cost->cycles);
	}
	itrace_table_clear(&pprof->costs);
}

static int write_costs(struct itrace_conversion *conversion)
{
	struct pprof *pprof = conversion->state;
	struct itrace_table *costs = &pprof->costs;

	sort_table(costs, compare_costs);
	for (size_t i = 0; i < costs->count && !ferror(conversion->out); i++) {
		const struct cost *cost = costs->entries[i];

		if (add_samples(conversion, cost))
			return -ENOMEM;
		if (i + 1 == costs->count || compare_stacks(cost, costs->entries[i + 1]))
			write_samples(pprof, &cost->key);
	}
	forget_costs(pprof);
	return 0;
}

static int count_accesses(struct cost *cost, const struct itrace_event *event)
{
	if (!cost->accesses)
		cost->accesses = calloc(event->block.code->insn_count, sizeof(*cost->accesses));
	if (!cost->accesses)
		return -ENOMEM;
	for (size_t i = 0, insn = 0; i < event->block.access_count; i++) {
		while (i >= event->block.access_ends[insn])
			insn++;
		cost->accesses[insn][event->block.accesses[i].store]++;
	}
	return 0;
}

static int count_cycles(struct cost *cost, const uint64_t *shares, size_t count)
{
	cost->cycles = cost->cycles ?: calloc(count, sizeof(*cost->cycles));
	if (!cost->cycles)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		cost->cycles[i] += shares[i];
	return 0;
}

static int count_block(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	bool has_accesses = event->chunk_flags & ITRACE_CHUNK_ACCESSES;
	const uint64_t *shares = cycles_of(conversion->reader, event);
	struct pprof *pprof = conversion->state;
	struct cost_key key = {
		.call = call_of(itrace_stack(conversion->reader)),
		.thread = pprof->by_thread ? event->thread : NULL,
		.block = event->block.code->index,
	};
	struct cost *cost;

	if (!pprof->has_begun) {
		pprof->has_accesses = has_accesses;
		pprof->has_cycles = has_cycles(event);
	}
	pprof->has_begun = true;
	pprof->lacks_some |= pprof->has_accesses && !has_accesses;

	if (pprof->costs.count == COSTS_MAX && write_costs(conversion))
		return -ENOMEM;
	cost = itrace_table_get(&pprof->costs, &key, sizeof(key), sizeof(*cost));
	if (!cost)
		return -ENOMEM;
	cost->runs++;
	if (shares && count_cycles(cost, shares, event->block.code->insn_count))
		return -ENOMEM;
	return event->block.access_count ? count_accesses(cost, event) : 0;
}

static int pprof_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_ENTER)
		return enter(conversion, event->frame);
	return event->type == ITRACE_EVENT_BLOCK ? count_block(conversion, event) : 0;
}

static uint64_t add_sample_type(struct pprof *pprof, const char *name)
{
	uint64_t index = pprof_string(&pprof->places, name);

	message_number(&pprof->part, TYPE_NAME, index);
	message_number(&pprof->part, TYPE_UNIT, pprof_string(&pprof->places, "count"));
	message_nest(&pprof->file.top, PROFILE_SAMPLE_TYPE, &pprof->part);
	return index;
}

static int pprof_end(struct itrace_conversion *conversion)
{
	struct pprof *pprof = conversion->state;
	char grain[CYCLES_GRAIN_MAX];
	uint64_t shown;

	if (write_costs(conversion))
		return -ENOMEM;
	pprof_places_end(&pprof->places);
	shown = add_sample_type(pprof, "instructions");
	if (pprof->has_accesses) {
		add_sample_type(pprof, "loads");
		add_sample_type(pprof, "stores");
	}
	if (pprof->has_cycles) {
		shown = add_sample_type(pprof, "cycles");
		message_number(&pprof->file.top, PROFILE_COMMENT,
			       pprof_string(&pprof->places, cycles_grain(conversion->reader, grain)));
	}
	message_number(&pprof->file.top, PROFILE_DEFAULT_SAMPLE_TYPE, shown);
	if (pprof->lacks_some)
		itrace_warn(conversion->reader,
			    "a part of the trace is a branch trace, whose loads and stores are not counted");
	return protobuf_close(&pprof->file);
}

static void pprof_release(struct itrace_conversion *conversion)
{
	struct pprof *pprof = conversion->state;

	forget_costs(pprof);
	itrace_table_clear(&pprof->calls);
	itrace_table_clear(&pprof->samples);
	pprof_places_release(&pprof->places);
	protobuf_release(&pprof->file);
	free(pprof->callers.bytes);
	free(pprof->labels.bytes);
	free(pprof->part.bytes);
	free(pprof->sample.bytes);
}

static const struct itrace_format_option options[] = {
	{ "lines", NULL, NULL, "a sample for each line, without addresses: a smaller profile" },
	{ "threads", NULL, NULL, "give each sample the labels pid and tid" },
	{}
};

const struct itrace_format format_pprof = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "pprof",
	.summary = "costs by instruction, line and call stack, for pprof",
	.options = options,
	/* A location has its inlined calls in itself. */
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS | ITRACE_READ_NO_INLINED,
	.state_size = sizeof(struct pprof),
	.begin = pprof_begin,
	.event = pprof_event,
	.end = pprof_end,
	.release = pprof_release,
};
