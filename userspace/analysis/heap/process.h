/* SPDX-License-Identifier: GPL-2.0 */
/* Each process's heap, its threads, and whether the trace shows all that they do. */
#ifndef ANALYSIS_HEAP_PROCESS_H
#define ANALYSIS_HEAP_PROCESS_H

#include "analysis/heap/errors.h"
#include "analysis/heap/map.h"
#include "analysis/heap/roles.h"

#define NO_POSITION	UINT64_MAX
/* Children that have been forked and have not started. One that is not followed never does. */
#define UNBORN_MAX	64

/* An address space. Its threads have several pids after a vfork. */
struct heap_process {
	uint32_t users;
	uint32_t hidden;	/* threads that run unrecorded */
	uint32_t unstarted;	/* threads that were made, and are not in the trace yet */
	uint64_t unstarted_since;
	bool has_windows;
	bool whole;		/* every thread that it has made is known */
	bool exposed;		/* the module says that it may have threads that are not traced */
	uint64_t brk;
	uint64_t changes;	/* counts allocations and frees */
	struct vector suspects;	/* errors that another thread's stretch may still explain */
	struct heap_map map;
};

/* A frame of the allocator, of a string function or of a signal's handler */
struct open_call {
	const struct itrace_frame *frame;
	struct heap_role role;
	bool in_allocator;
	bool started;		/* its first instruction has been seen */
	bool has_args;
	uint64_t args[3];
	uint64_t stack_pointer;
	uint64_t stored;	/* by OP_ALLOCATE_INTO */
	struct heap_moment at;
	struct heap_block *old;		/* what OP_REALLOCATE was given */
	struct heap_block *old_freed;	/* and what stands for that meanwhile */
};

struct heap_thread {
	const struct itrace_thread *thread;
	struct heap_process *process;	/* NULL once it has ended */
	struct vector calls;
	struct open_call *call;		/* the last of them, or NULL */
	uint64_t stretch;
	uint64_t absent_since;		/* where others' errors began since it last ran, or NO_POSITION */
	uint64_t syscall_position;
	uint64_t changes_at_syscall;
	bool running;			/* only instructions and frames since heap_thread_runs() */
	bool hidden;
	bool has_run;
	bool has_suspects;
	/* Its last overflow */
	struct heap_block *overrun;
	uint64_t overrun_address;
	const void *overrun_place;
};

struct heap {
	struct itrace_reader *reader;
	bool owns_reader;
	bool checks;
	uint32_t only_pid;	/* whose errors are kept, or 0 */
	struct heap_pool pool;
	struct heap_roles roles;
	struct error_log log;
	/* Stands for the allocator's memory where no block is. */
	struct heap_block spare;
	uint64_t frees_since_sweep;
	uint64_t swept_at;

	struct heap_thread *now;
	struct itrace_array threads;	/* of struct heap_thread * */
	struct table processes;		/* by pid */
	struct unborn {
		uint32_t pid;
		struct heap_process *process;
	} unborn[UNBORN_MAX];
	size_t next_unborn;

	uint64_t overwritten_until;
	uint64_t calls;		/* that were followed */
	bool has_windows;		/* in any process */
	bool has_registers;
	char *lacks_registers;	/* why some code has none */
	/* What has been missed */
	bool began_late;
	bool lost_track;
	bool too_deep;
	bool was_blind;
};

/* Whether unrecorded threads may be allocating and freeing */
static inline bool is_blind(const struct heap_process *process)
{
	if (process->unstarted && (process->exposed || process->has_windows))
		return true;
	return process->hidden || (process->exposed && !process->whole);
}

static inline bool runs_allocator(const struct heap_thread *thread)
{
	return thread->call && thread->call->in_allocator;
}

/* Makes the event's thread the current one. */
void heap_switch_thread(struct heap *heap, const struct itrace_event *event);
/* The current thread's instructions are recorded. */
void heap_thread_runs(struct heap *heap);
/* Takes in any event but of instructions and frames, with or without a thread. */
void heap_follow_life(struct heap *heap, const struct itrace_event *event);
struct heap_process *heap_process_of(const struct heap *heap, uint32_t pid);
/* Blocks may have been allocated or freed unseen. */
void heap_forget(struct heap *heap, struct heap_process *process);
/* Drops the freed blocks that the last sweep left. */
void heap_sweep(struct heap *heap);
void heap_end_processes(struct heap *heap);

/* Whether @moment is another thread's, in a stretch that overlaps the current one */
bool heap_is_concurrent(const struct heap *heap, const struct heap_moment *moment);
/* Of the current thread. @place is as for error_log_add(). */
void heap_suspect(struct heap *heap, const struct heap_error *error, const void *place);
/* The current thread has been given this memory, maybe before the others' suspected errors. */
void heap_excuse(struct heap *heap, uint64_t start, uint64_t end);
/* @thread's stretch is over, and its suspects are errors. */
void heap_settle(struct heap *heap, struct heap_thread *thread);

#endif
