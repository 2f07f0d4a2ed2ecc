/* SPDX-License-Identifier: GPL-2.0 */
/* What "itrace stat" shows, whether the module counted it or perf events did. */
#ifndef CLI_STAT_TABLE_H
#define CLI_STAT_TABLE_H

#include "support/list.h"

#define STAT_COLUMNS_MAX 32

struct stat_column {
	const char *name;
	const char *note;	/* or NULL */
	uint64_t sum;
	bool missing;		/* this machine cannot count it */
	bool hidden;		/* in text */
};

struct stat_thread {
	uint64_t number;	/* as in its counters */
	uint32_t pid, tid;
	struct stat_thread *parent;	/* NULL for a target */
	char name[16];
	uint64_t own[STAT_COLUMNS_MAX], total[STAT_COLUMNS_MAX];
};

struct stat_table {
	struct stat_column columns[STAT_COLUMNS_MAX];
	size_t column_count;
	struct vector threads;	/* of struct stat_thread, by number */
	uint64_t compiled;	/* instructions that ran so */
	uint64_t lost;		/* times that something went uncounted */
};

/* Lists the threads, with no figures. */
void stat_add_threads(struct stat_table *table, const struct itrace_counters *counters);
/* NULL if the thread is not listed. */
struct stat_thread *stat_find_thread(const struct stat_table *table, uint64_t number);

void stat_print_text(FILE *out, const struct stat_table *table);
void stat_print_json(FILE *out, const struct stat_table *table);

#endif
