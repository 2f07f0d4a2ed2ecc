/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps and runs in both directions. All threads are at one position, so moving one moves the
 * others as they ran.
 */
#ifndef CLI_DEBUG_TRAVEL_H
#define CLI_DEBUG_TRAVEL_H

#include "cli/debug/snapshot.h"
#include "cli/debug/stop.h"

/* The stops that a thread's step backwards has passed over */
struct debt {
	struct spot from;	/* its tid is 0 if there are none */
	struct points points;	/* those that were set then */
};

struct travel {
	struct lookout lookout;
	struct snapshots *snapshots;
	struct stop stop;	/* where it is, and why */
	uint32_t unfinished;	/* a thread whose step another's stop has cut short, or 0 */
	struct spot held;	/* where that step began, if backwards; or else its tid is 0 */
	struct debt debt;
};

/* A failure leaves it where it was. */
int travel_move(struct travel *travel, const struct motion *motion);
void travel_jump(struct travel *travel, const struct spot *spot);
/* Its breakpoints, and what it was in the midst of. The position stays. */
void travel_forget_client(struct travel *travel);
/* Whether the thread is shown where its step began: gdb would drop the step if it had moved. */
bool travel_holds(const struct travel *travel, uint32_t tid);
int travel_registers(struct travel *travel, uint32_t tid, struct snapshot *snapshot);

#endif
