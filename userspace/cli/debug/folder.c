// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "cli/debug/folder.h"
#include "support/list.h"

#define PLAIN		"/._-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* A socket's path has 108 bytes. */
#define PARENT_MAX	80
#define DEPTH_MAX	4

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, DEPTH_MAX, FTW_DEPTH | FTW_PHYS);
}

const char *folder_path(void)
{
	const char *parent = getenv("TMPDIR");

	if (folder)
		return folder;
	if (!parent || *parent != '/' || parent[strspn(parent, PLAIN)] || strlen(parent) > PARENT_MAX)
		parent = P_tmpdir;
	folder = text_of("%s/itrace-XXXXXX", parent);
	if (!mkdtemp(folder))
		die("cannot make a folder in %s: %m; set TMPDIR", parent);
	atexit(remove_folder);
	return folder;
}

static char *make_way(const char *name)
{
	char *path = text_of("%s/%s", folder_path(), name);

	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	return path;
}

char *folder_write(const char *name, const void *contents, size_t size)
{
	char *path = make_way(name);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = fd < 0 ? -errno : write_all(fd, contents, size);

	if (err)
		die("%s: %s", path, strerror(-err));
	close(fd);
	return path;
}

char *folder_link(const char *name, const char *target)
{
	char *path = make_way(name), *absolute = realpath(target, NULL);

	if (symlink(absolute ?: target, path) && errno != EEXIST)
		die("%s: %m", path);
	free(absolute);
	return path;
}
