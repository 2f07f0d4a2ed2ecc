/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which objects each rule applies to. It needs no module. */
#ifndef RESOLVE_RESOLVE_H
#define RESOLVE_RESOLVE_H

#include "resolve/place.h"

struct resolver {
	struct vector rules;		/* of struct rule */
	struct vector lines;		/* of struct line: for the caller to write and remove */
	struct process everything;	/* each object that has been seen */
	bool follows;			/* processes are held whenever they load objects */
	bool watches;
	bool waits;			/* threads start outside a window */
};

/* For what is known before tracing starts. Dies if a name is unknown or of no use. */
void resolve_start(struct resolver *resolver, const struct vector *processes);
/* For a process that may have loaded more. Only warns. */
void resolve_later(struct resolver *resolver, const struct process *process);

#endif
