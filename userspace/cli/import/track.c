// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/import/track.h"
#include "support/list.h"

/* How many runs may wait: for a cycle count, or only to be written together */
#define HELD_FOR_CYCLES	65536
#define HELD_TOGETHER	256
/* How far the time of a precise trace may lag, when it has few timing packets */
#define LAG_NS		10000000

static void begin_writing(struct track *track, uint64_t time)
{
	struct task *task = track->task;

	if (task->author.number)
		chunks_begin(&track->stream, &task->author, time);
	else
		chunks_start(&track->stream, &task->author, time, task->parent_pid, task->parent_tid);
}

static void write_held(struct track *track)
{
	const struct chunk_run *run;

	if (!track->held.count)
		return;
	begin_writing(track, track->held_time);
	if (track->cycles)
		chunks_cycles(&track->stream, track->cycles, track->held_instructions);
	for_each_item(run, &track->held)
		chunks_run(&track->stream, run);
	track->held.count = 0;
	track->held_instructions = 0;
	track->cycles = 0;
	track->lacks_target = false;
}

/* For a thread that has started */
static void write_event(struct track *track, enum itrace_record_type type, const uint64_t *numbers,
			size_t count)
{
	write_held(track);
	chunks_begin(&track->stream, &track->task->author, track->time);
	chunks_event(&track->stream, type, numbers, count);
}

static void mark_gap(struct track *track, uint32_t reason)
{
	struct task *task = track->task;

	/* One gap is enough, unless a new cause says more. */
	if (task->gap == reason || (task->gap && reason == ITRACE_LOST_KERNEL))
		return;
	write_held(track);
	begin_writing(track, track->time);
	chunks_event(&track->stream, ITRACE_REC_LOST, (uint64_t[]){ reason }, 1);
	task->author.next_ip = 0;
	task->gap = reason;
}

/* perf does not record exit statuses, so there is no EXIT to write. */
static void stop_task(struct track *track)
{
	struct task *task = track->task;

	write_held(track);
	if (task->author.number)
		write_event(track, ITRACE_REC_STOP, NULL, 0);
	chunks_close(&track->stream);
	task->author.number = 0;
	task->gap = 0;
}

static void rename_task(struct track *track, const char *name)
{
	struct chunk_author *author = &track->task->author;

	snprintf(author->name, sizeof(author->name), "%s", name);
	if (!author->number)
		return;
	chunks_begin(&track->stream, author, track->time);
	chunks_name(&track->stream);
}

static void pass_event(struct track *track, const struct task_event *event)
{
	struct traced_system *system = track->system;
	struct task *task = track->task;

	write_held(track);
	task->exited = event->kind == TASK_EXITS;
	switch (event->kind) {
	case TASK_IS_BORN:
		stop_task(track);
		task->author.pid = event->pid;
		task->parent_pid = event->other_pid;
		task->parent_tid = event->other_tid;
		rename_task(track, tasks_name(&system->tasks, event->other_tid, event->at.time));
		break;
	case TASK_EXECS:
		if (task->author.number) {
			chunks_begin(&track->stream, &task->author, track->time);
			chunks_exec(&track->stream,
				    mapped_program(&system->spaces, event->pid, event->at.time));
		}
		task->author.next_ip = 0;
		rename_task(track, event->name);
		break;
	case TASK_IS_NAMED:
		rename_task(track, event->name);
		break;
	case TASK_FORKS:
		/* The child gets the call stack of this place, so it must be the right one. */
		if (task->author.number && system->precise)
			write_event(track, ITRACE_REC_FORK,
				    (uint64_t[]){ event->other_pid, event->other_tid }, 2);
		break;
	case TASK_EXITS:
		break;
	}
}

static void renew_view(struct track *track)
{
	struct traced_system *system = track->system;
	const struct vector *poke_times = &system->kcore.poke_times;
	const struct task_event *event;
	const struct mapped *change;

	track->view = ++system->views;
	track->view_end = UINT64_MAX;
	track->answer_count = 0;
	if (!track->task)
		return;
	while ((event = task_next_event(track->task)) && event->at.time <= track->from) {
		track->task->passed++;
		pass_event(track, event);
	}
	change = mapped_after(&system->spaces, track->task->author.pid, track->from);
	track->view_end = MIN(event ? event->at.time : UINT64_MAX, change ? change->at.time : UINT64_MAX);
	track->pokes = count_up_to(poke_times, sizeof(uint64_t), track->from);
	if (track->pokes < poke_times->count)
		track->view_end = MIN(track->view_end, ((uint64_t *)poke_times->items)[track->pokes]);
}

void track_reach(struct track *track, uint64_t time)
{
	track->from = MAX(track->from, time);
	if (track->system->shares_clock || !track->system->has_clock)
		track->time = MAX(track->time, track->from);
	if (track->from >= track->view_end)
		renew_view(track);
}

void track_bounds(struct track *track, uint64_t from, uint64_t until)
{
	track->until = until;
	track->view_end = 0;
	track_reach(track, from);
}

