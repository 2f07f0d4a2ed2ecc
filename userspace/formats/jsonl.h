/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FORMATS_JSONL_H
#define FORMATS_JSONL_H

#include "formats/json.h"

/* The format's options */
struct jsonl_style {
	bool demangle;
	bool lines;
	bool stack;
};

/* The object for @event, which is not a BLOCK, ENTER or LEAVE, without its closing brace */
void jsonl_open_event(struct json *json, struct itrace_reader *reader,
		      const struct itrace_event *event, const struct jsonl_style *style);

#endif
