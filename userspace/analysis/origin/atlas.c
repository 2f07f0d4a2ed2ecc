// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/atlas.h"
#include "support/list.h"

/* The default RLIMIT_STACK. The trace does not tell how far a stack has grown. */
#define STACK_REACH	(8 * MIB)
#define ACCESSIBLE	(ITRACE_REGION_READ | ITRACE_REGION_WRITE | ITRACE_REGION_EXECUTE)

bool atlas_take(struct atlas *atlas, struct itrace_history *history, uint32_t pid, uint64_t position)
{
	const struct itrace_mapping *mappings;
	size_t count;
	int result = itrace_mappings_at(history, pid, position, &mappings, &count);

	atlas->mappings.count = 0;
	if (result != -ESRCH)
		check(result);
	if (count)
		check(vector_append(&atlas->mappings, mappings, count, sizeof(*mappings)));
	return result > 0;
}

void atlas_clear(struct atlas *atlas)
{
	free(atlas->mappings.items);
	*atlas = (struct atlas){};
}

const struct itrace_mapping *atlas_from(const struct atlas *atlas, uint64_t address)
{
	const struct itrace_mapping *all = atlas->mappings.items;
	size_t below = count_up_to(&atlas->mappings, sizeof(*all), address);

	if (below && address - all[below - 1].start < all[below - 1].length)
		return &all[below - 1];
	return below < atlas->mappings.count ? &all[below] : NULL;
}

const struct itrace_mapping *atlas_at(const struct atlas *atlas, uint64_t address)
{
	const struct itrace_mapping *mapping = atlas_from(atlas, address);

	return mapping && mapping->start <= address ? mapping : NULL;
}

bool atlas_is_pointer(const struct atlas *atlas, uint64_t address)
{
	const struct itrace_mapping *mapping = atlas_from(atlas, address);

	if (!mapping || !(mapping->flags & ACCESSIBLE))
		return false;
	return mapping->start <= address ||
	       (mapping->flags & ITRACE_REGION_GROWS && mapping->start - address < STACK_REACH);
}

static uint64_t magnitude(uint64_t number)
{
	return (int64_t)number < 0 ? -number : number;
}

int atlas_carrier(const struct atlas *atlas, enum role *role, uint64_t sum, const uint64_t terms[2])
{
	bool valid[2] = { atlas_is_pointer(atlas, terms[0]), atlas_is_pointer(atlas, terms[1]) };
	int larger = magnitude(terms[1]) > magnitude(terms[0]);

	if (*role == ROLE_BAD_OFFSET)
		return larger;
	if (atlas_is_pointer(atlas, sum)) {
		if (valid[0] == valid[1])
			return valid[0] ? larger : -1;
		return valid[1];
	}
	if (*role == ROLE_VALUE)
		return -1;
	if (valid[0] != valid[1] && terms[0] && terms[1]) {
		*role = ROLE_BAD_OFFSET;
		return valid[0];
	}
	if (sum < NULL_AREA)
		return terms[0] && !terms[1];
	return larger;
}
