// SPDX-License-Identifier: GPL-2.0
#include "builtin.h"

const struct itrace_format *const builtin_formats[] = {
	&format_text,
	&format_jsonl,
	&format_callgrind,
	&format_folded,
	&format_chrome,
	NULL
};
