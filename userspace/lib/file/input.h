/* SPDX-License-Identifier: LGPL-2.1 */
/* A trace's files, and an index of what lies where in them. */
#ifndef LIB_FILE_INPUT_H
#define LIB_FILE_INPUT_H

#include <zstd.h>

#include "lib/file/layout.h"

struct input_file {
	char *name;
	int fd;
	uint64_t start;		/* standard input may be partway through a file */
	uint64_t end;
};

/* Whole raw chunks in order, or the frame of one section. */
struct extent {
	const struct input_file *file;
	uint64_t offset;
	uint64_t length;
	uint64_t time;		/* the first chunk's stamp */
	uint32_t unpacked_size;	/* 0 if raw */
	bool cut;		/* the frame's end is missing */
};

struct input {
	struct log *log;
	struct input_file *files;
	size_t file_count;
	struct vector chunks;	/* of struct extent */
	struct vector symbols;	/* likewise */
	struct vector kernels;	/* likewise */
	struct vector jits;	/* likewise, with the pid for a time */
	struct vector jit_logs;	/* the same */
	bool has_recording;	/* not only raw streams */
	unsigned long damages;	/* that were found on opening */
	struct layout layout;
	bool shared;		/* all above but the log is another's */
	ZSTD_DCtx *zstd;
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

/* input_close() is needed after a failure too. */
int input_open(struct input *input, const char *const *paths, size_t count, struct log *log);
/* Makes @input read what @owner does, perhaps on another thread. Likewise. */
int input_share(struct input *input, const struct input *owner, struct log *log);
void input_close(struct input *input);

int input_read(const struct input_file *file, void *data, size_t size, uint64_t offset);
/*
 * Fills @data, which has room for the extent's unpacked_size. Returns the number
 * of good bytes: fewer if the frame is cut, and none if it is damaged.
 */
ssize_t input_unpack(struct input *input, const struct extent *extent, void *data);
/* Likewise, into the empty bytes @data, which the caller frees whatever happens. */
int input_unpack_whole(struct input *input, const struct extent *extent, struct vector *data);

const char *temporary_directory(void);
/* Returns a descriptor or -errno. */
int open_nameless_file(const char *directory);

/* A file with no header this near its start is no trace. */
#define INDEX_SEARCH_MAX	(4 * MIB)

/* Fails unless the file is a trace of a known version. */
int index_recognize(const struct input_file *file);
int index_file(struct input *input, const struct input_file *file);

#endif
