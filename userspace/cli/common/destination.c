// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's fs.protected_* settings are not enough: they may be off, cover only
 * sticky folders, and let root open another user's FIFO without O_CREAT.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/destination.h"

#define LINKS_MAX	40	/* as in the kernel */

static _Noreturn void cannot_write(const struct destination *destination)
{
	die("cannot write to %s: %m", destination->path);
}

/* Whoever ran sudo has asked for this, and so is no other user. */
static bool is_anothers(const struct stat *status)
{
	const char *caller = getenv("SUDO_UID");

	return !geteuid() && status->st_uid && (!caller || strtoul(caller, NULL, 10) != status->st_uid);
}

/* Looks at the name itself, though it be a link. Returns an O_PATH descriptor, or -1. */
static int examine(struct destination *destination)
{
	int fd = openat(destination->folder, destination->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	destination->exists = fd >= 0;
	if (fd < 0 ? errno != ENOENT : fstat(fd, &destination->status))
		cannot_write(destination);
	return fd;
}

static void enter(struct destination *destination, int folder)
{
	if (folder < 0)
		cannot_write(destination);
	if (destination->folder >= 0)
		close(destination->folder);
	destination->folder = folder;
}

static bool is_in_proc(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Whether a link of /proc leads elsewhere than its text says, as to a pipe or into a container. */
static bool leads_past_paths(struct destination *destination, const char *text, bool is_last)
{
	struct stat by_link, by_text;

	if (fstatat(destination->folder, destination->name, &by_link, 0))
		cannot_write(destination);
	if (is_last && !fstatat(destination->folder, text, &by_text, 0) &&
	    is_same_file(&by_link, &by_text))
		return false;
	destination->status = by_link;
	return true;
}

/* Returns the link's text, or NULL if only the kernel can follow it. */
static char *read_link(struct destination *destination, int link, bool is_last)
{
	char text[PATH_MAX] = "";
	ssize_t length = readlinkat(link, "", text, sizeof(text) - 1);
	bool by_kernel = is_in_proc(link);

	if (length < 0)
		cannot_write(destination);
	/* Any process's /proc/PID/root may be passed through; its descriptors are its owner's. */
	if (is_anothers(&destination->status) && (!by_kernel || is_last))
		die("will not write to %s: the link %s belongs to another user (uid %u)",
		    destination->path, destination->name, destination->status.st_uid);
	return by_kernel && leads_past_paths(destination, text, is_last) ? NULL : need(strdup(text));
}

/* Takes the first name of @rest, which is freed. Returns what is left to walk, or NULL. */
static char *step(struct destination *destination, char *rest, unsigned int *links)
{
	const char *name = rest + strspn(rest, "/"), *after = strchrnul(name, '/');
	char *link = NULL, *next = NULL;
	bool is_link;
	int fd;

	free(destination->name);
	destination->name = need(*name ? strndup(name, after - name) : strdup("."));
	fd = examine(destination);
	is_link = fd >= 0 && S_ISLNK(destination->status.st_mode);
	if (is_link && ++*links > LINKS_MAX) {
		errno = ELOOP;
		cannot_write(destination);
	}
	if (is_link)
		link = read_link(destination, fd, !*after);

	if (link) {
		next = text_of("%s%s", link, after);
		if (*link == '/')
			enter(destination, open("/", O_PATH | O_CLOEXEC));
	} else if (*after) {
		next = need(strdup(after));
		enter(destination, openat(destination->folder, destination->name,
					  O_PATH | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW)));
	} else {
		destination->is_descriptor = is_link;
	}
	if (fd >= 0)
		close(fd);
	free(link);
	free(rest);
	return next;
}

void destination_find(struct destination *destination, const char *path)
{
	unsigned int links = 0;

	*destination = (struct destination){ .path = path, .folder = -1 };
	errno = ENOENT;
	enter(destination, *path ? open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) : -1);
	for (char *rest = need(strdup(path)); rest;)
		rest = step(destination, rest, &links);
}

int destination_open(const struct destination *destination)
{
	const struct stat *found = &destination->status;
	struct stat opened;
	int fd;

	if (!destination->is_descriptor && !S_ISDIR(found->st_mode)) {
		if (is_anothers(found))
			die("will not write to %s: it belongs to another user (uid %u)",
			    destination->path, found->st_uid);
		if (!geteuid() && found->st_nlink > 1)
			die("will not write to %s: it is a hard link, which another user may have made",
			    destination->path);
	}
	fd = openat(destination->folder, destination->name,
		    O_WRONLY | O_CLOEXEC | O_NOCTTY | (destination->is_descriptor ? 0 : O_NOFOLLOW));
	if (fd < 0 || fstat(fd, &opened))
		cannot_write(destination);
	/* An inode's number can be used again. */
	if (!is_same_file(&opened, found) || opened.st_uid != found->st_uid)
		die("will not write to %s: it was replaced just now", destination->path);
	return fd;
}
