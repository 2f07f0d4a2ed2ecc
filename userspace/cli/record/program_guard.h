/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a slip in -o from costing the user what was to be traced. */
#ifndef CLI_RECORD_PROGRAM_GUARD_H
#define CLI_RECORD_PROGRAM_GUARD_H

#include "cli/common/destination.h"
#include "cli/record/plan.h"

/* Dies if the file @name in the destination's folder is a program, or one that the plan names. */
void refuse_to_replace_program(const struct destination *destination, const char *name,
			       const struct plan *plan);

#endif
