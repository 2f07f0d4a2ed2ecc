/* SPDX-License-Identifier: GPL-2.0 */
/* Puts costs into a tally's rows and sites, in the context that the tally has set. */
#ifndef ANALYSIS_PROFILE_CHARGE_H
#define ANALYSIS_PROFILE_CHARGE_H

#include "analysis/profile/tally.h"

/* Those instructions of a block for which the keys BY_THREAD have the same values */
struct part {
	const struct itrace_event *event;
	struct site *const *sites;
	const struct site *before;	/* the thread's last before the block, or NULL */
	size_t first;
	size_t end;
	bool is_counted;
};

void charge_part(struct tally *tally, const struct part *part);
/* Gives @site that many system calls, and a claim on the time that follows. */
void charge_wait(struct tally *tally, struct site *site, unsigned int syscalls);

#endif
