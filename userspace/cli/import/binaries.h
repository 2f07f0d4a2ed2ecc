/* SPDX-License-Identifier: GPL-2.0 */
/* The files whose code ran. One is used only if it is the build that was recorded. */
#ifndef CLI_IMPORT_BINARIES_H
#define CLI_IMPORT_BINARIES_H

#include "lib/symbols/finder.h"

/* perf keeps no more of a build id than this. */
#define PERF_BUILD_ID_SIZE	20

/* How a record names a file. The build id is padded with zeroes, and all zeroes if unknown. */
struct binary_name {
	uint64_t inode;		/* or 0 */
	uint8_t build_id[PERF_BUILD_ID_SIZE];
	uint32_t is_low;	/* a vdso of a 32-bit process */
	char path[];
};

struct binary {
	struct bytes key;	/* a struct binary_name */
	bool sought;
	uint8_t *image;		/* NULL unless it was found */
	uint64_t size;
	int fd;
	bool *loaded;		/* for each part of @image */
	struct vector identity;	/* as in a MAP record */
};

struct binaries {
	/* Set by the caller */
	struct finder finder;
	struct itrace_writer *writer;
	uint16_t machine;
	struct timespec recorded;	/* when perf wrote its file */

	struct table by_name;
	struct table build_ids;		/* by path */
	size_t unchecked;		/* those in use whose build id perf has not recorded */
	const char *first_unchecked;
};

/* @build_id may be empty. */
struct binary *binaries_get(struct binaries *binaries, struct bytes path, struct bytes build_id,
			    uint64_t inode, uint64_t address);
void binaries_note_build_id(struct binaries *binaries, struct bytes path, struct bytes build_id);
/* Whether its code can be had. The first call embeds its symbols, or warns. */
bool binaries_find(struct binaries *binaries, struct binary *binary);

/* Makes @binary the open file @fd. */
void binary_attach(struct binary *binary, int fd, uint64_t size);
/* Up to @size bytes of one that was found. They last. */
struct bytes binary_read(struct binary *binary, uint64_t offset, size_t size);

static inline const char *binary_path(const struct binary *binary)
{
	return ((const struct binary_name *)binary->key.data)->path;
}

#endif
