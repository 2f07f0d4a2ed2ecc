// SPDX-License-Identifier: GPL-2.0
/*
 * Code that the trace lacks may have allocated or freed anything. So there are no errors
 * while a thread is hidden, and its process's blocks are forgotten when it comes back.
 * Some gaps show only at their end, and take back the errors since their beginning.
 *
 * Stretches are read in order of their beginnings. So one overlaps the current one just
 * if its thread has had no later one yet.
 */
#include "analysis/heap/process.h"
#include "lib/read/reader.h"
#include "support/list.h"

struct suspect {
	struct heap_error error;
	const void *place;
};

struct pid_entry {
	struct bytes key;
	struct heap_process *process;
	uint32_t threads;
};

static struct heap_thread *thread_at(const struct heap *heap, size_t index)
{
	return ((struct heap_thread **)heap->threads.items)[index];
}

bool heap_is_concurrent(const struct heap *heap, const struct heap_moment *moment)
{
	const struct heap_thread *other = thread_at(heap, moment->thread->index);

	return other != heap->now && other->process == heap->now->process &&
	       other->stretch == moment->stretch;
}

void heap_suspect(struct heap *heap, const struct heap_error *error, const void *place)
{
	struct heap_thread *thread = heap->now;
	struct heap_process *process = thread->process;

	if (process->users == 1 && !process->unstarted) {
		error_log_add(&heap->log, error, place);
		return;
	}
	*append(&process->suspects, struct suspect) = (struct suspect){ *error, place };
	thread->has_suspects = true;
}

void heap_excuse(struct heap *heap, uint64_t start, uint64_t end)
{
	struct suspect *suspect;

	for_each_item(suspect, &heap->now->process->suspects) {
		if (suspect->error.at.thread != heap->now->thread &&
		    suspect->error.address - start < end - start)
			suspect->error.unordered = true;
	}
}

void heap_settle(struct heap *heap, struct heap_thread *thread)
{
	struct vector *suspects = &thread->process->suspects;
	struct suspect *all = suspects->items;
	size_t kept = 0;

	for (size_t i = 0; i < suspects->count; i++) {
		if (all[i].error.at.thread == thread->thread)
			error_log_add(&heap->log, &all[i].error, all[i].place);
		else
			all[kept++] = all[i];
	}
	suspects->count = kept;
	thread->has_suspects = false;
}

static void drop_suspects(struct heap *heap, struct heap_process *process, uint64_t position)
{
	struct suspect *all = process->suspects.items;
	size_t *count = &process->suspects.count;

	while (*count && all[*count - 1].error.at.position >= position)
		heap_error_drop(&heap->pool, &all[--*count].error);
}

void heap_forget(struct heap *heap, struct heap_process *process)
{
	heap->lost_track |= !!process->map.root;
	heap_map_clear(&process->map);
	process->brk = 0;
}

static struct heap_process *new_process(struct heap *heap, bool whole)
{
	struct heap_process *process = new_items(struct heap_process, 1);

	process->whole = whole;
	process->map.pool = &heap->pool;
	return process;
}

static void put_process(struct heap *heap, struct heap_process *process)
{
	if (!process || --process->users)
		return;
	heap_map_clear(&process->map);
	free(process->suspects.items);
	free(process);
}

static struct pid_entry *entry_of(const struct heap *heap, uint32_t pid)
{
	return table_find(&heap->processes, &pid, sizeof(pid));
}

struct heap_process *heap_process_of(const struct heap *heap, uint32_t pid)
{
	const struct pid_entry *entry = entry_of(heap, pid);

	return entry ? entry->process : NULL;
}

static struct unborn *unborn_of(struct heap *heap, const struct itrace_event *event)
{
	for (size_t i = 0; event->type == ITRACE_EVENT_START && i < UNBORN_MAX; i++) {
		if (heap->unborn[i].process && heap->unborn[i].pid == event->pid)
			return &heap->unborn[i];
	}
	return NULL;
}

static void join(struct heap *heap, struct heap_thread *thread, const struct itrace_event *event)
{
	struct pid_entry *entry = need(table_get(&heap->processes, &event->pid, sizeof(event->pid),
						 sizeof(*entry)));
	struct unborn *slot = entry->process ? NULL : unborn_of(heap, event);

	if (slot) {
		entry->process = slot->process;
		entry->process->users--;
		slot->process = NULL;
	} else if (!entry->process) {
		entry->process = new_process(heap, false);
	} else if (event->type == ITRACE_EVENT_START && entry->process->unstarted) {
		entry->process->unstarted--;
	}
	entry->threads++;
	thread->process = entry->process;
	thread->process->users++;
	thread->has_run = false;
	/* A thread that begins unrecorded has its START only with its first other record. */
	thread->absent_since = event->type == ITRACE_EVENT_START && event->start.parent_pid ?
			       thread->process->unstarted_since : 0;
}

