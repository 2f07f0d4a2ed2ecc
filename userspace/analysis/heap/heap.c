// SPDX-License-Identifier: GPL-2.0
#include "analysis/heap/access.h"
#include "analysis/heap/calls.h"
#include "analysis/heap/heap.h"
#include "support/message.h"

#define for_each_thread(thread, heap) \
	for (size_t i_ = 0; i_ < (heap)->threads.count; i_++) \
		for (thread = ((struct heap_thread **)(heap)->threads.items)[i_]; thread; thread = NULL)

struct heap *heap_create(struct itrace_reader *reader, bool checks)
{
	struct heap *heap = new_items(struct heap, 1);

	heap->reader = reader;
	heap->checks = checks;
	heap->roles.reader = reader;
	heap->log.pool = &heap->pool;
	heap->spare.users = 1;
	return heap;
}

static bool is_checked(const struct heap *heap)
{
	return heap->checks && !runs_allocator(heap->now);
}

static inline void follow_block(struct heap *heap, const struct itrace_event *event)
{
	struct heap_thread *thread = heap->now;

	if (!thread->running)
		heap_thread_runs(heap);
	if (thread->call && !thread->call->started)
		heap_start_call(heap, thread->call);
	if (event->block.access_count && is_checked(heap))
		heap_check_block(heap, event);
	if (thread->call)
		heap_follow_call(heap, event);
	if (heap->checks && !event->block.taken) {
		const struct itrace_block *code = event->block.code;

		if (code->insns[code->insn_count - 1]->kind == ITRACE_INSN_SYSCALL)
			thread->syscall_position = itrace_position(heap->reader) + code->insn_count - 1;
	}
}

static void follow_other(struct heap *heap, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_SYSRET:
		if (is_checked(heap))
			heap_check_sysret(heap, event);
		heap_follow_mapping(heap, event);
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_REGION:
		heap_follow_mapping(heap, event);
		break;
	case ITRACE_EVENT_FAULT:
		if (is_checked(heap))
			heap_check_fault(heap, event);
		break;
	default:
		break;
	}
	heap_follow_life(heap, event);
	heap->now->running = false;
}

static inline void follow_stretch(struct heap *heap, struct heap_thread *thread)
{
	uint64_t stretch = itrace_previous_stretch_end(heap->reader);

	if (stretch != thread->stretch && thread->has_suspects)
		heap_settle(heap, thread);
	thread->stretch = stretch;
}

void heap_follow(struct heap *heap, const struct itrace_event *event)
{
	struct heap_thread *thread = heap->now;

	if (!event->thread) {
		heap_follow_life(heap, event);
		return;
	}
	if (!thread || thread->thread != event->thread || !thread->process) {
		heap_switch_thread(heap, event);
		thread = heap->now;
	}
	if (event->type == ITRACE_EVENT_LEAVE) {
		if (thread->call && thread->call->frame == event->frame)
			heap_leave(heap, thread);
		return;
	}
	if (event->type == ITRACE_EVENT_ENTER) {
		heap_enter(heap, event->frame);
		return;
	}
	if (event->type != ITRACE_EVENT_BLOCK || thread->process->users > 1)
		follow_stretch(heap, thread);
	if (event->type == ITRACE_EVENT_BLOCK)
		follow_block(heap, event);
	else
		follow_other(heap, event);
}

/* A process's last events are at the position of its crash, and would take its heap away. */
static bool is_beyond(struct heap *heap, const struct itrace_event *event, uint64_t position)
{
	uint64_t now = itrace_position(heap->reader);

	if (event->type == ITRACE_EVENT_BLOCK)
		return now > position;
	return now >= position && event->pid == heap->only_pid &&
	       (event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_STOP ||
		event->type == ITRACE_EVENT_SIGNAL);
}

struct heap *heap_check_until(struct itrace_reader *trace, uint32_t pid, uint64_t position)
{
	const struct itrace_event *event;
	struct itrace_reader *reader;
	struct heap *heap;

