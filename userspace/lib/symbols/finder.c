// SPDX-License-Identifier: LGPL-2.1
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/symbols/finder.h"

/* It brings in curl and TLS, which take longer to load than most commands run. */
#define LIBDEBUGINFOD	"libdebuginfod.so.1"

static struct {
	bool loaded;
	void *(*begin)(void);
	void (*end)(void *client);
	/* By enum served. Each returns a descriptor or -errno. */
	int (*find[2])(void *client, const uint8_t *build_id, int size, char **path);
} debuginfod;

static void load_debuginfod(void)
{
	void *library = dlopen(LIBDEBUGINFOD, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return;
	debuginfod.begin = dlsym(library, "debuginfod_begin");
	debuginfod.end = dlsym(library, "debuginfod_end");
	debuginfod.find[SERVED_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	debuginfod.find[SERVED_OBJECT] = dlsym(library, "debuginfod_find_executable");
	debuginfod.loaded = debuginfod.begin && debuginfod.end &&
			    debuginfod.find[SERVED_DEBUG_FILE] && debuginfod.find[SERVED_OBJECT];
}

void finder_destroy(struct finder *finder)
{
	if (finder->client)
		debuginfod.end(finder->client);
	table_clear(&finder->warnings, free);
}

void finder_warn(struct finder *finder, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	if (!finder->log)
		return;
	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return;
	if (!table_find(&finder->warnings, text, length)) {
		table_add(&finder->warnings, text, length, sizeof(struct bytes));
		log_warning(finder->log, "%s", text);
	}
	free(text);
}

static bool open_under(struct finder *finder, struct elf_file *file,
		       const struct criterion *criterion, int root, const char *path)
{
	int err = elf_file_open(file, root, path) ?: criterion->check(file, criterion->wanted);

	if (!err)
		return true;
	/* A folder that we may not search, such as the builder's home, is as good as missing. */
	if (err != -ENOENT && err != -ENOTDIR && err != -EACCES)
		finder_warn(finder, "%s is not used: %s", file->path ?: path, itrace_error());
	elf_file_close(file);
	return false;
}

bool finder_open(struct finder *finder, struct elf_file *file, const struct criterion *criterion,
		 const char *format, ...)
{
	va_list args;
	char *path;
	bool found;

	va_start(args, format);
	found = vasprintf(&path, format, args) >= 0;
	va_end(args);
	if (!found)
		return false;
	found = (finder->root != OWN_ROOT &&
		 open_under(finder, file, criterion, finder->root, path)) ||
		open_under(finder, file, criterion, OWN_ROOT, path);
	free(path);
	return found;
}

static bool has_client(struct finder *finder)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	if (!finder->asks_servers || !urls || !*urls)
		return false;
	pthread_once(&once, load_debuginfod);
	if (!debuginfod.loaded)
		finder_warn(finder, "DEBUGINFOD_URLS is of no use without " LIBDEBUGINFOD);
	else if (!finder->client)
		finder->client = debuginfod.begin();
	return finder->client;
}

bool finder_fetch(struct finder *finder, struct elf_file *file, const struct criterion *criterion,
		  enum served kind, struct bytes build_id)
{
	char *path = NULL;
	bool found = false;
	int fd;

	if (!build_id.size || build_id.size > ITRACE_BUILD_ID_MAX || !has_client(finder))
		return false;
	fd = debuginfod.find[kind](finder->client, build_id.data, build_id.size, &path);
	if (fd >= 0) {
		found = open_under(finder, file, criterion, OWN_ROOT, path);
		close(fd);
	} else if (fd != -ENOENT) {
		finder_warn(finder, "cannot get files from debuginfod: %s", strerror(-fd));
	}
	free(path);
	return found;
}

static int check_object(const struct elf_file *file, const void *identity)
{
	return elf_file_check(file, identity);
}

int finder_open_object(struct finder *finder, struct elf_file *file, const char *path,
		       const struct identity *identity)
{
	const struct criterion criterion = { check_object, identity };
	int err = -ENOENT;
	char *cause;

	if (finder->root != OWN_ROOT)
		err = elf_file_open_as(file, finder->root, path, identity);
	if (!err)
		return 0;
	/* What is wrong with the other root's file says more than that we have none. */
	cause = err == -ENOENT ? NULL : strdup(itrace_error());
	err = elf_file_open_as(file, OWN_ROOT, path, identity);
	if (err) {
		cause = cause ?: strdup(itrace_error());
		err = finder_fetch(finder, file, &criterion, SERVED_OBJECT, identity->build_id) ?
		      0 : fail(-err, "%s", cause ?: "");
	}
	free(cause);
	return err;
}
