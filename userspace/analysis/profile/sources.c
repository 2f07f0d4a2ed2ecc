// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/profile/sources.h"

#define SOURCE_MAX	(64 * MIB)
#define LINE_SHOWN	500
#define TAB		8
#define BOM		"\xef\xbb\xbf"

/* GCC and Clang end a line at a lone CR too. The assembler, Go and Rust do not. */
static bool cr_ends_lines(const char *file)
{
	const char *suffix = strrchr(file, '.') ?: "";

	return strcmp(suffix, ".s") != 0 && strcmp(suffix, ".go") != 0 && strcmp(suffix, ".rs") != 0;
}

static void split_lines(struct source *source, size_t size)
{
	char *line = source->text, *end = line + size;
	bool at_cr = cr_ends_lines(source->file);

	if (size > strlen(BOM) && !memcmp(line, BOM, strlen(BOM)))
		line += strlen(BOM);
	while (line < end) {
		char *at = line;

		while (at < end && *at != '\n' && !(*at == '\r' && (at_cr || at[1] == '\n')))
			at++;
		*append(&source->lines, char *) = line;
		line = at + 1 + (*at == '\r' && at[1] == '\n');
		*at = '\0';
	}
}

/* Returns NULL or the problem. The path is the traced program's word, so it may be a FIFO's. */
static const char *read_source(struct source *source, const char *path)
{
	struct stat status;
	int fd, err;

	if (stat(path, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return "it is empty or not a regular file";
	if ((uint64_t)status.st_size > SOURCE_MAX)
		return "it is over 64 MiB long";
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return strerror(errno);
	free(source->text);
	source->text = new_items(char, status.st_size + 1);
	err = read_at(fd, source->text, status.st_size, 0);
	close(fd);
	if (err)
		return strerror(-err);

	source->changed = status.st_mtime;
	split_lines(source, status.st_size);
	return NULL;
}

/* Tries the path under @folder, and then without each of its leading parts. */
static bool read_under(struct source *source, const char *folder)
{
	bool found = false;

	for (const char *rest = source->file; rest && !found; rest = strchr(rest + !!*rest, '/')) {
		char *path = text_of("%s/%s", folder, rest);

		found = !read_source(source, path);
		free(path);
	}
	return found;
}

const struct source *source_of(struct sources *sources, const char *file)
{
	struct source *source = entry_for(&sources->all, &file, struct source);
	const char **folders = sources->folders.items;

	if (source->problem || source->lines.count)
		return source;
	for (size_t i = 0; i < sources->folders.count; i++) {
		if (read_under(source, folders[i]))
			return source;
	}
	source->problem = read_source(source, file);
	return source;
}

char *source_line(const struct source *source, uint64_t number)
{
	char shown[LINE_SHOWN + TAB];
	const char *text;
	size_t size = 0;

	if (number - 1 >= source->lines.count)
		return NULL;
	text = ((char **)source->lines.items)[number - 1];
	for (; *text && size < LINE_SHOWN; text++) {
		do
			shown[size++] = *text == '\t' ? ' ' : *text;
		while (*text == '\t' && size % TAB);
	}
	return text_of("%.*s%s", (int)size, shown, size < LINE_SHOWN ? "" : "...");
}

void sources_clear(struct sources *sources)
{
	for (size_t i = 0; i < sources->all.count; i++) {
		struct source *source = sources->all.entries[i];

		free(source->text);
		free(source->lines.items);
	}
	itrace_table_clear(&sources->all);
	free(sources->folders.items);
}
