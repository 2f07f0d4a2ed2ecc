/* SPDX-License-Identifier: GPL-2.0 */
/* What a call looks like. */
#ifndef CLI_CALLS_LINE_H
#define CLI_CALLS_LINE_H

#include "cli/calls/listing.h"

void line_print_heading(FILE *out, const struct listing *listing);
/* An overdue call has one line before it is over, and one after. */
void line_print_text(FILE *out, const struct listing *listing, const struct call *call);
void line_print_json(FILE *out, const struct listing *listing, const struct call *call);

#endif
