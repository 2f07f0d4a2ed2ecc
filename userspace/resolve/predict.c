// SPDX-License-Identifier: GPL-2.0
/* What a command will have loaded when it starts, by the rules of execvp(3) and ld.so(8). */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "resolve/process.h"

#define DEFAULT_PATH		"/bin:/usr/bin"
#define DEFAULT_LIBRARY_PATH	"/lib64:/usr/lib64:/lib:/usr/lib"
#define SCRIPT_DEPTH_MAX	5
#define SCRIPT_LINE_MAX		256
#define CACHE_PATH		"/etc/ld.so.cache"
#define CACHE_MAGIC		"glibc-ld.so.cache1.1"

/* Names count from the header's start. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count;
	uint32_t unused[6];
};

struct cache_entry {
	uint32_t flags;
	uint32_t name;
	uint32_t path;
	uint32_t unused;
	uint64_t hwcap;
};

struct search {
	struct process *process;
	const struct image *program;
	const char *name;
};

/* Returns whether @path is a library that suits the program. */
static bool try_library(const struct search *search, const char *path)
{
	struct image *image = image_get(path, NULL, 0);

	if (!image || image->header.e_machine != search->program->header.e_machine ||
	    image->header.e_ident[EI_CLASS] != search->program->header.e_ident[EI_CLASS])
		return false;
	process_add(search->process, image);
	return true;
}

/* The builds for newer processors are all taken: a rule in an unused file does nothing. */
static bool search_folder(const struct search *search, const char *folder)
{
	char *plain = text_of("%s/%s", folder, search->name);
	char *tuned = text_of("%s/glibc-hwcaps/*/%s", folder, search->name);
	bool found = try_library(search, plain);
	glob_t paths;

	if (!glob(tuned, 0, NULL, &paths)) {
		for (size_t i = 0; i < paths.gl_pathc; i++)
			found |= try_library(search, paths.gl_pathv[i]);
		globfree(&paths);
	}
	free(plain);
	free(tuned);
	return found;
}

static char *expand_origin(const char *folder, const struct image *owner)
{
	static const char *const spellings[] = { "$ORIGIN", "${ORIGIN}" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		size_t length = strlen(spellings[i]);

		if (!strncmp(folder, spellings[i], length))
			return text_of("%.*s.%s", (int)(basename(owner->path) - owner->path),
				       owner->path, folder + length);
	}
	return text_of("%s", *folder ? folder : ".");
}

/* @folders may be NULL. */
static bool search_folders(const struct search *search, const char *folders,
			   const struct image *owner)
{
	char *copy = folders && *folders ? text_of("%s", folders) : NULL, *rest = copy;
	bool found = false;

	while (rest && !found) {
		char *folder = expand_origin(strsep(&rest, ":"), owner);

		found = search_folder(search, folder);
		free(folder);
	}
	free(copy);
	return found;
}

/* The cache from its header on, with a NUL after it */
static struct bytes read_cache(void)
{
	int fd = open(CACHE_PATH, O_RDONLY | O_CLOEXEC);
	const uint8_t *start = NULL;
	uint8_t *data = NULL;
	struct stat status;

