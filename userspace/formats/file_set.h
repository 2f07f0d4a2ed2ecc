/* SPDX-License-Identifier: GPL-2.0 */
/* Any number of files that grow by turns in one folder, with one descriptor and few buffers. */
#ifndef FORMATS_FILE_SET_H
#define FORMATS_FILE_SET_H

#include <stdint.h>
#include <string.h>

#define FILE_BUFFERS		64
#define FILE_BUFFER_SIZE	65536

/* It is created when it is first written out, and must not move. */
struct set_file {
	char name[48];
	uint64_t written;		/* what follows is in the buffer */
	struct file_buffer *buffer;	/* or NULL */
};

struct file_buffer {
	struct set_file *file;
	size_t used;
	uint8_t bytes[FILE_BUFFER_SIZE];
};

struct file_set {
	int folder;
	int error;		/* the first, from itrace_fail(); then nothing more is written */
	unsigned int next;	/* the buffer to take from its file */
	struct file_buffer buffers[FILE_BUFFERS];
};

/* Leaves @file with an empty buffer. */
void file_make_room(struct file_set *set, struct set_file *file);

static inline void file_append(struct file_set *set, struct set_file *file, const void *bytes,
			       size_t size)
{
	if (!file->buffer || size > FILE_BUFFER_SIZE - file->buffer->used)
		file_make_room(set, file);
	memcpy(file->buffer->bytes + file->buffer->used, bytes, size);
	file->buffer->used += size;
}

static inline uint64_t file_size(const struct set_file *file)
{
	return file->written + (file->buffer ? file->buffer->used : 0);
}

/* Replaces what one file_append() added. */
void file_replace(struct file_set *set, struct set_file *file, uint64_t offset, const void *bytes,
		  size_t size);
/* Writes out every buffer, and returns the set's error. */
int file_set_flush(struct file_set *set);

#endif
