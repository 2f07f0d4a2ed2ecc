/* SPDX-License-Identifier: GPL-2.0 */
/* A list that is written once and then read in order. All but its last page lies in a file. */
#ifndef CLI_IMPORT_SPOOL_H
#define CLI_IMPORT_SPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty one. Every call on one must give the same size. */
struct spool {
	struct spool_page *last;
	uint64_t first_page;	/* in the file, from 1; 0 while there is only @last */
	uint64_t last_page;	/* where @last will go */
	uint64_t count;
};

/* All zeroes is one at the start. */
struct spool_cursor {
	struct spool_page *page;
	uint64_t index;
};

void spool_add(struct spool *spool, const void *item, size_t size);
/* Returns false after the last item. */
bool spool_next(const struct spool *spool, struct spool_cursor *cursor, void *item, size_t size);

/* A new file without a name. Dies on failure, as does the next. */
int scratch_open(void);
void scratch_write(int fd, const void *data, size_t size, uint64_t offset);

#endif
