/* SPDX-License-Identifier: GPL-2.0 */
/* The two forms in which "itrace crash" gives a diagnosis. */
#ifndef CLI_CRASH_REPORT_H
#define CLI_CRASH_REPORT_H

#include "analysis/crash/diagnosis.h"
#include "cli/common/origin.h"

/* @crashes are all of the trace's, with the diagnosed one. */
void print_crash(const struct diagnosis *diagnosis, const struct vector *crashes);
void print_crash_json(const struct diagnosis *diagnosis, const struct vector *crashes);

/* summary.c: what went wrong, as in "wrote through a null pointer" */
void print_mishap(FILE *out, const struct diagnosis *diagnosis);
const char *mishap_name(enum mishap mishap);
/* The scene of a cause that has one, or NULL */
const struct scene *scene_of_cause(const struct cause *cause);

/* stack.c: with arguments, and with what repeats folded */
void print_stack(FILE *out, struct stage *stage, const struct scene *scene, size_t rows,
		 const struct cause *recursion);
/* The text of @frame's line, if its file can be read */
void print_source(FILE *out, struct itrace_reader *reader, const struct scene_frame *frame);

#endif
