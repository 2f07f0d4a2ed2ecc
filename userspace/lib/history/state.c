// SPDX-License-Identifier: LGPL-2.1
/* Threads and mappings at a position. */
#include <inttypes.h>

#include "lib/history/history.h"

int history_process(struct itrace_history *history, uint32_t pid, uint64_t position,
		    const struct tracked_process **process)
{
	const struct tracker *tracker;
	int err = history_tracker(history, (struct moment){ position, RANK_INSN }, &tracker);

	*process = err ? NULL : tracker_process(tracker, pid, position);
	if (!err && !*process)
		return fail(ESRCH, "the trace has no process %u at position %" PRIu64, pid, position);
	return err;
}

static int compare_threads(const void *left, const void *right)
{
	const struct itrace_live_thread *a = left, *b = right;

	return compare_numbers(a->tid, b->tid);
}

static int list_threads(struct itrace_history *history, uint64_t position)
{
	const struct resident *resident;
	const struct tracker *tracker;
	int err = history_tracker(history, (struct moment){ position, RANK_INSN }, &tracker);

	history->answer.count = 0;
	for (size_t at = 0; !err && (resident = table_next(&tracker->residents, &at));) {
		struct itrace_live_thread thread = {
			resident->process->pid, resident->tid, .recorded = !resident->unseen
		};

		memcpy(thread.name, resident->name, sizeof(thread.name));
		if (resident->ended >= position)
			err = vector_append(&history->answer, &thread, sizeof(thread), 1);
	}
	return err;
}

int itrace_threads_at(struct itrace_history *history, uint64_t position,
		      const struct itrace_live_thread **threads, size_t *count)
{
	int err = history_ask(history, position, list_threads(history, position));

	*threads = history->answer.items;
	*count = err ? 0 : history->answer.count / sizeof(**threads);
	vector_sort(&(struct vector){ history->answer.items, *count, 0 }, sizeof(**threads),
		    compare_threads);
	return err;
}

static int find_insn(struct itrace_history *history, uint32_t tid, uint64_t position,
		     bool backwards, uint64_t *found)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_INSN,
		.backwards = backwards,
		.from = position,
		.tid = tid,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };
	int result = found ? itrace_search(history, &search, &hit) : 0;

	if (found)
		*found = result > 0 ? hit.position : ITRACE_NOWHERE;
	return MIN(result, 0);
}

int itrace_thread_around(struct itrace_history *history, uint32_t tid, uint64_t position,
			 uint64_t *last, uint64_t *next)
{
	return find_insn(history, tid, position, true, last) ?:
	       find_insn(history, tid, position, false, next);
}

static int list_mappings(struct itrace_history *history, uint32_t pid, uint64_t position)
{
	const struct tracked_process *process;
	int err = history_process(history, pid, position, &process);

	history->answer.count = 0;
	if (err)
		return err;
	for_each_area(area, &process->space->areas, 0, UINT64_MAX) {
		struct itrace_mapping mapping = area->public;

		mapping.object = files_identify(history->files.objects, mapping.object);
		if (vector_append(&history->answer, &mapping, sizeof(mapping), 1))
			return -ENOMEM;
	}
	return process->space->listed;
}

int itrace_mappings_at(struct itrace_history *history, uint32_t pid, uint64_t position,
		       const struct itrace_mapping **mappings, size_t *count)
{
	int result = history_ask(history, position, list_mappings(history, pid, position));

	*mappings = history->answer.items;
	*count = result < 0 ? 0 : history->answer.count / sizeof(**mappings);
	return result;
}

static int read_loads(struct itrace_history *history)
{
	struct vector data = {};
	int err = store_get(&history->index.store, history->index.loads, &data);
	struct codec codec = codec_loading(&data);

	if (!err)
		code_loads(&codec, &history->loads, &history->index.objects);
	err = err ?: codec_error(&codec);
	if (err)
		history->loads.count = 0;
	for (size_t i = 0; i < history->loads.count; i++) {
		struct itrace_mapping *mapping = &((struct itrace_load *)history->loads.items)[i].mapping;

		mapping->object = files_identify(history->files.objects, mapping->object);
	}
	free(data.items);
	return err;
}

int itrace_loads(struct itrace_history *history, const struct itrace_load **loads, size_t *count)
{
	int err = history->loads.count ? 0 : history_ask(history, 0, read_loads(history));

	*loads = history->loads.items;
	*count = history->loads.count;
	return err;
}
