/* SPDX-License-Identifier: GPL-2.0 */
/* The text of source files. */
#ifndef ANALYSIS_PROFILE_SOURCES_H
#define ANALYSIS_PROFILE_SOURCES_H

#include "support/need.h"

struct source {
	const char *file;	/* as the debugging information has it */
	const char *problem;	/* why it has no lines, or NULL */
	time_t changed;
	char *text;
	struct vector lines;	/* of char * */
};

/* All zeroes is an empty one. */
struct sources {
	struct vector folders;	/* of const char *: where to look first */
	struct itrace_table all;
};

/* @file is that of an itrace_line. Reads it once. */
const struct source *source_of(struct sources *sources, const char *file);
/* A text to free with tabs expanded, or NULL if there is no such line */
char *source_line(const struct source *source, uint64_t number);
void sources_clear(struct sources *sources);

#endif
