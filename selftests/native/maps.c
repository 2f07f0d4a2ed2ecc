// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "maps.h"
#include "tracee.h"

static struct map *known;

static void *zeros(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(2, "calloc");
	return memory;
}

static struct map *add(u64 start, u64 end, u64 offset, const char *rights, const char *path)
{
	struct map *map = zeros(sizeof(*map) + strlen(path) + 1);
	static unsigned int last_id;
	struct stat status;

	*map = (struct map){ .start = start, .end = end, .id = ++last_id, .next = known };
	if (*path == '/' || !strcmp(path, "[vdso]"))
		strcpy(map->path, path);
	if (*path == '/') {
		map->offset = offset;
		if (!stat(path, &status)) {
			map->file_size = status.st_size;
			map->mtime = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
			map->steady = !strcmp(rights, "r-xp");
		}
	}
	if (map->steady) {
		map->bytes = zeros(end - start);
		map->pages_read = zeros((end - start) / PAGE_SIZE);
	}
	known = map;
	return map;
}

static struct map *learn(u64 addr)
{
	struct map *map = NULL;
	char name[32], *line = NULL;
	size_t room;
	FILE *file;

	snprintf(name, sizeof(name), "/proc/%d/maps", tracee.pid);
	file = fopen(name, "re");
	if (!file)
		err(2, "%s", name);
	while (!map && getline(&line, &room, file) > 0) {
		u64 start, end, offset;
		char rights[5];
		int path_at;

		line[strcspn(line, "\n")] = 0;
		if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %n", &start, &end, rights, &offset,
			   &path_at) == 4 && addr >= start && addr < end && rights[2] == 'x')
			map = add(start, end, offset, rights, line + path_at);
	}
	free(line);
	fclose(file);
	return map;
}

struct map *map_at(u64 addr)
{
	for (struct map *map = known; map; map = map->next)
		if (addr >= map->start && addr < map->end)
			return map;
	return learn(addr);
}

bool maps_forget(u64 *start, u64 *end)
{
	u64 low = *start, high = *end;
	bool any = false;

	for (struct map **at = &known, *map; (map = *at);) {
		if (map->start >= high || map->end <= low) {
			at = &map->next;
			continue;
		}
		*start = MIN(*start, map->start);
		*end = MAX(*end, map->end);
		*at = map->next;
		free(map->bytes);
		free(map->pages_read);
		any = true;
	}
	return any;
}

size_t map_read(struct map *map, u64 addr, void *to, size_t size)
{
	u64 at = addr - map->start;

	size = MIN(size, map->end - addr);
	if (!map->steady)
		return tracee_peek(addr, to, size);
	for (u64 page = at / PAGE_SIZE; page * PAGE_SIZE < at + size; page++) {
		u64 offset = page * PAGE_SIZE;

		if (!map->pages_read[page] &&
		    !tracee_peek(map->start + offset, map->bytes + offset, PAGE_SIZE))
			return tracee_peek(addr, to, size);
		map->pages_read[page] = true;
	}
	memcpy(to, map->bytes + at, size);
	return size;
}
