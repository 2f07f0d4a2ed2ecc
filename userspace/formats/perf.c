// SPDX-License-Identifier: GPL-2.0
/*
 * perf.data. Equal samples are held and added up in their period, until the table
 * is full or a record is due that changes what their addresses or threads mean.
 */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/cycles.h"
#include "formats/perf_maps.h"

#define HELD_MAX	(1 << 17)

struct held {
	const struct itrace_thread *thread;
	const struct itrace_path *path;
	uint64_t tag;
	uint64_t ip;
	uint64_t what;		/* a block's index, or an access's address; unused for cycles */
	uint32_t kernel;
	uint32_t store;
	uint64_t count;
};

struct thread_state {
	char name[64];
	bool named;		/* perf has a name for it, which goes with @tag */
	uint64_t tag;
	const struct itrace_map *map;	/* of its last block */
	uint64_t since_sample;
};

struct perf {
	struct perf_data data;
	struct perf_maps maps;
	bool accesses;
	uint64_t period;	/* 0 to add samples up */
	struct itrace_table held;
	struct itrace_array threads;
};

static int perf_begin(struct itrace_conversion *conversion)
{
	bool chains = itrace_option(conversion, "call-graph");
	struct perf *perf = conversion->state;
	int error = itrace_option_count(conversion, "period", 1, UINT64_MAX, &perf->period);

	if (error)
		return error;
	perf->accesses = itrace_option(conversion, "mem");
	perf->data.cycles = itrace_option(conversion, "cycles");
	if (perf->accesses && perf->data.cycles)
		return itrace_fail(EINVAL, "choose one of the options mem and cycles");
	perf->maps.kallsyms = itrace_option(conversion, "kallsyms");
	perf->data.out = conversion->out;
	if (chains)
		perf->data.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (perf->period)
		perf->data.sample_type |= PERF_SAMPLE_TIME;
	if (perf->accesses)
		perf->data.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
					  PERF_SAMPLE_DATA_SRC;
	perf_data_begin(&perf->data);
	/* perf finds the inlined functions at a chain's addresses itself. */
	return itrace_set_flags(conversion->reader, ITRACE_READ_BLOCKS | ITRACE_READ_NO_INLINED |
						    (chains ? ITRACE_READ_STACKS : 0));
}

static struct thread_state *state_of(struct perf *perf, const struct itrace_thread *thread)
{
	return itrace_array_at(&perf->threads, thread->index, sizeof(struct thread_state));
}

/* perf has no field for a tag, but it can group by a thread's name. */
static void name_thread(struct perf *perf, const struct itrace_thread *thread, uint64_t tag)
{
	struct thread_state *state = state_of(perf, thread);
	char name[32];

	if (state->named && state->tag == tag)
		return;
	snprintf(name, sizeof(name), "tag:%" PRIu64, tag);
	perf_data_comm(&perf->data, thread->pid, thread->tid, tag ? name : state->name);
	state->named = true;
	state->tag = tag;
}

static void write_sample(struct perf *perf, const struct held *held, uint64_t ip, uint64_t time)
{
	name_thread(perf, held->thread, held->tag);
	perf_data_sample(&perf->data, &(struct perf_sample){
		.ip = ip,
		.pid = held->thread->pid,
		.tid = held->thread->tid,
		.time = time,
		.count = held->count,
		.kernel = held->kernel,
		.store = held->store,
		.address = held->what,
		.path = held->path,
	});
}

static void write_held(struct itrace_conversion *conversion)
{
	struct perf *perf = conversion->state;

	for (size_t i = 0; i < perf->held.count; i++) {
		const struct held *held = perf->held.entries[i];
		const struct itrace_block *block;

		if (perf->accesses || perf->data.cycles) {
			write_sample(perf, held, held->ip, 0);
			continue;
		}
		block = itrace_block_at(conversion->reader, held->what);
		for (size_t k = 0; k < block->insn_count; k++)
			write_sample(perf, held,
				     held->ip + block->insns[k]->ip - block->insns[0]->ip, 0);
	}
	itrace_table_clear(&perf->held);
}

static int hold(struct itrace_conversion *conversion, const struct held *key, uint64_t count)
{
	struct perf *perf = conversion->state;
	struct held *held = itrace_table_get(&perf->held, key, offsetof(struct held, count),
					     sizeof(*held));

	if (!held)
		return -ENOMEM;
	held->count += count;
	if (perf->held.count == HELD_MAX)
		write_held(conversion);
	return 0;
}

/* One instruction or access, or @count cycles */
static int add_one(struct itrace_conversion *conversion, struct thread_state *state,
		   const struct held *key, uint64_t count, uint64_t time)
{
	struct perf *perf = conversion->state;

	if (!perf->period)
		return hold(conversion, key, count);
	state->since_sample += count;
	if (state->since_sample >= perf->period) {
		struct held sample = *key;

		/* A slow instruction's periods make one sample. */
		sample.count = state->since_sample - state->since_sample % perf->period;
		write_sample(perf, &sample, key->ip, time);
		state->since_sample -= sample.count;
	}
	return 0;
}

static int add_cycles(struct itrace_conversion *conversion, struct thread_state *state,
		      struct held *key, const struct itrace_event *event)
{
	const uint64_t *shares = itrace_cycles(conversion->reader);
	const struct itrace_block *block = event->block.code;
	int error = has_cycles(event) ? 0 : itrace_fail(ENODATA, NO_CYCLES);

