// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file/input.h"

#define COPY_SIZE	(64 * 1024)

int input_read(const struct input_file *file, void *data, size_t size, uint64_t offset)
{
	int err = read_at(file->fd, data, size, offset);

	if (err == -ENODATA)
		return fail(EIO, "%s: the file shrank while it was being read", file->name);
	return err ? fail(-err, "%s: %m", file->name) : 0;
}

ssize_t input_unpack(struct input *input, const struct extent *extent, void *data)
{
	ZSTD_outBuffer out = { .dst = data, .size = extent->unpacked_size };
	uint8_t packed[COPY_SIZE];
	size_t wanted = 1;
	uint64_t done = 0;

	ZSTD_DCtx_reset(input->zstd, ZSTD_reset_session_only);
	while (done < extent->length && wanted && !ZSTD_isError(wanted)) {
		ZSTD_inBuffer in = { packed, MIN(sizeof(packed), extent->length - done), 0 };
		int err = input_read(extent->file, packed, in.size, extent->offset + done);

		if (err)
			return err;
		/* zstd gives an error by itself if it keeps being called with no room. */
		while (in.pos < in.size && wanted && !ZSTD_isError(wanted))
			wanted = ZSTD_decompressStream(input->zstd, &out, &in);
		done += in.pos;
	}
	if (extent->cut ? !ZSTD_isError(wanted) : !wanted && out.pos == out.size)
		return out.pos;
	log_damage(input->log, "%s: the compressed data at byte %" PRIu64 " is damaged (%s)",
		   extent->file->name, extent->offset,
		   ZSTD_isError(wanted) ? ZSTD_getErrorName(wanted) : "wrong size");
	return 0;
}

int input_unpack_whole(struct input *input, const struct extent *extent, struct vector *data)
{
	ssize_t size;

	data->items = malloc(extent->unpacked_size);
	if (!data->items)
		return out_of_memory();
	size = input_unpack(input, extent, data->items);
	data->count = MAX(size, 0);
	return MIN(size, 0);
}

const char *temporary_directory(void)
{
	const char *directory = secure_getenv("TMPDIR");

	return directory && *directory ? directory : P_tmpdir;
}

int open_nameless_file(const char *directory)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/itrace-XXXXXX", directory);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

/* Copies from @source until its end, or until the file has @limit bytes. */
static int spool_until(struct input_file *file, int source, const char *directory, uint64_t limit)
{
	uint8_t data[COPY_SIZE];

	while (file->end < limit) {
		ssize_t size = TEMP_FAILURE_RETRY(read(source, data, sizeof(data)));
		int err;

		if (size <= 0)
			return size ? fail(errno, "%s: %m", file->name) : 0;
		if (file->fd < 0)
			file->fd = open_nameless_file(directory);
		err = file->fd < 0 ? file->fd : write_all(file->fd, data, size);
		if (err)
			return fail(-err, "cannot copy %s to %s: %m; set TMPDIR to another place",
				    file->name, directory);
		file->end += size;
	}
	return 0;
}

/* Merging CPUs needs to seek, so what cannot is copied to a file without a name. */
static int spool(struct input_file *file, int source)
{
	const char *directory = temporary_directory();
	int err;

	/* Refuse an endless stream of something else before it fills the disk. */
	err = spool_until(file, source, directory, INDEX_SEARCH_MAX + COPY_SIZE);
	if (err || file->end < INDEX_SEARCH_MAX + COPY_SIZE)
		return err;
	return index_recognize(file) ?: spool_until(file, source, directory, UINT64_MAX);
}

static int open_file(struct input_file *file, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;
	int fd, err = 0;

	file->fd = -1;
	file->name = strdup(is_stdin ? "standard input" : path);
	if (!file->name)
		return out_of_memory();
	fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fail(errno, "%s: %m", file->name);

	if (fstat(fd, &status)) {
		err = fail(errno, "%s: %m", file->name);
	} else if (S_ISDIR(status.st_mode)) {
		err = fail(EISDIR, "%s is a directory, not a trace; name the files in it",
			   file->name);
	} else if (S_ISREG(status.st_mode) && status.st_size) {
		off_t position = lseek(fd, 0, SEEK_CUR);

		file->fd = fd;
		file->end = status.st_size;
		file->start = MIN((uint64_t)position, file->end);
	} else {
		/* The module's buffers come here too: regular files of size 0 that have data. */
		err = spool(file, fd);
	}
	if (file->fd != fd)
		close(fd);
	return err;
}

int input_open(struct input *input, const char *const *paths, size_t count, struct log *log)
{
	bool all_empty = true;

	input->log = log;
	input->zstd = ZSTD_createDCtx();
	input->files = calloc(count + 1, sizeof(*input->files));
	if (!input->zstd || !input->files)
		return out_of_memory();

	for (size_t i = 0; i < count; i++) {
		struct input_file *file = &input->files[input->file_count++];
		int err = open_file(file, paths[i]);

		if (err)
			return err;
		if (file->start == file->end)
			continue;
		all_empty = false;
		err = index_recognize(file) ?: index_file(input, file);
		if (err)
			return err;
	}
	input->damages = log->damages;
	if (!all_empty)
		return layout_complete(&input->layout, &input->chunks);
	if (count == 1)
		return fail(ENODATA, "%s is empty: it holds no trace", input->files[0].name);
	return fail(ENODATA, "all %zu files are empty: they hold no trace", count);
}

int input_share(struct input *input, const struct input *owner, struct log *log)
{
	*input = *owner;
	input->log = log;
	input->shared = true;
	input->progress = NULL;
	input->zstd = ZSTD_createDCtx();
	return input->zstd ? 0 : out_of_memory();
}

void input_close(struct input *input)
{
	ZSTD_freeDCtx(input->zstd);
	if (input->shared)
		return;
	for (size_t i = 0; i < input->file_count; i++) {
		if (input->files[i].fd >= 0)
			close(input->files[i].fd);
		free(input->files[i].name);
	}
	free(input->files);
	free(input->chunks.items);
	free(input->symbols.items);
	free(input->kernels.items);
	free(input->jits.items);
	free(input->jit_logs.items);
	layout_destroy(&input->layout);
}