	check(itrace_open_again(&reader, trace, HEAP_READ_FLAGS | ITRACE_READ_NO_INLINED));
	heap = heap_create(reader, true);
	heap->owns_reader = true;
	heap->only_pid = pid;
	while (check(itrace_next(reader, &event)) && !is_beyond(heap, event, position)) {
		heap_follow(heap, event);
		if (heap->lacks_registers && !(event->chunk_flags & ITRACE_CHUNK_VALUES))
			break;
	}
	heap_errors(heap, &(size_t){ 0 });
	error_log_retract(&heap->log, 0, position + (position != UINT64_MAX));
	return heap;
}

void heap_destroy(struct heap *heap)
{
	struct heap_thread *thread;

	heap_end_processes(heap);
	for_each_thread(thread, heap) {
		while (thread->call)
			heap_leave(heap, thread);
		free(thread->calls.items);
		free(thread);
	}
	free(heap->threads.items);
	error_log_clear(&heap->log);
	table_clear(&heap->pool.stacks, free);
	heap_roles_clear(&heap->roles);
	free(heap->lacks_registers);
	if (heap->owns_reader)
		itrace_close(heap->reader);
	free(heap);
}

struct itrace_reader *heap_reader(const struct heap *heap)
{
	return heap->reader;
}

static inline struct heap_process *process_of(const struct heap *heap, uint32_t pid)
{
	const struct heap_thread *now = heap->now;

	return now && now->thread->pid == pid && now->process ? now->process : heap_process_of(heap, pid);
}

static inline const struct heap_block *block_at(struct heap *heap, uint32_t pid, uint64_t address)
{
	struct heap_process *process = process_of(heap, pid);
	const struct heap_block *block = process ? heap_map_at(&process->map, address) : NULL;

	return block && address < block_end(block) ? block : NULL;
}

const struct heap_block *heap_live_block(struct heap *heap, uint32_t pid, uint64_t address)
{
	const struct heap_block *block = block_at(heap, pid, address);

	return is_live(block) ? block : NULL;
}

const struct heap_block *heap_freed_block(struct heap *heap, uint32_t pid, uint64_t address)
{
	const struct heap_block *block = block_at(heap, pid, address);

	return is_freed(block) && !is_blind(process_of(heap, pid)) ? block : NULL;
}

bool heap_in_allocator(const struct heap *heap, const struct itrace_thread *wanted)
{
	struct heap_thread *thread = heap->now;

	if (thread && thread->thread == wanted)
		return runs_allocator(thread);
	for_each_thread(thread, heap) {
		if (thread->thread->pid == wanted->pid && thread->thread->tid == wanted->tid)
			return runs_allocator(thread);
	}
	return false;
}

const struct heap_error *const *heap_errors(struct heap *heap, size_t *count)
{
	struct heap_thread *thread;

	for_each_thread(thread, heap) {
		if (thread->has_suspects)
			heap_settle(heap, thread);
	}
	return error_log_sort(&heap->log, count);
}

const char *heap_obstacle(const struct heap *heap)
{
	if (!heap->has_registers)
		return heap->lacks_registers ?: "the trace holds no instruction";
	if (heap->calls)
		return NULL;
	if (heap->roles.stranger)
		return "the program has a malloc() of its own; only glibc's, jemalloc and tcmalloc are followed";
	if (!heap->roles.saw_allocator && !heap->began_late)
		return "no code of glibc, jemalloc or tcmalloc ran; a static program needs its symbols";
	return NULL;
}

void heap_warn(const struct heap *heap)
{
	if (heap->lacks_registers)
		say("warning: some processes' heaps are not followed: %s", heap->lacks_registers);
	if (!heap->calls)
		say("warning: the trace holds no call of malloc() or its relatives");
	if (heap->too_deep)
		say("warning: the allocator was called at a depth of %d frames, and blocks from before that are unknown",
		    ITRACE_STACK_MAX);
	if (heap->began_late || (heap->lost_track && !heap->too_deep))
		say("warning: the trace lacks a part of the run, and blocks from before that are unknown; 'itrace record -- COMMAND' with no other option records all of it");
	if (heap->checks && heap->was_blind)
		say("warning: nothing was checked while some of a process's threads were not recorded");
}
