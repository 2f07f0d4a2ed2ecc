// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/registers.h"
#include "lib/decode/thread.h"

struct saved_sequence {
	struct bytes key;	/* as a strand's */
	uint32_t next;
};

struct group *group_of(struct threads *threads, const struct chunk *chunk)
{
	return table_get(&threads->groups, &chunk->group, sizeof(chunk->group),
			 sizeof(struct group));
}

struct thread *thread_of(struct threads *threads, uint32_t pid, uint32_t tid)
{
	uint32_t key[] = { pid, tid };
	struct thread *thread = table_get(&threads->by_id, key, sizeof(key), sizeof(*thread));

	if (!thread || thread->public.size)
		return thread;
	thread->counts.size = sizeof(thread->counts);
	thread->public = (struct itrace_thread){
		.size = sizeof(thread->public),
		.index = threads->list.count,
		.pid = pid,
		.tid = tid,
		.name = "",
		.counts = &thread->counts,
	};
	return vector_append(&threads->list, &thread, 1, sizeof(struct thread *)) ? NULL : thread;
}

struct strand *strand_of(struct threads *threads, const struct chunk *chunk)
{
	uint32_t key[] = { chunk->group, chunk->thread };
	struct strand *strand = table_get(&threads->strands_by_number, key, sizeof(key),
					  sizeof(*strand));

	if (!strand)
		return NULL;
	if (!strand->group) {
		strand->group = group_of(threads, chunk);
		if (!strand->group ||
		    vector_append(&threads->strands, &strand, 1, sizeof(struct strand *)))
			return NULL;
	}
	if (!strand->thread || strand->thread->public.pid != chunk->pid ||
	    strand->thread->public.tid != chunk->tid)
		strand->thread = thread_of(threads, chunk->pid, chunk->tid);
	return strand->thread ? strand : NULL;
}

static void free_thread(void *entry)
{
	struct thread *thread = entry;

	free(thread->name);
	free(thread);
}

static void free_strand(void *entry)
{
	struct strand *strand = entry;

	table_clear(&strand->values, free);
	free(strand->writes.items);
	free(strand->written.items);
	free(strand->replayed);
	outset_clear(&strand->outset);
	free(strand);
}

void threads_forget(struct threads *threads)
{
	for (size_t i = 0; i < threads->list.count; i++) {
		struct thread *thread = ((struct thread **)threads->list.items)[i];

		thread->counts = (struct itrace_counts){ .size = sizeof(thread->counts) };
		thread->public.name = "";
		thread->public.tag = 0;
		thread->replayed = NULL;
	}
	table_clear(&threads->strands_by_number, free_strand);
	table_clear(&threads->groups, free);
	table_clear(&threads->saved_sequences, free);
	threads->has_saved_sequences = false;
	threads->strands.count = 0;
}

void threads_destroy(struct threads *threads)
{
	table_clear(&threads->by_id, free_thread);
	table_clear(&threads->strands_by_number, free_strand);
	table_clear(&threads->groups, free);
	table_clear(&threads->saved_sequences, free);
	free(threads->list.items);
	free(threads->strands.items);
}

static void save_sequences(const struct threads *threads, struct codec *codec)
{
	for (size_t i = 0; i < threads->strands.count; i++) {
		const struct strand *strand = ((struct strand **)threads->strands.items)[i];

		if (strand->ended)
			continue;
		codec_string(codec, strand->key);
		codec_number(codec, strand->next_sequence);
	}
	codec_string(codec, (struct bytes){ (const uint8_t *)"", 0 });
}

static void load_sequences(struct threads *threads, struct codec *codec)
{
	struct bytes key;

	while (codec_ok(codec) && (key = get_string(&codec->in)).size) {
		struct saved_sequence *saved = table_get(&threads->saved_sequences, key.data,
							 key.size, sizeof(*saved));

		if (codec_need(codec, saved))
			codec_field(codec, saved->next);
	}
	threads->has_saved_sequences = true;
}

void threads_code_sequences(struct threads *threads, struct codec *codec)
{
	if (codec->out)
		save_sequences(threads, codec);
	else
		load_sequences(threads, codec);
}

bool threads_miss_chunks(const struct threads *threads, const struct chunk *chunk)
{
	uint32_t key[] = { chunk->group, chunk->thread };
	const struct saved_sequence *saved = table_find(&threads->saved_sequences, key, sizeof(key));

	return threads->has_saved_sequences && chunk->sequence != (saved ? saved->next : 0);
}

int thread_rename(struct thread *thread, struct bytes name)
{
	char *copy = strndup((const char *)name.data, name.size);

	if (!copy)
		return out_of_memory();
	if (!strcmp(copy, thread->public.name)) {
		free(copy);
		return 0;
	}
	free(thread->name);
	thread->name = copy;
	thread->public.name = copy;
	return 1;
}

bool strand_enter(struct strand *strand, const struct chunk *chunk, bool decodable)
{
	bool hole = !decodable || chunk->sequence != strand->next_sequence;
	bool gap_begins = hole && !strand->in_gap;

	if (hole) {
		strand->has_hole = true;
		strand->hole_time = strand->last_time;
		strand->in_syscall = false;
		strand->writes.count = 0;
		strand->value_epoch++;
		replayed_forget(strand->replayed);
		outset_clear(&strand->outset);
	}
	/* After a hole, a tag other than 0 is stated again. */
	strand_set_tag(strand, hole ? 0 : strand->tag);
	strand->seen_before = strand->seen_time;
	if (decodable) {
		strand->last_time = chunk->time;
		strand->seen_time = chunk->time;
	}
	strand->in_gap = !decodable;
	strand->next_sequence = chunk->sequence + 1;
	return gap_begins;
}

uint32_t strand_finish(const struct strand *strand, struct log *log)
{
	const struct itrace_thread *thread = &strand->thread->public;
	const struct group *group = strand->group;
	bool tail_overwritten = strand->last_time < group->overwritten_until;

	/* Damage that has been reported is explanation enough. */
	if (log && !group->overflowed && !log->damages) {
		if (strand->has_hole && strand->hole_time >= group->overwritten_until)
			log_damage(log, "the trace lacks chunks of thread %u/%u; is a CPU's file left out or truncated?",
				   thread->pid, thread->tid);
		else if (!strand->ended && !tail_overwritten)
			log_damage(log, "the trace is cut short: thread %u/%u has no end; is a file truncated, or was it read before tracing was disabled?",
				   thread->pid, thread->tid);
	}
	if (strand->ended || strand->in_gap || strand->stale)
		return 0;
	if (tail_overwritten)
		return ITRACE_LOST_OVERWRITTEN;
	return group->overflowed && !strand->open_gap ? ITRACE_LOST_FULL : 0;
}
