// SPDX-License-Identifier: LGPL-2.1
/* A line of the file is "START SIZE name", with both numbers in hexadecimal. */
#include <unistd.h>

#include "lib/symbols/elf_file.h"
#include "lib/symbols/jit.h"
#include "lib/symbols/symtab.h"

#define JIT_FILE_MAX	(256 * MIB)

struct jit_entry {
	uint64_t address;
	uint64_t end;
	const char *name;	/* in the file's text, so a later line's is higher */
};

bool identity_may_be_jit(const struct identity *identity)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (identity->path.size >= strlen(prefixes[i]) &&
		    !memcmp(identity->path.data, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return !identity->path.size;
}

char *jit_path(char path[JIT_PATH_MAX], uint32_t pid)
{
	snprintf(path, JIT_PATH_MAX, "/tmp/perf-%u.map", pid);
	return path;
}

static bool parse_line(char *line, struct jit_entry *entry)
{
	char *size, *name;

	entry->address = strtoull(line, &size, 16);
	entry->end = entry->address + strtoull(size, &name, 16);
	entry->name = name + strspn(name, " \t");
	return size != line && entry->name != name && *entry->name && entry->end > entry->address;
}

static int parse_text(char *text, struct vector *entries)
{
	char *rest;
	int err = 0;

	for (char *line = strtok_r(text, "\r\n", &rest); line && !err;
	     line = strtok_r(NULL, "\r\n", &rest)) {
		struct jit_entry entry;

		if (parse_line(line, &entry))
			err = vector_append(entries, &entry, 1, sizeof(entry));
	}
	return err;
}

static int compare_entries(const void *left, const void *right)
{
	const struct jit_entry *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_numbers(a->name, b->name);
}

/* Memory is used again, and the file has no times: of two that overlap, the later line wins. */
static void drop_overlaps(struct vector *entries)
{
	struct jit_entry *all = entries->items;
	size_t kept = 0;

	vector_sort(entries, sizeof(*all), compare_entries);
	for (size_t i = 0; i < entries->count; i++) {
		if (!kept || all[kept - 1].end <= all[i].address)
			all[kept++] = all[i];
		else if (all[i].name > all[kept - 1].name)
			all[kept - 1] = all[i];
	}
	entries->count = kept;
}

static int encode(struct vector *out, char *text)
{
	struct vector entries = {};
	int err = parse_text(text, &entries);
	uint64_t end = 0;

	drop_overlaps(&entries);
	/* No segments */
	err = err ?: put_number(out, 0) ?: put_number(out, entries.count);
	for (size_t i = 0; i < entries.count && !err; i++) {
		const struct jit_entry *entry = (struct jit_entry *)entries.items + i;

		err = symtab_put_symbol(out, &end, entry->address, entry->end - entry->address,
					entry->name, strlen(entry->name), "");
	}
	free(entries.items);
	return err;
}

static int encode_file(struct vector *out, int fd, size_t size)
{
	char *text = calloc(1, size + 1);
	int err;

	if (!text)
		return out_of_memory();
	err = read_at(fd, text, size, 0);
	err = err ? fail(-err, "%m") : encode(out, text);
	free(text);
	return err;
}

int jit_symbols(struct vector *out, int root, uint32_t pid, uid_t user)
{
	char path[JIT_PATH_MAX];
	struct stat status;
	int fd = open_regular(root, jit_path(path, pid), &status);
	int err;

	if (fd < 0)
		return fd == -ENOENT || fd == -ESTALE ? 0 : fd;
	/* Anyone can make a file in /tmp. */
	if (user != ANY_USER && status.st_uid && status.st_uid != user)
		err = fail(EPERM, "it is another user's");
	else if ((uint64_t)status.st_size > JIT_FILE_MAX)
		err = fail(EFBIG, "it is over %zu MB", JIT_FILE_MAX / MIB);
	else
		err = encode_file(out, fd, status.st_size);
	close(fd);
	return err;
}
