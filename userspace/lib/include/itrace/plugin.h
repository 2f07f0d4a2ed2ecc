/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Output formats for "itrace convert": the built-in ones and plug-ins alike.
 * A plug-in is a shared object that defines itrace_plugin. See itrace-plugin(3).
 */
#ifndef ITRACE_PLUGIN_H
#define ITRACE_PLUGIN_H

#include <stdio.h>

#include <itrace/itrace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* itrace runs formats of its own version and of every earlier one. */
#define ITRACE_PLUGIN_VERSION	1

/* A conversion that lacks one of these fails with a message that says what to do. */
#define ITRACE_NEEDS_ACCESSES	(1 << 0)	/* a step trace */
#define ITRACE_NEEDS_VALUES	(1 << 1)	/* one with the data loaded and stored */
/* --object. Without it, the first program that runs is selected. */
#define ITRACE_NEEDS_OBJECT	(1 << 2)
/* With that: other objects' instructions are given too. */
#define ITRACE_NEEDS_ALL_CODE	(1 << 3)

/* Set with -O NAME=VALUE, or with -O NAME if it is a switch. */
struct itrace_format_option {
	const char *name;
	const char *argument;	/* such as "N", for the help; NULL for a switch */
	const char *fallback;	/* the default, or NULL */
	const char *help;
};

struct itrace_conversion {
	size_t size;
	struct itrace_reader *reader;	/* for asking about events; do not read from it */
	FILE *out;		/* may be a pipe; the caller notices its errors */
	void *state;		/* the format's own: state_size bytes, at first 0 */
	/* The selected object, once it has run; NULL if none was selected */
	const struct itrace_object *object;
};

/*
 * Only @event is required. The functions return 0, or a negative errno that ends
 * the conversion: that of itrace_fail() or of a library call, or a bare -ENOMEM.
 */
struct itrace_format {
	uint32_t version;	/* ITRACE_PLUGIN_VERSION */
	uint32_t needs;		/* ITRACE_NEEDS_* */
	const char *name;
	const char *summary;
	const struct itrace_format_option *options;	/* ends with an empty one; or NULL */
	uint64_t read_flags;	/* ITRACE_READ_*; @begin may call itrace_set_flags() */
	size_t state_size;
	int (*begin)(struct itrace_conversion *conversion);
	int (*event)(struct itrace_conversion *conversion, const struct itrace_event *event);
	int (*end)(struct itrace_conversion *conversion);
	/* Frees what the state points to. Called last, after a failure too. */
	void (*release)(struct itrace_conversion *conversion);
};

extern const struct itrace_format itrace_plugin __attribute__((visibility("default")));

/* An option's value, else its default, else NULL. A switch that is on gives "". */
const char *itrace_option(const struct itrace_conversion *conversion, const char *name);
/* Fails unless the option is a count from @lowest to @highest. Unset, it leaves @count alone. */
int itrace_option_count(const struct itrace_conversion *conversion, const char *name,
			uint64_t lowest, uint64_t highest, uint64_t *count);

/* Sets itrace_error(), in which %m describes @error, and returns -@error. */
int itrace_fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Passes a warning to the reader's own function for them. */
void itrace_warn(struct itrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Loads a plug-in, for good. */
int itrace_format_load(const struct itrace_format **format, const char *path);
/*
 * Converts all that is selected of a trace that has not been read yet, and flushes
 * @out. @options are "NAME=VALUE" or "NAME". If it is a write that fails,
 * ferror(@out) is set and the result is that write's errno.
 */
int itrace_convert(struct itrace_reader *reader, const struct itrace_format *format,
		   const char *const *options, size_t option_count, FILE *out);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_PLUGIN_H */
