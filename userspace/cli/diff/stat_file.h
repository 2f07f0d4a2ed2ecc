/* SPDX-License-Identifier: GPL-2.0 */
/* The sums in a file from "itrace stat --json". */
#ifndef CLI_DIFF_STAT_FILE_H
#define CLI_DIFF_STAT_FILE_H

#include "cli/common/cli.h"

/* The counters that do not depend on timing */
enum { SUM_INSTRUCTIONS, SUM_KERNEL, SUM_BRANCHES, SUM_LOADS, SUM_STORES, SUM_SYSCALLS, SUMS };

extern const char *const sum_names[SUMS];

struct stat_file {
	uint64_t sums[SUMS];
	bool has[SUMS];
	bool is_short;		/* something went uncounted */
};

/* Returns false if the file is not from stat, and dies if it cannot be read. Messages say @name. */
bool stat_file_read(struct stat_file *file, const char *path, const char *name);

#endif
