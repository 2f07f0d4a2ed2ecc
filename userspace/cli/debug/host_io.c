// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/debug/documents.h"
#include "cli/debug/host_io.h"
#include "formats/text.h"

/* The protocol's own numbers */
#define FILEIO_ENOENT	2
#define FILEIO_EBADF	9
#define FILEIO_EMFILE	24
#define FILEIO_EROFS	30

static int refuse(FILE *out, int error)
{
	fprintf(out, "F-1,%x", error);
	return 0;
}

static void print_mapping(FILE *out, const struct itrace_mapping *mapping)
{
	fprintf(out, "%08" PRIx64 "-%08" PRIx64 " ", mapping->start, mapping->start + mapping->length);
	print_permissions(out, mapping);
	fprintf(out, " %08" PRIx64 " 00:00 0 ", mapping->file_offset);
	print_name(out, mapping->object ? mapping->object->path : "");
	print(out, "\n");
}

static int open_maps(struct server *server)
{
	const struct itrace_mapping *all;
	size_t count;
	FILE *out;
	int fd;

	if (itrace_mappings_at(server->debuggee.history, server->debuggee.pid, server_position(server),
			       &all, &count) < 0)
		return -1;
	fd = memfd_create("maps", MFD_CLOEXEC);
	if (fd < 0)
		return -1;
	out = need(fdopen(fd, "w"));
	for (size_t i = 0; i < count; i++)
		print_mapping(out, &all[i]);
	fd = dup(fd);
	fclose(out);
	return fd;
}

static bool names_maps(const char *path, uint32_t pid)
{
	char process[64], thread[64];

	snprintf(process, sizeof(process), "/proc/%u/maps", pid);
	snprintf(thread, sizeof(thread), "/proc/%u/task/%u/maps", pid, pid);
	return !strcmp(path, process) || !strcmp(path, thread);
}

static int open_told(struct server *server, const char *path)
{
	const struct library *program = server->client.program, *interpreter = told_interpreter(server);
	struct stat status;

	if (names_maps(path, server->debuggee.pid))
		return open_maps(server);
	if (program && program->interpreter && interpreter && !strcmp(path, program->interpreter))
		path = interpreter->path;
	for_each_library(library, &server->libraries) {
		if (!strcmp(path, library->path))
			return open_regular(OWN_ROOT, path, &status);
	}
	return -1;
}

static int open_file(struct server *server, const char *request, FILE *out)
{
	struct vector *files = &server->client.files;
	uint64_t flags, mode;
	char path[PATH_MAX];
	size_t number = 0;
	int fd;

	if (!take_string(&request, path, sizeof(path)) || !take_word(&request, ",") ||
	    !take_pair(&request, &flags, &mode) || *request)
		return malformed();
	if (flags)
		return refuse(out, FILEIO_EROFS);
	while (number < files->count && ((int *)files->items)[number] >= 0)
		number++;
	if (number == OPEN_FILES_MAX)
		return refuse(out, FILEIO_EMFILE);
	fd = open_told(server, path);
	if (fd < 0)
		return refuse(out, FILEIO_ENOENT);
	if (number == files->count)
		append(files, int);
	((int *)files->items)[number] = fd;
	fprintf(out, "F%zx", number);
	return 0;
}

/* NULL unless it is open */
static int *file_of(const struct client *client, uint64_t number)
{
	int *fds = client->files.items;

	return number < client->files.count && fds[number] >= 0 ? &fds[number] : NULL;
}

static int read_file(struct server *server, const char *request, FILE *out)
{
	uint64_t number, count, offset;
	char bytes[PACKET_MAX / 2];
	const int *fd;
	ssize_t size;

	if (!take_pair(&request, &number, &count) || !take_word(&request, ",") ||
	    !take_number(&request, &offset) || *request)
		return malformed();
	fd = file_of(&server->client, number);
	size = fd ? pread(*fd, bytes, MIN(count, sizeof(bytes)), offset) : -1;
	if (size < 0)
		return refuse(out, FILEIO_EBADF);
	fprintf(out, "F%zx;", (size_t)size);
	fwrite(bytes, 1, size, out);
	return 0;
}

static int close_file(struct server *server, const char *request, FILE *out)
{
	uint64_t number;
	int *fd;

	if (!take_number(&request, &number) || *request)
		return malformed();
	fd = file_of(&server->client, number);
	if (!fd)
		return refuse(out, FILEIO_EBADF);
	close(*fd);
	*fd = -1;
	print(out, "F0");
	return 0;
}

int serve_file(struct server *server, const char *request, FILE *out)
{
	if (take_word(&request, "open:"))
		return open_file(server, request, out);
	if (take_word(&request, "pread:"))
		return read_file(server, request, out);
	if (take_word(&request, "close:"))
		return close_file(server, request, out);
	if (take_word(&request, "pwrite:") || take_word(&request, "unlink:"))
		return refuse(out, FILEIO_EROFS);
	/* Or gdb would look at its own machine's /proc. */
	if (take_word(&request, "readlink:"))
		return refuse(out, FILEIO_ENOENT);
	return 0;
}

void close_files(struct client *client)
{
	const int *fd;

	for_each_item(fd, &client->files) {
		if (*fd >= 0)
			close(*fd);
	}
	free(client->files.items);
}