static void leave(struct heap *heap, struct heap_thread *thread)
{
	struct pid_entry *entry = entry_of(heap, thread->thread->pid);

	heap_settle(heap, thread);
	heap_block_put(&heap->pool, thread->overrun);
	thread->overrun = NULL;
	thread->hidden = false;
	put_process(heap, thread->process);
	thread->process = NULL;
	if (!--entry->threads)
		table_remove(&heap->processes, entry);
}

/* Were the current thread to run unseen from here on, the first error that it could explain */
static uint64_t doubt_from(struct heap *heap)
{
	struct suspect *suspect;

	if (heap->now->process) {
		for_each_item(suspect, &heap->now->process->suspects) {
			if (suspect->error.at.thread != heap->now->thread)
				return suspect->error.at.position;
		}
	}
	return itrace_position(heap->reader);
}

void heap_switch_thread(struct heap *heap, const struct itrace_event *event)
{
	struct heap_thread **thread = item_at(&heap->threads, event->thread->index,
					      struct heap_thread *);

	if (heap->now && heap->now->absent_since == NO_POSITION)
		heap->now->absent_since = doubt_from(heap);
	if (!*thread) {
		*thread = new_items(struct heap_thread, 1);
		(*thread)->thread = event->thread;
	}
	heap->now = *thread;
	heap->now->running = false;
	if (!heap->now->process && event->type != ITRACE_EVENT_LEAVE)
		join(heap, heap->now, event);
}

static void hide(struct heap *heap)
{
	struct heap_thread *thread = heap->now;
	struct open_call *call;

	if (thread->hidden)
		return;
	thread->hidden = true;
	thread->process->hidden++;
	/* What returns to the same place later may be another call. */
	for_each_item(call, &thread->calls) {
		call->started = true;
		call->has_args = false;
	}
	if (thread->process->users == 1 && thread->absent_since == NO_POSITION)
		return;
	if (thread->absent_since == NO_POSITION)
		thread->absent_since = doubt_from(heap);
	drop_suspects(heap, thread->process, thread->absent_since);
	error_log_retract(&heap->log, thread->thread->pid, thread->absent_since);
	heap->was_blind |= thread->process->users > 1;
}

static void come_back(struct heap *heap)
{
	struct heap_thread *thread = heap->now;

	if (!thread->hidden)
		return;
	thread->hidden = false;
	thread->process->hidden--;
	heap_forget(heap, thread->process);
}

void heap_thread_runs(struct heap *heap)
{
	struct heap_thread *thread = heap->now;

	heap->began_late |= thread->hidden || !thread->process->whole;
	come_back(heap);
	heap->was_blind |= is_blind(thread->process);
	thread->absent_since = NO_POSITION;
	thread->running = true;
	if (thread->has_run)
		return;
	thread->has_run = true;
	if (!itrace_check_regs(heap->reader))
		heap->has_registers = true;
	else if (!heap->lacks_registers)
		heap->lacks_registers = text_of("%s", itrace_error());
}

static void follow_fork(struct heap *heap, const struct itrace_event *event)
{
	struct heap_process *parent = heap->now->process, *child = parent;
	struct unborn *slot = &heap->unborn[heap->next_unborn % UNBORN_MAX];

	if (event->fork.child_pid == event->pid) {
		if (!parent->unstarted++)
			parent->unstarted_since = itrace_position(heap->reader);
		return;
	}
	if (!event->fork.shares_memory) {
		child = new_process(heap, true);
		/* What other threads did during the call may or may not be in the copy. */
		if (is_blind(parent) || parent->changes != heap->now->changes_at_syscall) {
			heap->lost_track = true;
		} else {
			heap_map_share(&child->map, &parent->map);
			child->brk = parent->brk;
		}
	}
	child->users++;
	put_process(heap, slot->process);
	*slot = (struct unborn){ event->fork.child_pid, child };
	heap->next_unborn++;
}

static void follow_exec(struct heap *heap, const struct itrace_event *event)
{
	struct pid_entry *entry = entry_of(heap, event->pid);
	struct heap_thread *thread = heap->now;
	struct heap_process *old = thread->process;

	/* A thread that takes over the leader's tid has no end under its own. */
	for (size_t i = 0; entry->threads > 1; i++) {
		struct heap_thread *other = thread_at(heap, i);

		if (other && other != thread && other->process && other->thread->pid == event->pid)
			leave(heap, other);
	}
	come_back(heap);
	heap_settle(heap, thread);
	thread->process = new_process(heap, true);
	thread->process->users++;
	thread->has_run = false;
	entry->process = thread->process;
	put_process(heap, old);
}

