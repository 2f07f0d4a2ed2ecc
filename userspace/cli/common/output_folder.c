// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/output.h"
#include "cli/common/output_folder.h"

/* It is within the folder, which may be a mount point, or all that the user may write to. */
#define DRAFT	".itrace-draft"

static struct destination final;
static int folder;
static volatile int draft = -1;
static volatile bool made_folder, made_draft;

/* Stops at a visit that returns false, and returns that. Safe in a signal's handler. */
static bool visit_names(int fd, bool (*visit)(const char *name))
{
	char entries[4096] __attribute__((aligned(8)));
	ssize_t size;

	lseek(fd, 0, SEEK_SET);
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			const char *name = entry->d_name;

			if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !visit(name))
				return false;
			at += entry->d_reclen;
		}
	}
	return !size;
}

static bool remove_file(const char *name)
{
	return !unlinkat(draft, name, 0);
}

static void discard(void)
{
	if (draft >= 0)
		visit_names(draft, remove_file);
	if (made_draft)
		unlinkat(folder, DRAFT, AT_REMOVEDIR);
	if (made_folder)
		unlinkat(final.folder, final.name, AT_REMOVEDIR);
}

static _Noreturn void cannot_write(void)
{
	die("cannot write to %s: %m", final.path);
}

/* Whatever else is there, the output's readers would take for a part of it. */
static bool refuse(const char *name)
{
	die("%s is not empty; remove it, or choose another folder", final.path);
}

static int open_folder(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		cannot_write();
	return fd;
}

/* By the owner of a new file in it, since some file systems give root's files to another user */
static bool is_own(int fd)
{
	int probe = openat(fd, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct stat of_folder, of_file;

	if (probe < 0 || fstat(probe, &of_file) || close(probe) || unlinkat(fd, DRAFT, 0) ||
	    fstat(fd, &of_folder))
		cannot_write();
	return of_folder.st_uid == of_file.st_uid;
}

int output_folder_open(const char *path)
{
	size_t length = strlen(path);
	int fd;

	while (length > 1 && path[length - 1] == '/')
		length--;
	destination_find(&final, text_of("%.*s", (int)length, path));
	output_discard_with(discard);
	made_folder = !final.exists && !mkdirat(final.folder, final.name, 0700);
	if (!final.exists && !made_folder)
		cannot_write();
	folder = open_folder(final.folder, final.name);
	made_draft = visit_names(folder, refuse) && !mkdirat(folder, DRAFT, 0700);
	if (!made_draft)
		cannot_write();

	/* The owner of the folder could have put another in the draft's place. */
	fd = open_folder(folder, DRAFT);
	visit_names(fd, refuse);
	if (!is_own(fd))
		die("will not write to %s: it was changed just now", path);
	draft = fd;
	return fd;
}

static bool move_file(const char *name)
{
	struct stat status;

	if (!fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
		refuse(name);
	return !renameat(draft, name, folder, name);
}

void output_folder_commit(void)
{
	if (!visit_names(draft, move_file) || unlinkat(folder, DRAFT, AT_REMOVEDIR))
		cannot_write();
	draft = -1;
	made_draft = false;
	made_folder = false;
}
