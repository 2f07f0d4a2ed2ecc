/* SPDX-License-Identifier: GPL-2.0 */
/* MEMORY records of the current task, and the room that state may take. Interrupts are off. */
#ifndef ITRACE_STATE_MEMORY_H
#define ITRACE_STATE_MEMORY_H

#include <linux/sizes.h>

#include "stream/record.h"

/* Of contents, for one system call, frame or stack. Copying them takes some 40 microseconds. */
#define ITRACE_CONTENTS_MAX	SZ_128K
/* A record without contents. */
#define ITRACE_RANGE_MAX	(ITRACE_TYPED_MAX + 3 * ITRACE_NUMBER_MAX)

/* What room is wanted for. The number is the eighths of a ring beyond which there is none. */
enum itrace_purpose {
	ITRACE_FOR_CONTENTS = 2,
	ITRACE_FOR_REGIONS,
	ITRACE_FOR_STACK,
};

/* The bytes that can be spared now without costing instructions their records. */
size_t itrace_state_room(const struct itrace_output *out, enum itrace_purpose purpose);

/* Whether all of the range can be read, as the program could, and with no page fault. */
bool itrace_memory_peek(u64 addr, void *to, size_t size);

/*
 * With values, up to @contents of the range's first bytes go with it. Returns how many
 * did. A STACK record is only of those.
 */
size_t itrace_record_memory(struct itrace_output *out, enum itrace_memory_cause cause, u64 addr,
			    u64 size, size_t contents);

/* With as much of the contents as there is room for. */
static inline void itrace_record_written(struct itrace_output *out, enum itrace_memory_cause cause,
					 u64 addr, u64 size)
{
	itrace_record_memory(out, cause, addr, size, itrace_state_room(out, ITRACE_FOR_CONTENTS));
}

/*
 * A rate of 40 MB a second, of which a second's worth can be saved up. It is the
 * time by which all that was spent is paid for, and 0 is a valid start.
 */
static inline bool itrace_rate_allows(const u64 *paid_by)
{
	return READ_ONCE(*paid_by) <= itrace_now();
}

static inline void itrace_rate_spend(u64 *paid_by, size_t bytes)
{
	u64 now = itrace_now(), earliest = now - min_t(u64, now, NSEC_PER_SEC);

	WRITE_ONCE(*paid_by, max(READ_ONCE(*paid_by), earliest) + 25 * bytes);
}

#endif /* ITRACE_STATE_MEMORY_H */
