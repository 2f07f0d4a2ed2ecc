/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a typed name stands for a function or variable of a trace. */
#ifndef ANALYSIS_QUERY_TYPED_NAME_H
#define ANALYSIS_QUERY_TYPED_NAME_H

#include "lib/symbols/name.h"
#include "support/need.h"

/* It serves one reader. */
struct typed_name {
	struct wanted_name wanted;
	struct itrace_array objects;	/* what the files of each have told */
};

void typed_init(struct typed_name *typed, const char *text);
void typed_destroy(struct typed_name *typed);

bool typed_fits_function(struct typed_name *typed, struct itrace_reader *reader,
			 const struct itrace_function *function);
/* @object is NULL for the kernel. */
bool typed_fits_symbol(struct typed_name *typed, struct itrace_reader *reader,
		       const struct itrace_object *object, const struct itrace_symbol *symbol);

#endif
