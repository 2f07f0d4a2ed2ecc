/* SPDX-License-Identifier: GPL-2.0 */
/* Whether code and data in two runs are the same, once ASLR is taken out. */
#ifndef ANALYSIS_COMPARE_MATCH_H
#define ANALYSIS_COMPARE_MATCH_H

#include "analysis/query/sites.h"
#include "analysis/query/spaces.h"

#define SHIFTS_MAX	8

struct touch {
	uint64_t address;
	uint64_t size;
	uint64_t stack;		/* where its process first kept a return address */
	struct spot spot;
	bool store;
	bool return_address;	/* it is one that a call stores or a return loads */
};

/* What a pair of threads has shown of how their memory corresponds. All zeroes knows nothing. */
struct layout {
	/* From A's stack to B's, and then one more for each call in progress that realigned it */
	uint64_t shifts[SHIFTS_MAX];
	unsigned int shift_count;
	bool realigning;	/* a new shift may show */
	struct itrace_table pages[2];
	uint64_t last_pages[2];
};

bool sites_match(const struct site *a, const struct site *b);
/* Whether it rounds the stack pointer down, after which set the layout's @realigning */
bool site_realigns(const struct site *site);
bool touches_match(struct layout *layout, struct itrace_reader *const readers[2],
		   const struct touch *a, const struct touch *b);
/* For when memory may have been mapped anew */
void layout_forget_pages(struct layout *layout);
void layout_forget_stack(struct layout *layout);
/* After code that was not compared: where it last kept a return address in each run */
void layout_resume(struct layout *layout, uint64_t a, uint64_t b);

#endif
