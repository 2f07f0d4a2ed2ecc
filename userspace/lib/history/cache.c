// SPDX-License-Identifier: LGPL-2.1
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <itrace/version.h>

#include "lib/file/stream.h"
#include "lib/history/cache.h"

#define CACHE_SIZE_MAX	(2048 * (uint64_t)MIB)
#define DRAFT_AGE_MAX	3600
#define NAME_DIGITS	16
#define SAMPLE_SIZE	4096

static bool is_ours(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_uid == geteuid();
}

/* Under sudo the environment may name the user's folders, where root must leave nothing. */
static int open_own(char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char *slash = strrchr(path, '/');

	if (fd < 0 && errno == ENOENT && slash && slash != path) {
		int parent;

		*slash = '\0';
		parent = open_own(path);
		*slash = '/';
		if (parent < 0)
			return -1;
		mkdirat(parent, slash + 1, 0700);
		fd = openat(parent, slash + 1, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		close(parent);
	}
	if (fd >= 0 && !is_ours(fd)) {
		close(fd);
		return -1;
	}
	return fd;
}

static int open_under(const char *base, const char *rest)
{
	char path[PATH_MAX];

	if (!base || *base != '/' ||
	    (size_t)snprintf(path, sizeof(path), "%s%s", base, rest) >= sizeof(path))
		return -1;
	return open_own(path);
}

int cache_open(const char *path)
{
	const char *base = secure_getenv("XDG_CACHE_HOME");
	struct passwd entry, *user = NULL;
	char strings[PATH_MAX];
	int fd;

	if (path) {
		mkdir(path, 0700);
		return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	fd = base && *base == '/' ? open_under(base, "/itrace") :
				    open_under(secure_getenv("HOME"), "/.cache/itrace");
	if (fd < 0 && secure_getenv("SUDO_UID"))
		getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
	return user ? open_under(user->pw_dir, "/.cache/itrace") : fd;
}

struct cached {
	uint64_t used;		/* seconds */
	uint64_t size;
	char name[64];
};

static bool is_index(const char *name)
{
	return strspn(name, "0123456789abcdef") == NAME_DIGITS && name[NAME_DIGITS] == '.' &&
	       strlen(name) < sizeof(((struct cached *)NULL)->name);
}

void cache_trim(int folder, const char *kept)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	struct vector files = {};
	struct dirent *entry;
	uint64_t total = 0;

	while (listing && (entry = readdir(listing))) {
		struct cached *file;
		struct stat status;

		if (!is_index(entry->d_name) ||
		    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		/* A reader that is killed leaves its draft. One that lives can do without the name. */
		if (strstr(entry->d_name, CACHE_DRAFT) && status.st_mtime + DRAFT_AGE_MAX < time(NULL)) {
			unlinkat(folder, entry->d_name, 0);
			continue;
		}
		total += status.st_size;
		file = strcmp(entry->d_name, kept) ? vector_extend(&files, 1, sizeof(*file)) : NULL;
		if (file) {
			*file = (struct cached){ status.st_mtime, status.st_size, "" };
			strcpy(file->name, entry->d_name);
		}
	}
	vector_sort(&files, sizeof(struct cached), compare_addresses);
	for (size_t i = 0; i < files.count && total > CACHE_SIZE_MAX; i++) {
		const struct cached *file = (struct cached *)files.items + i;

		unlinkat(folder, file->name, 0);
		total -= file->size;
	}
	free(files.items);
	if (listing)
		closedir(listing);
	else if (fd >= 0)
		close(fd);
}

/* The notes of the object that holds this code, among which is its build id */
static int hash_own_notes(struct dl_phdr_info *info, size_t size, void *context)
{
	uintptr_t own = (uintptr_t)hash_own_notes - info->dlpi_addr;
	uint64_t hash = 0;
	bool is_own = false;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) * header = &info->dlpi_phdr[i];

		is_own |= header->p_type == PT_LOAD && own - header->p_vaddr < header->p_memsz;
		if (header->p_type == PT_NOTE)
			hash = hash_bytes(hash, (struct bytes){
				(const uint8_t *)info->dlpi_addr + header->p_vaddr, header->p_memsz
			});
	}
	if (is_own)
		*(uint64_t *)context = hash;
	return is_own;
}

static int put_file(struct vector *key, const struct input_file *file, const struct stat *status)
{
	uint8_t sample[SAMPLE_SIZE];
	size_t size = MIN(sizeof(sample), file->end - file->start);
	int err = input_read(file, sample, size, file->end - size);
	uint64_t numbers[] = {
		status->st_ino, file->start, file->end, status->st_mtim.tv_sec,
		status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
		err ? 0 : hash_bytes(0, (struct bytes){ sample, size }),
	};

	return err ?: vector_append(key, numbers, sizeof(numbers), 1);
}

int cache_key(struct vector *key, const struct input *input)
{
	uint64_t build = 0;
	bool lasts = true;
	int err;

	dl_iterate_phdr(hash_own_notes, &build);
	err = vector_append(key, ITRACE_VERSION, sizeof(ITRACE_VERSION), 1) ?: put_number(key, build);
	for (size_t i = 0; i < input->file_count && !err; i++) {
		const struct input_file *file = &input->files[i];
		struct stat status;

		if (file->start == file->end)
			continue;
		if (fstat(file->fd, &status))
			return fail(errno, "%s: %m", file->name);
		lasts &= status.st_nlink > 0;
		err = put_file(key, file, &status);
	}
	return err ?: lasts;
}
