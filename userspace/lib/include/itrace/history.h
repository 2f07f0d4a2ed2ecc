/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Threads, mappings and memory at any position of a trace, and searches from one.
 * Part of <itrace/itrace.h>.
 *
 * The state at a position is that just before its instruction, so after the other
 * events that have that position. The trace's length is a position too. What the
 * trace does not determine is unknown, and never guessed.
 *
 * The first question takes one pass over the trace, which builds an index. That of
 * a long trace is kept in $XDG_CACHE_HOME/itrace. Any function here that asks a
 * question may fail with -EINTR, and with -ERANGE beyond the trace's length.
 */
#ifndef ITRACE_HISTORY_H
#define ITRACE_HISTORY_H

#include <itrace/data.h>
#include <itrace/position.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ITRACE_NOWHERE	UINT64_MAX	/* in place of a position */

struct itrace_history;

/* The questions will need stacks too, so build both parts of the index at once. */
#define ITRACE_HISTORY_STACKS	(1 << 0)

/* A field that is 0 has its default. */
struct itrace_history_options {
	size_t size;		/* sizeof(struct itrace_history_options) */
	uint64_t flags;		/* ITRACE_HISTORY_* */
	/* Asked now and then, on the calling thread. True ends the call with -EINTR. */
	bool (*interrupted)(void *context);
	void *context;
	const char *folder;	/* keeps the index, however short the trace */
	uint64_t segment;	/* instructions that the index takes together: 2^20 */
};

/*
 * It does not move @reader, which must outlive it, but makes its seeks with stacks
 * quick. The objects that it names are @reader's. @options may be NULL. Fails with
 * -ENODATA for a trace of version 2, which has to be recorded again.
 */
int itrace_history_open(struct itrace_history **history, struct itrace_reader *reader,
			const struct itrace_history_options *options);
void itrace_history_close(struct itrace_history *history);
/*
 * Does the same for the seeks of another @reader, as from itrace_open_again(), which
 * must not seek once the history is closed. The stack at a position is then
 * itrace_seek(), itrace_next() up to the instruction, and itrace_stack().
 */
void itrace_history_serve(struct itrace_history *history, struct itrace_reader *reader);

/* The lists below last until the next question, and their elements never grow. */

struct itrace_live_thread {
	uint32_t pid;
	uint32_t tid;
	char name[16];
	bool recorded;		/* it is neither in a gap nor outside the windows */
};

/* Those that have appeared by @position, and have not ended before it. In order of tid. */
int itrace_threads_at(struct itrace_history *history, uint64_t position,
		      const struct itrace_live_thread **threads, size_t *count);

/*
 * The position of a thread's last instruction before @position, and of its first from
 * there on; or ITRACE_NOWHERE. Seek to them for its registers. Either may be NULL.
 */
int itrace_thread_around(struct itrace_history *history, uint32_t tid, uint64_t position,
			 uint64_t *last, uint64_t *next);

/*
 * In order of address. Returns 1 if they are all, and 0 if the trace has not listed
 * them by then: there may be others. A stack is as low as it was when it was listed.
 * Fails with -ESRCH unless the process has a thread there.
 */
int itrace_mappings_at(struct itrace_history *history, uint32_t pid, uint64_t position,
		       const struct itrace_mapping **mappings, size_t *count);

/* A process had a file's code mapped from one position until before another. */
struct itrace_load {
	struct itrace_mapping mapping;	/* see itrace_image_in() */
	uint32_t pid;
	uint64_t from;
	uint64_t to;		/* or ITRACE_NOWHERE */
};

/* All of the trace's. This list lasts as long as the history. */
int itrace_loads(struct itrace_history *history, const struct itrace_load **loads, size_t *count);

/*
 * Fills in @size @bytes, with 0 for those that are unknown, and unless it is NULL as
 * many of @known. Returns 1 if all are known, and else 0. Fails with -ESRCH as above,
 * and with -ENODATA for a branch trace. A byte is unknown if it depends on the order of
 * two threads' accesses that nothing orders.
 */
int itrace_memory_at(struct itrace_history *history, uint32_t pid, uint64_t position,
		     uint64_t address, size_t size, uint8_t *bytes, bool *known);

/*
 * Tells a process's memory at the end of the trace, as a core file does. It serves for
 * earlier positions where nothing can have written since. @read is given a range within
 * one page, and returns how many of its first bytes it has filled in.
 */
void itrace_history_set_end(struct itrace_history *history, uint32_t pid,
			    size_t (*read)(void *context, uint64_t address, size_t size,
					   uint8_t *bytes),
			    void *context);

