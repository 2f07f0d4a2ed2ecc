/* SPDX-License-Identifier: LGPL-2.1 */
/* What the history is made of: accesses and events, and what each tells of memory. */
#ifndef LIB_HISTORY_TOUCH_H
#define LIB_HISTORY_TOUCH_H

#include "lib/base/util.h"

/* Mappings are made of whole ones, on any architecture. */
#define PAGE		4096
#define EVERYWHERE	UINT64_MAX	/* a length, from address 0 */

/* At one position the events count from 0. Then come the instruction and its accesses. */
#define RANK_INSN	(UINT32_C(1) << 31)

struct moment {
	uint64_t position;
	uint32_t rank;
};

static inline int compare_moments(struct moment a, struct moment b)
{
	return compare_numbers(a.position, b.position) ?: compare_numbers(a.rank, b.rank);
}

/* Kinds of touch beside ITRACE_FIND_* */
#define TOUCH_SEEN		(1 << 24)	/* a copy of a stack */
#define TOUCH_LISTED		(1 << 25)	/* mappings were listed or inherited */
#define TOUCH_VOLATILE		(1 << 26)
#define TOUCH_OVERWRITTEN	(1 << 27)	/* a thread's gap, which a ring has made */
/* No kind, but it stands among an actor's for any touch that is_barrier() */
#define TOUCH_BARRIER		(1 << 28)

/* After these, memory is as it was before. */
#define TOUCH_READS	(ITRACE_FIND_LOAD | TOUCH_SEEN)
#define TOUCH_WRITES	(ITRACE_FIND_STORE | ITRACE_FIND_WRITE)
#define TOUCH_CHANGES	(ITRACE_FIND_PERHAPS | ITRACE_FIND_MAPPING | TOUCH_LISTED | TOUCH_VOLATILE)
#define TOUCH_RANGED	(TOUCH_READS | TOUCH_WRITES | TOUCH_CHANGES)

/* What is in a touch's range after it */
enum content {
	CONTENT_UNTOLD,		/* whatever was there */
	CONTENT_UNKNOWN,
	CONTENT_VALUE,		/* the value's bytes, lowest first */
	CONTENT_BYTES,		/* the value is their offset, wherever they are kept */
	CONTENT_DROPPED,	/* the trace has them, but there was no room */
	CONTENT_MAPPED,		/* the mapping's file's bytes, or zeros */
	CONTENT_COPY,		/* what was at the address that is the value */
	CONTENT_OVERLAPPING,	/* the same, if the direction flag suits */
	CONTENT_FILL,		/* rax, in elements whose size is the value */
	CONTENT_PATTERN,	/* the value, at each multiple of 8 */
	CONTENT_INHERITED,	/* what was in the space whose id is the value */
};

/* A thread in one address space. All are 0 for a gap of a whole CPU. */
struct actor {
	uint32_t pid;
	uint32_t tid;
	uint32_t space;
};

/* Kept small: a segment has hundreds of thousands. */
struct touch {
	uint64_t address;
	uint64_t length;	/* the end does not wrap */
	uint64_t value;		/* see enum content; with CONTENT_UNTOLD or _UNKNOWN a hit's number */
	uint32_t offset;	/* of its position, in its segment */
	uint32_t rank;
	uint32_t actor;		/* an index, in its journal */
	uint32_t kind_bit:5;
	uint32_t content:4;
	uint32_t cause:3;
	uint32_t is_end:1;	/* in a page's log: the first or the last to some byte */
	int32_t number:19;	/* of the system call or signal that wrote, or -1 */
};

static inline uint32_t kind_of(const struct touch *touch)
{
	return UINT32_C(1) << touch->kind_bit;
}

static inline struct touch make_touch(uint32_t kind, uint64_t address, uint64_t length,
				      enum content content, uint64_t value)
{
	return (struct touch){
		.address = address,
		.length = MIN(length, ~address),
		.value = value,
		.kind_bit = __builtin_ctz(kind),
		.content = content,
		.number = -1,
	};
}

/* Whatever can be written may have been. */
static inline bool is_barrier(const struct touch *touch)
{
	return touch->length == EVERYWHERE && touch->content == CONTENT_UNKNOWN;
}

static inline bool ranges_overlap(uint64_t a, uint64_t a_length, uint64_t b, uint64_t b_length)
{
	return a <= b ? b - a < a_length && b_length : a - b < b_length && a_length;
}

/* What the rep movs or rep stos @insn has left by @store, whose value the trace lacks */
struct touch repeated_store(const struct itrace_insn *insn, const struct itrace_access *accesses,
			    const struct itrace_access *store);
/* With CONTENT_BYTES the value is not set. @accesses are all of the instruction's. */
static inline struct touch touch_of_access(const struct itrace_insn *insn,
					   const struct itrace_access *accesses,
					   const struct itrace_access *access)
{
	enum content content = access->size > sizeof(access->value) ? CONTENT_BYTES : CONTENT_VALUE;

	if (!access->bytes && access->store)
		return repeated_store(insn, accesses, access);
	return make_touch(access->store ? ITRACE_FIND_STORE : ITRACE_FIND_LOAD, access->address,
			  access->size, access->bytes ? content : CONTENT_UNTOLD, access->value);
}

/*
 * Turns a fill into a pattern, and an overlapping copy into a plain one, or else either into
 * unknown content. @regs are those before its instruction, or NULL.
 */
void settle_repeat(struct touch *touch, const struct itrace_regs *regs);

/* Whether @event tells all that an instruction which comes next may store unlisted */
static inline bool announces_stores(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_MEMORY && event->memory.cause == ITRACE_MEMORY_PERHAPS &&
	       event->memory.length;
}

/* Of an instruction whose accesses are not all listed */
bool may_store_unlisted(const struct itrace_insn *insn);

#endif
