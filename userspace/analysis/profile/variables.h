/* SPDX-License-Identifier: GPL-2.0 */
/* The latest value of each watched variable in each process. */
#ifndef ANALYSIS_PROFILE_VARIABLES_H
#define ANALYSIS_PROFILE_VARIABLES_H

#include <itrace/itrace.h>

struct variable_value {
	uint32_t pid;
	bool known;
	bool is_signed;
	uint64_t value;
};

struct variable {
	struct variable *next;
	void *processes;
	struct variable_value *last;
	char name[];
};

/* Takes in any event. @list starts as NULL. Returns false if out of memory. */
bool variables_update(struct variable **list, const struct itrace_event *event);
void variables_destroy(struct variable *list);

/* Both return NULL for what the trace has not mentioned so far. */
struct variable *variables_find(struct variable *list, const char *name);
struct variable_value *variable_in(struct variable *variable, uint32_t pid);

#endif