static void follow_end(struct heap *heap, const struct itrace_event *event)
{
	struct heap_thread *thread = heap->now;

	if (heap->has_windows && !thread->has_run)
		hide(heap);
	/* A thread that is no longer traced stays hidden. */
	if (event->type == ITRACE_EVENT_STOP && !thread->hidden)
		thread->process->hidden++;
	else if (event->type == ITRACE_EVENT_EXIT)
		come_back(heap);
	leave(heap, thread);
}

/* Whole threads may be missing. */
static void lose_cpu(struct heap *heap, bool overwritten)
{
	struct pid_entry *entry;

	for (size_t at = 0; (entry = table_next(&heap->processes, &at));) {
		if (overwritten || entry->process->unstarted) {
			drop_suspects(heap, entry->process, 0);
			error_log_retract(&heap->log, *(const uint32_t *)entry->key.data, 0);
		}
		heap_forget(heap, entry->process);
	}
	for (size_t i = 0; i < UNBORN_MAX; i++) {
		if (heap->unborn[i].process)
			heap_forget(heap, heap->unborn[i].process);
	}
	if (overwritten)
		error_log_retract(&heap->log, 0, 0);
}

static void follow_memory(struct heap *heap, const struct itrace_write *write)
{
	if (write->length)
		return;
	if (write->cause == ITRACE_MEMORY_VOLATILE)
		heap->now->process->exposed = true;
	/* So a thread that begins outside the windows announces itself. */
	if (write->cause == ITRACE_MEMORY_PERHAPS && !heap->now->has_run)
		hide(heap);
}

/* If it is still exposed, the module says so again. */
static void end_exposure(struct heap *heap, struct heap_process *process)
{
	if (is_blind(process))
		heap_forget(heap, process);
	process->exposed = false;
}

void heap_follow_life(struct heap *heap, const struct itrace_event *event)
{
	const struct group *group = heap->reader->decoder.group;

	/* A ring is whole from where the last of its CPUs that overwrote begins. */
	if (group && group->overwritten_until > heap->overwritten_until) {
		heap->overwritten_until = group->overwritten_until;
		lose_cpu(heap, true);
	}
	switch (event->type) {
	case ITRACE_EVENT_LOST:
		if (event->lost.reason == ITRACE_LOST_OVERWRITTEN)
			break;
		if (!event->thread)
			lose_cpu(heap, false);
		else if (event->lost.reason == ITRACE_LOST_CHILD)
			heap->now->process->hidden++;
		else
			hide(heap);
		break;
	case ITRACE_EVENT_WINDOW:
		heap->has_windows = true;
		heap->now->process->has_windows = true;
		hide(heap);
		break;
	case ITRACE_EVENT_SKIPPED:
		hide(heap);
		break;
	case ITRACE_EVENT_MEMORY:
		follow_memory(heap, &event->memory);
		break;
	case ITRACE_EVENT_REGION:
		if (event->region.mapping.flags & ITRACE_REGION_LAST)
			end_exposure(heap, heap->now->process);
		break;
	case ITRACE_EVENT_SYSCALL:
		heap->now->changes_at_syscall = heap->now->process->changes;
		break;
	case ITRACE_EVENT_FORK:
		follow_fork(heap, event);
		break;
	case ITRACE_EVENT_EXEC:
		follow_exec(heap, event);
		break;
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
		follow_end(heap, event);
		break;
	default:
		break;
	}
}

void heap_sweep(struct heap *heap)
{
	struct pid_entry *entry;

	for (size_t at = 0; (entry = table_next(&heap->processes, &at));)
		heap_map_sweep(&entry->process->map, heap->swept_at);
	for (size_t i = 0; i < UNBORN_MAX; i++) {
		if (heap->unborn[i].process)
			heap_map_sweep(&heap->unborn[i].process->map, heap->swept_at);
	}
	heap->swept_at = itrace_position(heap->reader);
	heap->frees_since_sweep = 0;
}

void heap_end_processes(struct heap *heap)
{
	for (size_t i = 0; i < heap->threads.count; i++) {
		if (thread_at(heap, i) && thread_at(heap, i)->process)
			leave(heap, thread_at(heap, i));
	}
	for (size_t i = 0; i < UNBORN_MAX; i++)
		put_process(heap, heap->unborn[i].process);
	table_clear(&heap->processes, free);
}
