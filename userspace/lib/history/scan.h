/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Reads a segment, with a tracker beside it. The segment from one position to another has the
 * instructions between, and the other events that come just before each of them.
 */
#ifndef LIB_HISTORY_SCAN_H
#define LIB_HISTORY_SCAN_H

#include "lib/history/tracker.h"
#include "lib/read/reader.h"

#define SCAN_FLAGS	(ITRACE_READ_MEMORY | ITRACE_READ_NO_INSNS)
#define RANK_UNLISTED	(RANK_INSN + 1 + ITRACE_BLOCK_SITES)

struct scan {
	struct itrace_reader *reader;	/* with SCAN_FLAGS. No symbols are loaded. */
	struct objects *objects;	/* from which the tracker's are */
	struct tracker *tracker;

	/* An item is an event, or instructions, or both. */
	uint64_t position;
	const struct itrace_event *event;	/* that the tracker has taken in, or NULL */
	const struct itrace_object *object;	/* that it was given with that */
	uint32_t rank;		/* after its effects' */
	unsigned int first;	/* of the run's instructions */
	unsigned int count;
	bool unlisted;		/* they are one that may have stored anywhere */

	struct itrace_event arrival;	/* at instructions, where thread or stretch may be new */
	const uint8_t *chunk_end;
	uint64_t stamp;
	int signal;		/* the latest */
	bool announced;		/* a record has just told what an instruction may store */
};

/* The tracker must be that of @position. */
int scan_start(struct scan *scan, uint64_t position);
int scan_slowly(struct scan *scan, int decoded);

/* Returns 1 with an item, 0 at @end or at the end of the trace, or an error. */
static inline int scan_next(struct scan *scan, uint64_t end)
{
	struct decoder *decoder = &scan->reader->decoder;
	struct run *run = &decoder->run;
	int result = DECODED_RUN;

	if (decoder_place(decoder) >= end)
		return 0;
	if (run->done == run->count) {
		decoder->wanted = end;
		result = decode_item(decoder);
		decoder->wanted = UINT64_MAX;
		if (result <= 0)
			return result;
	}
	if (decoder_place(decoder) != scan->position)
		scan->rank = 0;
	scan->position = decoder_place(decoder);
	scan->first = run->done;
	scan->count = MIN(run->count - run->done, end - scan->position);
	run->done += scan->count;
	scan->event = NULL;
	scan->unlisted = false;
	if (result == DECODED_RUN && decoder->records.end == scan->chunk_end &&
	    decoder->stamp == scan->stamp &&
	    !(run->accesses_unknown && decoder->chunk.flags & ITRACE_CHUNK_ACCESSES) &&
	    decoder->event.thread == scan->arrival.thread)
		return 1;
	return scan_slowly(scan, result) ?: 1;
}

#endif