void track_time(struct track *track, uint64_t ns)
{
	if (ns <= track->time)
		return;
	if (!(track->system->sink.flags & ITRACE_CHUNK_CYCLES) && !track->lacks_target)
		write_held(track);
	track->time = ns;
	if (track->system->shares_clock)
		track_reach(track, ns);
}

void track_leave(struct track *track, enum track_leaving how)
{
	struct task *task = track->task;

	if (!task)
		return;
	write_held(track);
	if (task->exited)
		stop_task(track);
	else if (task->author.number && how != TRACK_UNSEEN)
		write_event(track, ITRACE_REC_SWITCH, (uint64_t[]){ how == TRACK_PREEMPTED }, 1);
	chunks_close(&track->stream);
	task->reached = track->from;
	track->task = NULL;
	track->cycles = 0;
	renew_view(track);
}

void track_enter(struct track *track, struct task *task)
{
	if (task == track->task)
		return;
	track_leave(track, TRACK_UNSEEN);
	if (!task)
		return;
	if (task->track && task->track->task == task)
		track_leave(task->track, TRACK_UNSEEN);
	task->track = track;
	track->task = task;
	track_bounds(track, task->reached, track->until);
	if (task->owed_gap || (track->gap && task->events.count))
		mark_gap(track, task->owed_gap ?: track->gap);
	task->owed_gap = 0;
}

void track_lack(struct track *track, enum track_lack lack)
{
	static const char *const texts[] = {
		[LACKS_KERNEL] = "kernel code of which the recording has no copy is a gap; record with 'perf record --kcore', or leave it out with /u",
		[LACKS_FILE] = "code that is in no file is a gap; 'perf inject --jit' can supply a JIT compiler's",
		[LACKS_MAPPING] = "some code is a gap, as perf has not recorded what was mapped there",
		[LACKS_TIME] = "some code is a gap, as other code took its place and the trace does not say when; with Intel PT, record with 'perf record -T'",
		[LACKS_THREAD] = "some code is a gap, as perf has not recorded which thread ran it",
		[LACKS_HOST] = "the code of virtual machines, hypervisors and firmware is a gap",
		[LACKS_SUPPORT] = "16-bit x86 and 32-bit Arm code is a gap, as itrace does not read it",
	};

	if (!(track->system->warnings & 1 << lack))
		say("warning: %s", texts[lack]);
	track->system->warnings |= 1 << lack;
	track->lack = lack == LACKS_KERNEL ? ITRACE_LOST_KERNEL :
		      lack == LACKS_THREAD ? ITRACE_LOST_MISSING : ITRACE_LOST_NO_CODE;
}

static struct mapped_answer find_answer(struct track *track, uint64_t address)
{
	struct traced_system *system = track->system;
	struct mapped_answer answer;

	if (is_kernel_address(address)) {
		answer = kcore_find(&system->kcore, address);
		answer.start = MAX(answer.start, (uint64_t)INT64_MAX + 1);
		return answer;
	}
	answer = mapped_find(&system->spaces, &(struct mapped_query){
		.pid = track->task->author.pid,
		.address = address,
		.from = track->from,
		.until = system->precise ? track->from + LAG_NS : track->until,
		.anywhen = !system->precise,
	});
	answer.end = MIN(answer.end, (uint64_t)INT64_MAX + 1);
	/* Code runs only after it was mapped, which tells the time. */
	if (answer.mapping && !answer.ambiguous)
		track_reach(track, answer.mapping->at.time);
	return answer;
}

static const struct mapped_answer *answer_for(struct track *track, uint64_t address)
{
	struct mapped_answer answer, *kept;

	for (unsigned int i = 0; i < MIN(track->answer_count, TRACK_RECENT_ANSWERS); i++) {
		if (address >= track->answers[i].start && address < track->answers[i].end)
			return &track->answers[i];
	}
	answer = find_answer(track, address);
	kept = &track->answers[track->answer_count++ % TRACK_RECENT_ANSWERS];
	*kept = answer;
	return kept;
}

static const struct mapped *mapping_at(struct track *track, uint64_t address)
{
	const struct mapped_answer *answer = track->task ? answer_for(track, address) : NULL;

	track->lack = ITRACE_LOST_NO_CODE;
	if (!answer)
		track_lack(track, LACKS_THREAD);
	else if (!answer->mapping)
		track_lack(track, is_kernel_address(address) ? LACKS_KERNEL : LACKS_MAPPING);
	else if (answer->ambiguous)
		track_lack(track, LACKS_TIME);
	else if (!answer->mapping->binary)
		track_lack(track, LACKS_FILE);
	else if (binaries_find(&track->system->binaries, answer->mapping->binary))
		return answer->mapping;
	return NULL;
}

static struct bytes read_mapping(const struct track *track, const struct mapped *mapping,
				 uint64_t address, uint8_t *copy, size_t size)
{
	struct bytes code = binary_read(mapping->binary, address - mapping->start + mapping->offset,
					MIN(size, mapping->end - address));

	if (!track->pokes || !is_kernel_address(address))
		return code;
	code.data = memcpy(copy, code.data, code.size);
	kcore_apply_pokes(&track->system->kcore, track->from, address, copy, code.size);
	return code;
}

