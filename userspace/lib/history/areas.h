/* SPDX-License-Identifier: LGPL-2.1 */
/* An address space's mappings, in a vector of struct area that is in order. */
#ifndef LIB_HISTORY_AREAS_H
#define LIB_HISTORY_AREAS_H

#include "lib/history/touch.h"

#define AREA_PROTECTION	(ITRACE_REGION_READ | ITRACE_REGION_WRITE | ITRACE_REGION_EXECUTE)

/* An area's notes */
#define AREA_GUESSED	(1 << 0)	/* only a MAP record tells of it */
#define AREA_OLD	(1 << 1)	/* it was there before the trace said so */
#define AREA_UNFORKED	(1 << 2)	/* MADV_DONTFORK */
#define AREA_WIPED	(1 << 3)	/* MADV_WIPEONFORK */
#define AREA_NAMELESS	(1 << 4)	/* it is of a file that the trace has not named */

struct area {
	struct itrace_mapping public;	/* it is pristine only if it was never writable */
	uint32_t notes;
	uint64_t sealed;	/* it cannot have been written after this position, or NOWHERE */
};

static inline uint64_t area_end(const struct area *area)
{
	return area->public.start + area->public.length;
}

/* The first that ends above @address, or NULL */
struct area *area_from(const struct vector *areas, uint64_t address);
/* NULL if none */
struct area *area_at(const struct vector *areas, uint64_t address);

#define for_each_area(each, areas, from, to)						\
	for (struct area *each = area_from(areas, from);				\
	     each && each < (struct area *)(areas)->items + (areas)->count &&		\
	     each->public.start < (to); each++)

/* The part of @area from @start to @end */
struct area area_part(const struct area *area, uint64_t start, uint64_t end);
/* Makes @start and @end boundaries, so that the areas between can be changed. */
int areas_split(struct vector *areas, uint64_t start, uint64_t end);
/* After that: joins those that are alike. */
void areas_join(struct vector *areas, uint64_t start, uint64_t end);
int areas_remove(struct vector *areas, uint64_t start, uint64_t end);
/* In place of what it overlaps */
int areas_place(struct vector *areas, const struct area *area);
/* Whether all of @mapping is there, with the same bytes of the same file */
bool areas_hold(const struct vector *areas, const struct itrace_mapping *mapping);

/* Gives @area the ITRACE_REGION_* @protection at @position. */
void area_protect(struct area *area, uint32_t protection, uint64_t position);

#endif
