/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An area: instrumented copies of a process's hot blocks, which one CPU runs in
 * user mode, and the log that they write. Freestanding.
 *
 * The process sees         | slots | log | slack | table | copies ->   <- gates |
 *                          '---- it may write ---'^ address
 *
 * A copy leaves by a trap where its successor has no copy, and is linked to that
 * once it has. An indirect branch goes through the table to a chain of gates, each
 * of which knows one target. Nothing that the process can write is trusted.
 */
#ifndef ITRACE_AREA_H
#define ITRACE_AREA_H

#include "block/block.h"

#define ITRACE_SLOTS_SIZE	4096
#define ITRACE_LOG_SIZE		(512 * 1024)
/* An entry is begun while the log has any room, so the last one may end in the slack. */
#define ITRACE_ENTRY_MAX	4088
#define ITRACE_LOG_END		(ITRACE_SLOTS_SIZE + ITRACE_LOG_SIZE)
#define ITRACE_AREA_DATA	(ITRACE_LOG_END + 4096)

/*
 * An entry is a head, and then data as in a journal. The head names its block and
 * gives the entry's size. The block has it too, until its copy is retired.
 */
#define ITRACE_HEAD_SIZE	8
#define ITRACE_HEAD_SHIFT	12

/* Options of a copy, beside ITRACE_CHUNK_ACCESSES and ITRACE_CHUNK_VALUES. */
#define ITRACE_COPY_BOUNDED	(1 << 2)	/* it leaves if the stack pointer strays */
#define ITRACE_COPY_GUARDED	(1 << 3)	/* it compares the original with what was copied */
#define ITRACE_COPY_REGISTERS	(1 << 4)	/* it logs them all at its entry */
#define ITRACE_COPY_TIMED	(1 << 5)	/* it reads the clock around an atomic operation */
#define ITRACE_COPY_NO_ATOMICS	(1 << 6)	/* it leaves those to the interpreter */

/* Where an entry holds what is no site's. Each is 0 if it does not. */
struct itrace_places {
	u16 before, after;	/* all the registers */
	u16 times;		/* two readings of the clock */
};

/* A direct branch that does not lead to a copy yet. */
struct itrace_exit {
	u64 target;
	u32 at;				/* in the code; 0 once it is linked */
	struct itrace_exit *next;	/* in its bucket */
};

/* What a compiled block holds in place of ops. */
struct itrace_copy {
	u32 start, entry;	/* in the code */
	u8 options;
	bool has_gate;
	struct itrace_places places;
	const void *source;	/* the caller's */
	struct itrace_exit exits[2];
	struct itrace_exit forward;	/* from the entry of a retired copy to its successor */
};

struct itrace_compiler;

struct itrace_area {
	u64 address;		/* of the code, in the process */
	u8 *code, *data;	/* as we see them */
	u32 code_size, code_used, gates;
	unsigned int options;	/* of every copy, beside its own */
	u32 log_start;		/* in the data, for the latest run */
	bool full;
	bool uses_x87;

	u64 retired_first, retired_last;
	unsigned int unswept;	/* blocks that may yet be in that range */

	unsigned int capacity, count;
	unsigned int shift;	/* from a hash to a bucket's number */
	struct itrace_block **blocks;	/* in the order of their copies */
	struct itrace_block **buckets;
	struct itrace_exit **waiting;	/* by target */
	u8 *arena;
	size_t arena_size, arena_used;
	struct itrace_compiler *compiler;
	struct itrace_draft draft;
};

/* Where a thread was in the area when it was put back. */
struct itrace_stop {
	u64 ip;			/* where it is now */
	u32 log_end;		/* of the whole entries, in the data */
	struct itrace_block *block;	/* whose copy it was in, or NULL */
	unsigned int nr_partial;	/* instructions of that, whose entry is at @log_end */
	bool sought;		/* it was looking for a gate to @ip */
	bool stale;		/* a guard had found other code */
	bool spoiled;		/* the process has meddled, and what it ran is unknown */
};

static __always_inline struct itrace_copy *itrace_copy_of(const struct itrace_block *block)
{
	return (struct itrace_copy *)block->ops;
}

static __always_inline unsigned int itrace_entry_size(u32 head)
{
	return head & ((1 << ITRACE_HEAD_SHIFT) - 1);
}

/* One instruction whose accesses or results do not fit sites, and is recorded as a step is. */
static __always_inline bool itrace_block_irregular(const struct itrace_block *block)
{
	return block->variant & ITRACE_VARIANT_STEPPED;
}

static inline bool itrace_area_holds(const struct itrace_area *area, u64 addr)
{
	return addr - area->address < area->code_size;
}

/* For @capacity blocks, a power of two: the bytes of code, and of memory that only we see. */
size_t itrace_area_code_size(unsigned int capacity);
size_t itrace_area_private_size(unsigned int capacity);

/* Makes an empty area in @memory, which is of the private size. */
struct itrace_area *itrace_area_init(void *memory, unsigned int capacity, u64 address, void *data,
				     void *code);

/* No thread may be in the area during the rest, and its log must have been read. */
void itrace_area_empty(struct itrace_area *area, unsigned int options);

struct itrace_block *itrace_area_find(const struct itrace_area *area, u64 ip);
/* The block whose copy is at @offset in the code, or NULL. */
struct itrace_block *itrace_area_block_at(const struct itrace_area *area, u32 offset);

/*
 * Compiles as much of the @size bytes at itrace_draft_code() as makes a block.
 * Only the first @seen of them are known not to announce a restartable sequence.
 * Returns NULL if the first instruction cannot be compiled, or if the area is full.
 */
struct itrace_block *itrace_area_add(struct itrace_area *area, u64 ip, unsigned int size,
				     unsigned int seen, unsigned int options);
/* Lets indirect branches reach @block. */
void itrace_area_add_gate(struct itrace_area *area, struct itrace_block *block);

/* Begins to retire the copies of code between @first and @last, both included. */
void itrace_area_retire(struct itrace_area *area, u64 first, u64 last);
/* Does a part of that. Returns whether it is done, and so the area may be used. */
bool itrace_area_tidy(struct itrace_area *area);

/* Removes the cause of @stop, as far as the area has the copies for that. */
void itrace_area_mend(struct itrace_area *area, const struct itrace_stop *stop);

#endif /* ITRACE_AREA_H */
