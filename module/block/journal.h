/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A chain of blocks that the interpreter runs without a pause, and its notes of
 * what they did. Counting and encoding come afterwards, so that the same short
 * loop serves every mode. Freestanding.
 */
#ifndef ITRACE_JOURNAL_H
#define ITRACE_JOURNAL_H

#include "block/block.h"

#define ITRACE_CHAIN_INSNS	1024
#define ITRACE_INSN_WORDS	(ITRACE_INSN_SITES + ITRACE_INSN_DATA / sizeof(u64))

struct itrace_journal {
	/* The terms on which the chain goes on. */
	const struct itrace_cache *cache;
	u64 span;		/* of every block, unless 0 */
	u64 floor, ceiling;	/* of the stack pointer */
	unsigned int limit;	/* of instructions: ITRACE_CHAIN_INSNS at most */

	/* The outcome. */
	u64 ip, sp;		/* where the thread is now */
	u64 link;		/* its link register, if it has one */
	u64 tally;
	struct itrace_block **end;	/* of the blocks that ran whole */
	bool stuck;		/* the next instruction, which is in *@end, is the processor's */
	unsigned int nr_partial;	/* instructions that completed in *@end */
	struct itrace_block *blocks[ITRACE_CHAIN_INSNS + 1];
	/* For each site its address, and then its value in as many words as that needs. */
	u64 data[(ITRACE_CHAIN_INSNS + 1) * ITRACE_INSN_WORDS];
};

static __always_inline void itrace_journal_begin(struct itrace_journal *journal)
{
	journal->tally = 0;
	journal->end = journal->blocks;
	journal->stuck = false;
	journal->nr_partial = 0;
}

/* For a link whose block may have been replaced in the cache. */
static __always_inline void itrace_journal_unlink(struct itrace_block *block, bool taken)
{
	block->links[taken] = block;
}

/*
 * Notes that @block ran whole, and returns the block at @ip if the terms allow
 * it. The caller must see that its page may be executed and still holds it.
 */
static __always_inline struct itrace_block *
itrace_journal_follow(struct itrace_journal *journal, struct itrace_block *block, bool taken,
		      u64 ip, u64 sp)
{
	u64 tally = journal->tally + block->tally + taken * ITRACE_TALLY_BRANCH;
	struct itrace_block *next = block->links[taken];

	journal->tally = tally;
	*journal->end++ = block;
	if (unlikely(next->ip != ip)) {
		next = itrace_cache_find(journal->cache, ip, block->layout, block->variant);
		if (!next || next->atomic)
			return NULL;
		block->links[taken] = next;
	}
	if (unlikely(next->span != journal->span && journal->span)) {
		itrace_journal_unlink(block, taken);
		return NULL;
	}
	if (unlikely(itrace_tallied(tally + next->tally, ITRACE_TALLY_INSN) > journal->limit ||
		     sp > journal->ceiling || sp < journal->floor))
		return NULL;
	return next;
}

/* Notes that only the first @count instructions of @block completed. */
static inline void itrace_journal_stick(struct itrace_journal *journal, struct itrace_block *block,
					unsigned int count)
{
	*journal->end = block;
	journal->stuck = true;
	journal->nr_partial = count;
	journal->tally += itrace_block_tally(block, count);
	for (journal->ip = block->ip; count--;)
		journal->ip += block->insns[count].size;
}

#endif /* ITRACE_JOURNAL_H */
