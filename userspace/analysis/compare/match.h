/* SPDX-License-Identifier: GPL-2.0 */
/* Whether code and data in two runs are the same, once ASLR is taken out. */
#ifndef ANALYSIS_COMPARE_MATCH_H
#define ANALYSIS_COMPARE_MATCH_H

#include "analysis/compare/layout.h"

bool same_build(const struct itrace_object *a, const struct itrace_object *b);
/* The same build, or else files of the same name */
bool objects_match(const struct itrace_object *a, const struct itrace_object *b);
/* Whether it is in a file that could not be read, so that its linked address is unknown */
bool site_is_unlinked(struct itrace_reader *reader, const struct site *site);
bool sites_match(struct itrace_reader *const readers[2], const struct site *a,
		 const struct site *b);
/* Where the traces cannot tell, it is true and leaves a doubt in @layout. */
bool touches_match(struct layout *layout, struct itrace_reader *const readers[2],
		   const struct touch *a, const struct touch *b);

#endif
