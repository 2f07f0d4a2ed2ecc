/* SPDX-License-Identifier: GPL-2.0 */
/* Any thread's registers at a spot. */
#ifndef CLI_DEBUG_SNAPSHOT_H
#define CLI_DEBUG_SNAPSHOT_H

#include "cli/debug/debuggee.h"

/* All zeroes is one of which nothing is known. */
struct snapshot {
	struct itrace_regs regs;	/* without their pointer to the vectors */
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
	/* At a SIGNAL event */
	int signal_code;
	bool has_faulted;
	uint64_t fault_address;
};

struct snapshots;

/* Dies, saying how to record, unless the debuggee has registers at @position. */
struct snapshots *snapshots_open(const struct debuggee *debuggee, uint64_t position);
void snapshots_close(struct snapshots *snapshots);

int snapshot_take(struct snapshots *snapshots, const struct spot *spot, uint32_t tid,
		  struct snapshot *snapshot);

static inline bool snapshot_value(const struct snapshot *snapshot, unsigned int number,
				  uint64_t *value)
{
	*value = snapshot->regs.values[number];
	return snapshot->regs.known >> number & 1;
}

#endif
