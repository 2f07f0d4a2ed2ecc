/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a slip in -o from costing the user what was to be traced. */
#ifndef CLI_RECORD_PROGRAM_GUARD_H
#define CLI_RECORD_PROGRAM_GUARD_H

#include "cli/common/output.h"
#include "cli/record/plan.h"

/* Refuses to replace a program, or a file that the plan names. */
struct output_guard program_guard(const struct plan *plan);

#endif
