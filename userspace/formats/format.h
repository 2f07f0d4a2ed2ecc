/* SPDX-License-Identifier: GPL-2.0 */
/* What "itrace convert" needs of an output format. */
#ifndef FORMATS_FORMAT_H
#define FORMATS_FORMAT_H

#include <stdio.h>

#include <itrace/itrace.h>

struct conversion {
	struct itrace_reader *reader;
	FILE *out;		/* the caller notices its errors */
	const char *object;	/* from --object, or NULL; the caller has already filtered by it */
	void *state;		/* the format's own */
};

/* The functions return NULL, or a message that ends the conversion. Only @event is required. */
struct format {
	const char *name;
	const char *summary;
	uint64_t read_flags;	/* ITRACE_READ_* */
	const char *(*begin)(struct conversion *conversion);
	const char *(*event)(struct conversion *conversion, const struct itrace_event *event);
	const char *(*end)(struct conversion *conversion);
};

extern const struct format format_text, format_jsonl;

#endif