struct bytes track_bytes(struct track *track, uint64_t address, uint8_t *copy, size_t size)
{
	const struct mapped *mapping = mapping_at(track, address);

	return mapping ? read_mapping(track, mapping, address, copy, size) : (struct bytes){};
}

static struct code_block *add_block(struct track *track, const struct code_key *key)
{
	uint8_t copy[CODE_BLOCK_MAX];
	struct bytes code = read_mapping(track, key->mapping, key->address, copy, sizeof(copy));
	struct code_shape shape = code_shape_of(key->set, key->address, code);
	struct code_block *block;

	if (!shape.count)
		return NULL;
	block = need(table_add(&track->stream.blocks, key, sizeof(*key),
			       sizeof(*block) + shape.end - key->address));
	block->place = *key;
	block->shape = shape;
	memcpy(block->bytes, code.data, shape.end - key->address);
	track->stream.block_count++;
	return block;
}

static struct code_block *find_block(struct track *track, uint64_t address, enum code_set set)
{
	struct code_key key = { address, mapping_at(track, address), set, 0 };
	struct code_block *block;

	if (!key.mapping)
		return NULL;
	key.pokes = is_kernel_address(address) ? track->pokes : 0;
	block = table_find(&track->stream.blocks, &key, sizeof(key)) ?: add_block(track, &key);
	if (block)
		block->view = track->view;
	return block;
}

static void end_span(struct track *track)
{
	write_held(track);
	chunks_end_span(&track->stream);
	memset(track->recent, 0, TRACK_RECENT_BLOCKS * sizeof(struct code_block *));
}

struct code_block *track_block(struct track *track, uint64_t address, enum code_set set)
{
	struct code_block **recent;

	if (!track->recent)
		track->recent = new_items(struct code_block *, TRACK_RECENT_BLOCKS);
	if (track->held.count ? track->stream.block_count == ITRACE_SPAN_BLOCKS :
				chunks_span_is_full(&track->stream))
		end_span(track);
	recent = &track->recent[(address ^ address >> 12) % TRACK_RECENT_BLOCKS];
	if (!*recent || (*recent)->place.address != address || (*recent)->view != track->view ||
	    (*recent)->place.set != set)
		*recent = find_block(track, address, set);
	return *recent;
}

static void hold(struct track *track, struct chunk_run run)
{
	bool counted = track->system->sink.flags & ITRACE_CHUNK_CYCLES;
	struct vector *held = &track->held;

	if (!held->count)
		track->held_time = track->time;
	if (held->count == held->capacity)
		append(held, struct chunk_run);
	else
		held->count++;
	((struct chunk_run *)held->items)[held->count - 1] = run;
	track->held_instructions += run.count;
	track->lacks_target = run.taken && !run.target;
	track->gap = 0;
	track->task->gap = 0;
	if (held->count >= (counted ? HELD_FOR_CYCLES : HELD_TOGETHER) && !track->lacks_target)
		write_held(track);
}

void track_run(struct track *track, struct code_block *block, unsigned int count)
{
	if (count)
		hold(track, (struct chunk_run){ .block = block, .count = count });
}

void track_branch(struct track *track, struct code_block *block, uint64_t target)
{
	hold(track, (struct chunk_run){
		.block = block,
		.target = target,
		.count = block->shape.count,
		.taken = block->shape.kind != ITRACE_INSN_JUMP_CONDITIONAL || target != block->shape.end,
	});
}

void track_arrive(struct track *track, uint64_t address)
{
	if (!track->lacks_target)
		return;
	((struct chunk_run *)track->held.items)[track->held.count - 1].target = address;
	track->lacks_target = false;
	if (track->cycles || track->held.count >= HELD_FOR_CYCLES ||
	    !(track->system->sink.flags & ITRACE_CHUNK_CYCLES))
		write_held(track);
}

void track_cycles(struct track *track, uint64_t cycles)
{
	track->cycles += cycles;
	if (cycles && !track->lacks_target)
		write_held(track);
}

void track_pause(struct track *track)
{
	write_held(track);
	track->gap = 0;
}

void track_gap(struct track *track, uint32_t reason)
{
	write_held(track);
	if (track->task)
		mark_gap(track, reason);
	else if (reason == ITRACE_LOST_MISSING && track->gap != reason)
		chunks_lose_cpu(&track->stream, track->time, reason);
	track->cycles = 0;
	track->gap = reason;
}

void track_rest(struct track *track)
{
	track_leave(track, TRACK_UNSEEN);
	chunks_finish(&track->stream);
	free(track->recent);
	free(track->held.items);
	track->recent = NULL;
	track->held = (struct vector){};
	track->gap = 0;
}

void traced_system_stop(struct traced_system *system, uint32_t reason)
{
	for (size_t i = 0; i < system->tasks.count; i++) {
		struct task *task = system->tasks.entries[i];
		struct track *track = task->track;

		if (!task->author.number)
			continue;
		track_enter(track, task);
		if (reason)
			mark_gap(track, reason);
		stop_task(track);
		track_rest(track);
	}
}
