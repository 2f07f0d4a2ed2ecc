// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <itrace/plugin.h>

#include "formats/file_set.h"

static int write_all(int fd, uint64_t offset, const uint8_t *bytes, size_t size)
{
	while (size) {
		ssize_t done = pwrite(fd, bytes, size, offset);

		if (done < 0)
			return errno;
		bytes += done;
		offset += done;
		size -= done;
	}
	return 0;
}

static void write_at(struct file_set *set, const struct set_file *file, uint64_t offset,
		     const void *bytes, size_t size)
{
	int flags = O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (file->written ? 0 : O_CREAT | O_EXCL);
	int fd, error;

	if (set->error || !size)
		return;
	fd = openat(set->folder, file->name, flags, 0600);
	error = fd < 0 ? errno : write_all(fd, offset, bytes, size);
	if (fd >= 0 && close(fd) && !error)
		error = errno;
	if (error)
		set->error = itrace_fail(error, "cannot write to %s: %m", file->name);
}

static void write_out(struct file_set *set, struct file_buffer *buffer)
{
	if (!buffer->file)
		return;
	write_at(set, buffer->file, buffer->file->written, buffer->bytes, buffer->used);
	buffer->file->written += buffer->used;
	buffer->used = 0;
}

void file_make_room(struct file_set *set, struct set_file *file)
{
	struct file_buffer *buffer = file->buffer ?: &set->buffers[set->next++ % FILE_BUFFERS];

	write_out(set, buffer);
	if (buffer->file)
		buffer->file->buffer = NULL;
	buffer->file = file;
	file->buffer = buffer;
}

void file_replace(struct file_set *set, struct set_file *file, uint64_t offset, const void *bytes,
		  size_t size)
{
	if (offset < file->written)
		write_at(set, file, offset, bytes, size);
	else
		memcpy(file->buffer->bytes + (offset - file->written), bytes, size);
}

int file_set_flush(struct file_set *set)
{
	for (size_t i = 0; i < FILE_BUFFERS; i++)
		write_out(set, &set->buffers[i]);
	return set->error;
}
