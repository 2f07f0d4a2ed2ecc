/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of an address space. A process may have tens of thousands. */
#ifndef ANALYSIS_QUERY_REGIONS_H
#define ANALYSIS_QUERY_REGIONS_H

#include "support/need.h"

/* What is LISTED was mapped outside the trace, which has a list of the mappings. */
enum area { AREA_UNKNOWN, AREA_OBJECT, AREA_HEAP, AREA_MMAP, AREA_STACK, AREA_KERNEL, AREA_LISTED };

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t origin;	/* what offsets count from */
	const struct itrace_object *object;
	uint32_t number;
	enum area area;
};

/* They do not overlap. All zeroes is none. */
struct regions {
	void *tree;
};

const struct region *region_at(const struct regions *regions, uint64_t address);
/* Puts @region in place of what it overlaps, or nothing if its area is unknown. */
void regions_place(struct regions *regions, struct region region);
void regions_copy(struct regions *to, const struct regions *from);
void regions_clear(struct regions *regions);

#endif