	if (fd < 0)
		return (struct bytes){};
	if (!fstat(fd, &status)) {
		data = need(calloc(1, status.st_size + 1));
		/* A table in an older format may come first. */
		if (!read_at(fd, data, status.st_size, 0))
			start = memmem(data, status.st_size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	}
	close(fd);
	if (start)
		return (struct bytes){ start, data + status.st_size - start };
	free(data);
	return (struct bytes){};
}

static bool search_cache(const struct search *search)
{
	static struct bytes cache;
	struct cache_header header;
	struct cache_entry entry;
	size_t at = sizeof(header);
	bool found = false;

	if (!cache.data)
		cache = read_cache();
	if (cache.size < sizeof(header))
		return false;
	memcpy(&header, cache.data, sizeof(header));
	for (; header.count && cache.size - at >= sizeof(entry); header.count--, at += sizeof(entry)) {
		const char *strings = (const char *)cache.data;

		memcpy(&entry, cache.data + at, sizeof(entry));
		if (MAX(entry.name, entry.path) >= cache.size ||
		    strcmp(strings + entry.name, search->name) != 0 ||
		    !try_library(search, strings + entry.path))
			continue;
		found = true;
		if (!entry.hwcap)
			break;
	}
	return found;
}

/* One that cannot be found is left to the dynamic linker to complain of. */
static void add_library(const struct search *search, const struct image *user)
{
	const struct image *program = search->program;
	const struct loaded *loaded;

	for_each_item(loaded, &search->process->objects) {
		if (loaded->image->soname && !strcmp(loaded->image->soname, search->name))
			return;
	}
	if (strchr(search->name, '/')) {
		try_library(search, search->name);
		return;
	}
	if (!user->runpath && (search_folders(search, user->rpath, user) ||
			       search_folders(search, program->rpath, program)))
		return;
	if (!search_folders(search, getenv("LD_LIBRARY_PATH"), program) &&
	    !search_folders(search, user->runpath, user) && !search_cache(search))
		search_folders(search, DEFAULT_LIBRARY_PATH, user);
}

static void add_program(struct process *process, struct image *program)
{
	struct search search = { .process = process, .program = program };
	size_t next = process->objects.count;
	char *preloads, *rest;

	process_add(process, program)->is_program = true;
	if (!program->interpreter)
		return;
	try_library(&search, program->interpreter);

	preloads = rest = text_of("%s", getenv("LD_PRELOAD") ?: "");
	while ((search.name = strsep(&rest, ": "))) {
		if (*search.name)
			add_library(&search, program);
	}
	free(preloads);

	for (; next < process->objects.count; next++) {
		const struct image *user = ((struct loaded *)process->objects.items)[next].image;
		char **name;

		for_each_item(name, &user->needed) {
			search.name = *name;
			add_library(&search, user);
		}
	}
}

static char *find_command(const char *name)
{
	char *folders, *rest, *path = NULL;

	if (strchr(name, '/'))
		return text_of("%s", name);
	folders = rest = text_of("%s", getenv("PATH") ?: DEFAULT_PATH);
	while (rest && !path) {
		const char *folder = strsep(&rest, ":");
		struct stat status;

		path = text_of("%s/%s", *folder ? folder : ".", name);
		if (access(path, X_OK) || stat(path, &status) || !S_ISREG(status.st_mode)) {
			free(path);
			path = NULL;
		}
	}
	free(folders);
	return path;
}

/* Gives the name of what runs a script, in @line. Returns NULL with errno set. */
static const char *interpreter_of(const char *path, char line[SCRIPT_LINE_MAX])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? -1 : read(fd, line, SCRIPT_LINE_MAX - 1);
	const char *name, *word;
	char *rest;

	if (fd >= 0)
		close(fd);
	if (size < 0)
		return NULL;
	line[size] = '\0';
	line[strcspn(line, "\n")] = '\0';
	name = strncmp(line, "#!", 2) ? NULL : strtok_r(line + 2, " \t", &rest);
	if (!name)
		return "/bin/sh";
	/* env only finds the real interpreter. */
	while (!strcmp(basename(name), "env") && (word = strtok_r(NULL, " \t", &rest))) {
		if (*word != '-' && !strchr(word, '='))
			return word;
	}
	return name;
}

int process_predict(struct process *process, const char *command)
{
	char line[SCRIPT_LINE_MAX];

	*process = (struct process){};
	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		char *path = find_command(command);
		struct image *program = path ? image_get(path, NULL, 0) : NULL;
		int err = -ENOENT;

		if (program) {
			add_program(process, program);
			err = 0;
		} else if (path) {
			command = interpreter_of(path, line);
			err = command ? 1 : -errno;
		}
		free(path);
		if (err <= 0)
			return err;
	}
	return -ELOOP;
}
