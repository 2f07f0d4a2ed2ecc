/* SPDX-License-Identifier: GPL-2.0 */
/* A string that is not known when it is passed, as after an attach. The call's loads show it. */
#ifndef CLI_CALLS_UNREAD_H
#define CLI_CALLS_UNREAD_H

#include "analysis/values/datum.h"

#define UNREAD_SIZE	(SHORT_TEXT_MAX + 1)

struct unread {
	uint32_t pid;
	uint32_t tid;
	uint64_t address;
	size_t length;		/* of what has not been overwritten while it was unknown */
	uint8_t bytes[UNREAD_SIZE];
	bool known[UNREAD_SIZE];
};

/* Both return false if there is nothing more to learn. */
bool unread_begin(struct unread *unread, const struct itrace_event *event,
		  struct memory_source memory, uint64_t address);
bool unread_follow(struct unread *unread, const struct itrace_event *event);
/* As memory_print_text() */
bool unread_print(FILE *out, struct unread *unread);

#endif