/* Instructions, at one of a search's addresses if it has any */
#define ITRACE_FIND_INSN	(1 << 0)
/* These must overlap one of its ranges, if it has any. */
#define ITRACE_FIND_LOAD	(1 << 1)
#define ITRACE_FIND_STORE	(1 << 2)
#define ITRACE_FIND_WRITE	(1 << 3)	/* by a system call, a signal or else the kernel */
#define ITRACE_FIND_PERHAPS	(1 << 4)	/* a system call or an instruction may have written */
#define ITRACE_FIND_MAPPING	(1 << 5)	/* it was mapped, unmapped, moved or discarded */
/* Where unrecorded code begins or ends */
#define ITRACE_FIND_GAP		(1 << 6)
#define ITRACE_FIND_WINDOW	(1 << 7)
#define ITRACE_FIND_SKIPPED	(1 << 8)
/* Events of those names */
#define ITRACE_FIND_SYSCALL	(1 << 9)
#define ITRACE_FIND_SYSRET	(1 << 10)
#define ITRACE_FIND_SIGNAL	(1 << 11)
#define ITRACE_FIND_FAULT	(1 << 12)
#define ITRACE_FIND_START	(1 << 13)
#define ITRACE_FIND_FORK	(1 << 14)
#define ITRACE_FIND_EXEC	(1 << 15)
#define ITRACE_FIND_EXIT	(1 << 16)
#define ITRACE_FIND_STOP	(1 << 17)

/* An element of an array, so it never grows. */
struct itrace_range {
	uint64_t start;
	uint64_t length;
	uint32_t pid;		/* 0 for any */
	uint64_t from;		/* it holds from this position */
	uint64_t to;		/* until before this one; 0 for ever */
};

struct itrace_hit {
	size_t size;		/* set by the caller */
	uint32_t what;		/* one ITRACE_FIND_*, or 0 for none */
	uint32_t pid;		/* both are 0 for a gap of a whole CPU */
	uint32_t tid;
	bool by_insn;		/* it is the instruction at @position, and no event before that */
	uint64_t position;
	/*
	 * All that was accessed, written or mapped; an instruction; or with no length the address
	 * of a FAULT. What PERHAPS wrote anywhere is from 0 for UINT64_MAX bytes.
	 */
	uint64_t address;
	uint64_t length;
	uint32_t cause;		/* WRITE: enum itrace_memory_cause */
	/*
	 * The number of a SIGNAL, or of the signal or system call that is behind the hit, or -1;
	 * the status of an EXIT; a FORK's tid; the count of SKIPPED; the ip of a FAULT.
	 */
	int64_t number;
	uint64_t cursor[2];	/* the library's own */
};

struct itrace_search {
	size_t size;		/* sizeof(struct itrace_search) */
	uint32_t what;		/* ITRACE_FIND_* */
	bool backwards;
	/*
	 * Backwards it finds what made the state at @from: earlier instructions, and events up
	 * to that position. Forwards it finds the rest.
	 */
	uint64_t from;
	const struct itrace_hit *after;	/* if not NULL, it goes on from there instead */
	uint64_t distance;	/* how many positions it may be from @from; 0 for any */
	uint32_t pid;		/* 0 for any */
	uint32_t tid;
	const struct itrace_range *ranges;
	size_t range_count;
	const uint64_t *addresses;
	size_t address_count;
};

/* Returns 1 with the nearest @hit, which may be the search's @after, or 0 if there is none. */
int itrace_search(struct itrace_history *history, const struct itrace_search *search,
		  struct itrace_hit *hit);

/* Why a store or write may not be the last. Where there are several of a kind, the latest. */
struct itrace_doubts {
	size_t size;		/* set by the caller */
	uint32_t unrecorded;	/* ITRACE_FIND_GAP, WINDOW, SKIPPED; STOP for untraced threads */
	bool shared;		/* another process, a device or the kernel may write there */
	struct itrace_hit perhaps;
	struct itrace_hit remapped;
	struct itrace_hit disagreeing;	/* a later load of another value */
	struct itrace_hit unordered;	/* another thread's, which may be earlier or later */
};

/*
 * Looks from @hit up to @position, at those of its bytes that are in @range, or at all
 * if that is NULL. Returns 1 if there is any doubt, and else 0.
 */
int itrace_doubt(struct itrace_history *history, const struct itrace_hit *hit,
		 const struct itrace_range *range, uint64_t position, struct itrace_doubts *doubts);

/*
 * For reading in sequence, a follower keeps the mappings, and with @keeps_memory the
 * memory, as far as the events so far tell. It needs no index. Its @reader needs
 * ITRACE_READ_MEMORY and no selection, and ITRACE_READ_REGISTERS for what rep stos stores.
 */
struct itrace_follower;

int itrace_follower_open(struct itrace_follower **follower, struct itrace_reader *reader,
			 bool keeps_memory);
void itrace_follower_close(struct itrace_follower *follower);
/* Takes in each event. Ask before this for the state before its instructions. */
int itrace_follow(struct itrace_follower *follower, const struct itrace_event *event);
/* NULL if none is known there. It lasts until the next event. */
const struct itrace_mapping *itrace_followed_mapping(struct itrace_follower *follower,
						     uint32_t pid, uint64_t address);
/*
 * As itrace_memory_at(), but it cannot know what only a later load shows. Nor does it look for
 * races: it takes threads' stores in the trace's order.
 */
int itrace_followed_memory(struct itrace_follower *follower, uint32_t pid, uint64_t address,
			   size_t size, uint8_t *bytes, bool *known);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_HISTORY_H */