	key->what = 0;
	for (size_t i = 0; shares && !error && i < block->insn_count; i++) {
		key->ip = block->insns[i]->ip;
		error = shares[i] ? add_one(conversion, state, key, shares[i], event->time) : 0;
	}
	return error;
}

static int add_samples(struct itrace_conversion *conversion, struct thread_state *state,
		       const struct itrace_event *event)
{
	const struct itrace_block *block = event->block.code;
	struct perf *perf = conversion->state;
	struct held key = {
		.thread = event->thread,
		.tag = event->thread->tag,
		.ip = block->insns[0]->ip,
		.what = block->index,
		.kernel = !!(block->insns[0]->flags & ITRACE_BLOCK_KERNEL),
	};
	int error = 0;

	if (perf->data.sample_type & PERF_SAMPLE_CALLCHAIN) {
		key.path = itrace_path_of(conversion->reader, itrace_stack(conversion->reader),
					  true);
		if (!key.path)
			return -ENOMEM;
	}
	if (perf->data.cycles)
		return add_cycles(conversion, state, &key, event);
	if (!perf->accesses && !perf->period)
		return hold(conversion, &key, 1);

	for (size_t i = 0, next = 0; !error && i < block->insn_count; i++) {
		key.ip = block->insns[i]->ip;
		if (!perf->accesses) {
			error = add_one(conversion, state, &key, 1, event->time);
			continue;
		}
		for (; !error && next < event->block.access_count &&
		       next < event->block.access_ends[i]; next++) {
			key.what = event->block.accesses[next].address;
			key.store = event->block.accesses[next].store;
			error = add_one(conversion, state, &key, 1, event->time);
		}
	}
	return error;
}

static int add_map(struct itrace_conversion *conversion, uint32_t pid, const struct itrace_map *map)
{
	struct perf *perf = conversion->state;

	if (perf_maps_has(&perf->maps, pid, map))
		return 0;
	write_held(conversion);
	return perf_maps_add(&perf->maps, &perf->data, pid, map);
}

static int add_block(struct itrace_conversion *conversion, struct thread_state *state,
		     const struct itrace_event *event)
{
	const struct itrace_insn *first = event->block.code->insns[0];
	struct perf *perf = conversion->state;
	int error = 0;

	if (perf->accesses && !(event->chunk_flags & ITRACE_CHUNK_ACCESSES))
		return itrace_fail(ENODATA, "the option mem needs loads and stores, which a branch trace lacks; record with --mode step");
	if (first->flags & ITRACE_BLOCK_KERNEL) {
		error = perf_maps_add_kernel(&perf->maps, &perf->data, conversion->reader, first);
	} else if (first->map && first->map != state->map) {
		bool is_new = !perf_maps_has(&perf->maps, event->pid, first->map);

		state->map = first->map;
		error = add_map(conversion, event->pid, first->map);
		if (is_new && perf->accesses)
			perf_maps_add_data(&perf->data, conversion->reader, event->pid, first);
	}
	return error ?: add_samples(conversion, state, event);
}

static int perf_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct perf *perf = conversion->state;
	struct thread_state *state;

	if (!event->thread)
		return 0;
	state = state_of(perf, event->thread);
	if (!state)
		return -ENOMEM;

	switch (event->type) {
	case ITRACE_EVENT_BLOCK:
		return add_block(conversion, state, event);
	case ITRACE_EVENT_MAP:
		/* Callers need theirs, even if none of their own instructions is selected. */
		if (perf->accesses || !(perf->data.sample_type & PERF_SAMPLE_CALLCHAIN))
			return 0;
		return add_map(conversion, event->pid, event->map);
	case ITRACE_EVENT_COMM:
		write_held(conversion);
		snprintf(state->name, sizeof(state->name), "%s", event->comm.name);
		state->named = false;
		return 0;
	case ITRACE_EVENT_START:
		if (!event->start.parent_pid || event->start.parent_pid == event->pid)
			return 0;
		write_held(conversion);
		perf_data_fork(&perf->data, event);
		state->named = false;
		state->map = NULL;
		perf_maps_forget(&perf->maps, event->pid);
		return 0;
	case ITRACE_EVENT_EXIT:
		if (event->pid == event->tid)
			perf_maps_forget(&perf->maps, event->pid);
		return 0;
	default:
		return 0;
	}
}

static int perf_end(struct itrace_conversion *conversion)
{
	struct perf *perf = conversion->state;

	write_held(conversion);
	return perf_data_end(&perf->data);
}

static void perf_release(struct itrace_conversion *conversion)
{
	struct perf *perf = conversion->state;

	perf_maps_release(&perf->maps);
	itrace_table_clear(&perf->held);
	free(perf->threads.items);
}

const struct itrace_format format_perf = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "perf",
	.summary = "perf.data, for perf report, annotate and script",
	.options = (const struct itrace_format_option[]){
		{ "call-graph", NULL, NULL, "give each sample its call chain" },
		{ "mem", NULL, NULL, "count loads and stores by address, for --mem-mode" },
		{ "cycles", NULL, NULL, "count the cycles of an imported trace" },
		{ "period", "N", NULL, "sample every Nth, in order, instead of adding them up" },
		{ "kallsyms", NULL, NULL, "leave kernel names to perf's --kallsyms or --vmlinux" },
		{}
	},
	.state_size = sizeof(struct perf),
	.begin = perf_begin,
	.event = perf_event,
	.end = perf_end,
	.release = perf_release,
};
