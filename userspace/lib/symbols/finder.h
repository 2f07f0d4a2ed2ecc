/* SPDX-License-Identifier: LGPL-2.1 */
/* Looks for a file under another root, under ours and on debuginfod servers. */
#ifndef LIB_SYMBOLS_FINDER_H
#define LIB_SYMBOLS_FINDER_H

#include "lib/symbols/elf_file.h"

struct finder {
	int root;		/* searched before our own, or OWN_ROOT. The caller closes it. */
	bool asks_servers;	/* if DEBUGINFOD_URLS names any */
	struct log *log;	/* or NULL */
	struct table warnings;	/* those that were given */
	void *client;		/* of libdebuginfod */
};

/* What makes a file the right one. @check returns 0, or fails with the cause. */
struct criterion {
	int (*check)(const struct elf_file *file, const void *wanted);
	const void *wanted;
};

enum served { SERVED_DEBUG_FILE, SERVED_OBJECT };

void finder_destroy(struct finder *finder);
/* The same words are said only once. */
void finder_warn(struct finder *finder, const char *format, ...) __printf(2, 3);

/* Opens the file at the path that @format makes. One that is there but unfit gets a warning. */
bool finder_open(struct finder *finder, struct elf_file *file, const struct criterion *criterion,
		 const char *format, ...) __printf(4, 5);
/* Likewise for a server's file. */
bool finder_fetch(struct finder *finder, struct elf_file *file, const struct criterion *criterion,
		  enum served kind, struct bytes build_id);
/* Opens the very file that a trace mapped, or fails with the cause. */
int finder_open_object(struct finder *finder, struct elf_file *file, const char *path,
		       const struct identity *identity);

#endif
