// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "analysis/model/cache.h"

#define MACHINE_CACHES	"/sys/devices/system/cpu/cpu0/cache"
#define LINES_MAX	(1 << 26)
#define WAYS_MAX	1024
#define LINE_MIN	8
#define LINE_LONGEST	4096

const char *geometry_problem(const struct geometry *geometry)
{
	if (geometry->line < LINE_MIN || geometry->line > LINE_LONGEST || !powerof2(geometry->line))
		return "LINE must be a power of two from 8 to 4096";
	if (!geometry->ways || geometry->ways > WAYS_MAX)
		return "WAYS must be from 1 to 1024";
	if (!geometry->size || geometry->size % ((uint64_t)geometry->ways * geometry->line))
		return "SIZE must be a multiple of WAYS times LINE";
	if (geometry->size / geometry->line > LINES_MAX)
		return "SIZE may be up to 64M lines";
	return NULL;
}

/* The file's first line in @text, which is "" if there is none; returns its number. */
static uint64_t read_attribute(int index, const char *name, char *text, int size)
{
	char path[sizeof(MACHINE_CACHES) + 64];
	FILE *file;

	snprintf(path, sizeof(path), MACHINE_CACHES "/index%d/%s", index, name);
	file = fopen(path, "re");
	if (!file || !fgets(text, size, file))
		*text = '\0';
	if (file)
		fclose(file);
	return strtoull(text, NULL, 10);
}

bool geometry_of_machine(struct geometry *geometry, enum cache_level level)
{
	uint64_t deepest = 1, depth;
	bool found = false;
	char text[32];

	for (int i = 0; (depth = read_attribute(i, "level", text, sizeof(text))); i++) {
		read_attribute(i, "type", text, sizeof(text));
		if (!strcmp(text, level == CACHE_I1 ? "Data\n" : "Instruction\n") ||
		    (level == CACHE_LL ? depth <= deepest : depth != 1))
			continue;
		deepest = depth;
		geometry->size = 1024 * read_attribute(i, "size", text, sizeof(text));
		geometry->ways = read_attribute(i, "ways_of_associativity", text, sizeof(text));
		geometry->line = read_attribute(i, "coherency_line_size", text, sizeof(text));
		found = !geometry_problem(geometry);
	}
	return found;
}

void cache_init(struct cache *cache, const struct geometry *geometry)
{
	uint64_t lines = geometry->size / geometry->line;

	*cache = (struct cache){
		.geometry = *geometry,
		.line_bits = __builtin_ctz(geometry->line),
		.sets = lines / geometry->ways,
		.tags = new_items(uint64_t, lines),
	};
}

void cache_destroy(struct cache *cache)
{
	free(cache->tags);
}

static inline bool touch_line(struct cache *cache, uint64_t salt, uint64_t line)
{
	uint64_t tag = line + salt, moved = tag, *set;
	unsigned int ways = cache->geometry.ways;

	if (tag == cache->last_tag)
		return false;
	cache->last_tag = tag;
	set = cache->tags +
	      ways * (powerof2(cache->sets) ? line & (cache->sets - 1) : line % cache->sets);
	for (unsigned int i = 0; i < ways; i++) {
		uint64_t old = set[i];

		set[i] = moved;
		if (old == tag)
			return false;
		moved = old;
	}
	return true;
}

/* Touches lines @from to @to of @first, both included. */
static inline void touch_lines(struct cache *first, struct cache *last, uint64_t salt,
			       uint64_t from, uint64_t to, struct misses *misses)
{
	for (uint64_t line = from; line <= to; line++) {
		uint64_t start = line << first->line_bits, end = start + first->geometry.line - 1;

		if (!touch_line(first, salt, line))
			continue;
		misses->first++;
		for (uint64_t far = start >> last->line_bits; far <= end >> last->line_bits; far++)
			misses->last += touch_line(last, salt, far);
	}
}

/*
 * Once a range has filled both caches every further line misses, and only its
 * end stays. So the middle of a long one is counted without being walked.
 */
static void touch_range(struct cache *first, struct cache *last, uint64_t salt, uint64_t from,
			uint64_t to, struct misses *misses)
{
	/* A multiple of this many lines is whole lines in both caches. */
	uint64_t unit = LINE_LONGEST >> first->line_bits;
	uint64_t filling = ((first->geometry.size + last->geometry.size) >> first->line_bits) +
			   2 * unit;

	if (to - from > 2 * filling) {
		uint64_t head_end = (from + filling) / unit * unit;
		uint64_t tail = (to - filling) / unit * unit;

		touch_lines(first, last, salt, from, head_end - 1, misses);
		misses->first += tail - head_end;
		misses->last += (tail - head_end) << first->line_bits >> last->line_bits;
		from = tail;
	}
	touch_lines(first, last, salt, from, to, misses);
}

struct misses cache_look_up(struct cache *first, struct cache *last, uint64_t salt,
			    uint64_t address, uint64_t size)
{
	uint64_t from = address >> first->line_bits;
	uint64_t to = (address + MIN(size - 1, ~address)) >> first->line_bits;
	struct misses misses = {};

	if (!size)
		return misses;
	if (size > first->geometry.line) {
		touch_range(first, last, salt, from, to, &misses);
		return misses;
	}
	touch_lines(first, last, salt, from, to, &misses);
	return (struct misses){ !!misses.first, !!misses.last };
}
