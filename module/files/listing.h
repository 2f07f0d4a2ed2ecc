/* SPDX-License-Identifier: GPL-2.0 */
/* The texts of the files that list a group's threads. They sleep. Free with kvfree(). */
#ifndef ITRACE_LISTING_H
#define ITRACE_LISTING_H

#include "stream/stream.h"

enum itrace_listing {
	ITRACE_LIST_PIDS,
	ITRACE_LIST_HELD_PIDS,
	ITRACE_LIST_HELD_THREADS,
};

char *itrace_list_threads(struct itrace_group *group, unsigned int listing);
char *itrace_list_counters(struct itrace_group *group, unsigned int unused);

#endif /* ITRACE_LISTING_H */
