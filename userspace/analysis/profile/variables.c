// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/profile/variables.h"

struct variable *variables_find(struct variable *list, const char *name)
{
	while (list && strcmp(list->name, name) != 0)
		list = list->next;
	return list;
}

static int compare_pids(const void *left, const void *right)
{
	const struct variable_value *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

struct variable_value *variable_in(struct variable *variable, uint32_t pid)
{
	if (!variable->last || variable->last->pid != pid) {
		struct variable_value wanted = { .pid = pid };
		struct variable_value **found = tfind(&wanted, &variable->processes, compare_pids);

		variable->last = found ? *found : NULL;
	}
	return variable->last;
}

static struct variable *get_variable(struct variable **list, const char *name)
{
	struct variable *variable = variables_find(*list, name);
	size_t size = strlen(name) + 1;

	if (variable)
		return variable;
	variable = calloc(1, sizeof(*variable) + size);
	if (!variable)
		return NULL;
	memcpy(variable->name, name, size);
	variable->next = *list;
	*list = variable;
	return variable;
}

static struct variable_value *get_value(struct variable *variable, uint32_t pid)
{
	struct variable_value *value = variable_in(variable, pid);

	if (value)
		return value;
	value = calloc(1, sizeof(*value));
	if (!value)
		return NULL;
	value->pid = pid;
	if (tsearch(value, &variable->processes, compare_pids))
		return value;
	free(value);
	return NULL;
}

static void forget_process(struct variable *list, uint32_t pid)
{
	for (; list; list = list->next) {
		struct variable_value *value = variable_in(list, pid);

		if (value)
			value->known = false;
	}
}

bool variables_update(struct variable **list, const struct itrace_event *event)
{
	struct variable_value *value;
	struct variable *variable;

	if (event->type == ITRACE_EVENT_EXEC)
		forget_process(*list, event->pid);
	if (event->type != ITRACE_EVENT_VALUE)
		return true;
	variable = get_variable(list, event->value.name);
	value = variable ? get_value(variable, event->pid) : NULL;
	if (value)
		*value = (struct variable_value){ event->pid, true, event->value.is_signed,
						  event->value.value };
	return value;
}

void variables_destroy(struct variable *list)
{
	while (list) {
		struct variable *next = list->next;

		tdestroy(list->processes, free);
		free(list);
		list = next;
	}
}
