// SPDX-License-Identifier: LGPL-2.1
/* Reads a group's "counters" file. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "lib/base/util.h"

static const char *const names[] = {
	[ITRACE_COUNTER_INSTRUCTIONS] = "instructions",
	[ITRACE_COUNTER_KERNEL_INSTRUCTIONS] = "kernel_instructions",
	[ITRACE_COUNTER_BRANCHES] = "branches",
	[ITRACE_COUNTER_LOADS] = "loads",
	[ITRACE_COUNTER_STORES] = "stores",
	[ITRACE_COUNTER_SYSCALLS] = "syscalls",
	[ITRACE_COUNTER_SWITCHES] = "switches",
	[ITRACE_COUNTER_TSC] = "tsc",
};

struct row {
	struct itrace_thread_counters thread;
	char name[65];
	uint64_t own[ARRAY_SIZE(names)], total[ARRAY_SIZE(names)];
};

struct itrace_counters {
	struct vector rows;
};

const char *itrace_counter_name(enum itrace_counter counter)
{
	return (size_t)counter < ARRAY_SIZE(names) ? names[counter] : NULL;
}

/* The module writes odd bytes as \ooo. */
static void unescape(char *name)
{
	const char *from = name;

	while (*from) {
		if (*from == '\\' && sscanf(from + 1, "%3hho", (unsigned char *)name) == 1)
			from += strnlen(from, sizeof("\\ooo") - 1);
		else
			*name = *from++;
		name++;
	}
	*name = '\0';
}

/* A newer module may add columns at the end. */
static bool parse_row(struct row *row, const char *line)
{
	struct itrace_thread_counters *thread = &row->thread;
	char state[8];
	int used;

	if (sscanf(line, "%" SCNu64 " %" SCNu64 " %" SCNu32 " %" SCNu32 " %7s %64s%n",
		   &thread->number, &thread->parent, &thread->pid, &thread->tid, state, row->name,
		   &used) != 6)
		return false;
	thread->size = sizeof(*thread);
	thread->ended = !strcmp(state, "ended");
	unescape(row->name);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		line += used;
		if (sscanf(line, "%" SCNu64 " %" SCNu64 "%n", &row->own[i], &row->total[i],
			   &used) != 2)
			return false;
	}
	return true;
}

static int read_rows(struct vector *rows, FILE *file, const char *path)
{
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	for (bool heading = true; !err && getline(&line, &size, file) > 0; heading = false) {
		struct row row = {};

		if (heading)
			continue;
		err = parse_row(&row, line) ? vector_append(rows, &row, 1, sizeof(row)) :
					      fail(EBADMSG, "%s: a line cannot be understood", path);
	}
	if (!err && ferror(file))
		err = fail(errno, "%s: %m", path);
	free(line);
	return err;
}

int itrace_counters_read(struct itrace_counters **result, const char *group)
{
	struct itrace_counters *counters;
	char path[PATH_MAX];
	struct row *rows;
	FILE *file;
	int err;

	*result = NULL;
	snprintf(path, sizeof(path), "/sys/kernel/itrace/%s%s/counters", group ? "groups/" : ".",
		 group ?: "");
	file = fopen(path, "re");
	if (!file)
		return fail(errno, "%s: %m", path);
	counters = calloc(1, sizeof(*counters));
	err = counters ? read_rows(&counters->rows, file, path) : out_of_memory();
	fclose(file);
	if (err) {
		itrace_counters_free(counters);
		return err;
	}

	rows = counters->rows.items;
	for (size_t i = 0; i < counters->rows.count; i++) {
		rows[i].thread.name = rows[i].name;
		rows[i].thread.own = rows[i].own;
		rows[i].thread.total = rows[i].total;
	}
	*result = counters;
	return 0;
}

void itrace_counters_free(struct itrace_counters *counters)
{
	if (counters)
		free(counters->rows.items);
	free(counters);
}

const struct itrace_thread_counters *itrace_counters_at(const struct itrace_counters *counters,
							size_t index)
{
	const struct row *rows = counters->rows.items;

	return index < counters->rows.count ? &rows[index].thread : NULL;
}
