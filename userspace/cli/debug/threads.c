// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/threads.h"

/* Returns 1 if the trace has never seen it run. Then it is as the core has it throughout. */
static int is_only_in_core(struct server *server, uint32_t tid)
{
	struct itrace_hit hit;
	int result = debuggee_find(&server->debuggee, ITRACE_FIND_INSN, tid, server->debuggee.length, true,
				  &hit);

	return MIN(result, 0) ?: !result;
}

static bool is_among(const struct vector *threads, uint32_t tid)
{
	const struct itrace_live_thread *thread;

	for_each_item(thread, threads) {
		if (thread->tid == tid)
			return true;
	}
	return false;
}

int list_threads(struct server *server, struct vector *threads)
{
	const struct debuggee *debuggee = &server->debuggee;
	const struct itrace_live_thread *all;
	const struct core_thread *dumped;
	size_t count;
	int result = itrace_threads_at(debuggee->history, server_position(server), &all, &count);

	for (size_t i = 0; i < count; i++) {
		if (all[i].pid == debuggee->pid)
			*append(threads, struct itrace_live_thread) = all[i];
	}
	/* gdb aborts if the thread that has stopped is not among them, as in a damaged trace. */
	if (!is_among(threads, server->travel.stop.spot.tid))
		*append(threads, struct itrace_live_thread) =
			(struct itrace_live_thread){ .tid = server->travel.stop.spot.tid, .recorded = true };
	if (!debuggee->core)
		return result;
	for_each_item(dumped, &debuggee->core->threads) {
		if (result < 0 || is_among(threads, dumped->tid))
			continue;
		result = is_only_in_core(server, dumped->tid);
		if (result > 0)
			*append(threads, struct itrace_live_thread) =
				(struct itrace_live_thread){ .tid = dumped->tid, .recorded = true };
	}
	return MIN(result, 0);
}

void note_user_stop(struct server *server)
{
	server->travel.unfinished = 0;
	server->link.is_interrupted = false;
}

int has_thread(struct server *server, uint32_t tid)
{
	struct vector threads = {};
	int result;

	/* Another's step backwards may have passed its birth. */
	if (travel_holds(&server->travel, tid))
		return 1;
	result = list_threads(server, &threads) ?: is_among(&threads, tid);
	free(threads.items);
	return result;
}

static void swap_to_end(struct vector *suspects, uint32_t tid)
{
	uint32_t *suspect, *last = (uint32_t *)suspects->items + suspects->count - 1;

	for_each_item(suspect, suspects) {
		if (*suspect == tid) {
			*suspect = *last;
			*last = tid;
		}
	}
}

static int list_suspects(struct server *server)
{
	struct client *client = &server->client;
	const struct itrace_live_thread *thread;
	struct vector threads = {};
	int err = list_threads(server, &threads);

	for_each_item(thread, &threads)
		*append(&client->suspects, uint32_t) = thread->tid;
	free(threads.items);
	if (client->suspects.count)
		swap_to_end(&client->suspects, server->travel.stop.spot.tid);
	return err;
}

static int next_suspect(struct server *server, uint32_t *suspect)
{
	struct vector *suspects = &server->client.suspects;
	struct snapshot snapshot;
	uint64_t ip;

	for (; suspects->count; suspects->count--) {
		int err;

		*suspect = ((uint32_t *)suspects->items)[suspects->count - 1];
		err = travel_registers(&server->travel, *suspect, &snapshot);
		/* gdb can neither step a thread without an address, nor take a stop in it. */
		if (err || snapshot_value(&snapshot, ITRACE_X86_RIP, &ip))
			return err ?: 1;
	}
	return 0;
}

int find_stepper(struct server *server, bool steps, uint32_t *tid)
{
	struct client *client = &server->client;
	struct vector *suspects = &client->suspects;
	bool is_answer = suspects->count;
	int result;

	*tid = steps || is_answer ? client->selected : 0;
	if (is_answer == steps ||
	    (steps && (!client->has_wandered || !client->has_libraries ||
		       server->travel.unfinished == client->selected))) {
		suspects->count = 0;
		return 0;
	}
	if (is_answer)
		suspects->count--;
	result = (is_answer ? 0 : list_suspects(server)) ?: next_suspect(server, tid);
	if (result <= 0)
		suspects->count = 0;
	return result;
}
