// SPDX-License-Identifier: LGPL-2.1
/* Runs a format over a trace. */
#include <dlfcn.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/read/reader.h"

#define KNOWN_NEEDS	(ITRACE_NEEDS_ACCESSES | ITRACE_NEEDS_VALUES | ITRACE_NEEDS_OBJECT | \
			 ITRACE_NEEDS_ALL_CODE)
#define BUFFER_SIZE	(256 * 1024)

struct conversion {
	struct itrace_conversion public;
	const struct itrace_format *format;
	const char *const *options;
	size_t option_count;
	FILE *out;		/* the caller's */
	int write_error;	/* the first errno, which a format's later calls would overwrite */
	bool discarding;
	bool to_file;
	char buffer[BUFFER_SIZE];
};

static int check_format(const struct itrace_format *format, const char *name)
{
	if (format->version > ITRACE_PLUGIN_VERSION)
		return fail(EPROTONOSUPPORT, "%s is for version %u of the plug-in interface, and this itrace has version %u; use a newer itrace",
			    name, format->version, ITRACE_PLUGIN_VERSION);
	if (!format->version || !format->name || !format->event)
		return fail(EINVAL, "%s lacks a version, a name or an event function", name);
	if (format->needs & ~KNOWN_NEEDS)
		return fail(EOPNOTSUPP, "%s needs a newer itrace", name);
	return 0;
}

int itrace_format_load(const struct itrace_format **format, const char *path)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	int err;

	if (!handle)
		return fail(ENOEXEC, "cannot load the plug-in: %s", dlerror());
	*format = dlsym(handle, "itrace_plugin");
	err = *format ? check_format(*format, path) :
			fail(ENOEXEC, "%s is not a plug-in: it does not define itrace_plugin", path);
	if (err) {
		*format = NULL;
		dlclose(handle);
	}
	return err;
}

void itrace_warn(struct itrace_reader *reader, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_message(&reader->decoder.log, format, args);
	va_end(args);
}

/* The declared option that @text, which is NAME or NAME=VALUE, sets */
static const struct itrace_format_option *find_option(const struct itrace_format *format,
						      const char *text)
{
	size_t length = strcspn(text, "=");

	for (const struct itrace_format_option *option = format->options; option && option->name;
	     option++) {
		if (!strncasecmp(option->name, text, length) && !option->name[length])
			return option;
	}
	return NULL;
}

static int check_option(const struct itrace_format *format, const char *text)
{
	const struct itrace_format_option *option = find_option(format, text);
	const char *value = strchr(text, '=');

	if (!option)
		return fail(EINVAL, "%s has no option '%.*s'; 'itrace convert -f FORMAT --list' shows a format's options",
			    format->name, (int)strcspn(text, "="), text);
	if (option->argument && !value)
		return fail(EINVAL, "the option %s needs a value: %s=%s", option->name,
			    option->name, option->argument);
	if (!option->argument && value)
		return fail(EINVAL, "the option %s takes no value", option->name);
	return 0;
}

const char *itrace_option(const struct itrace_conversion *public, const char *name)
{
	const struct conversion *conversion = (const struct conversion *)public;
	const struct itrace_format_option *option = find_option(conversion->format, name);

	if (!option)
		return NULL;
	for (size_t i = conversion->option_count; i--;) {
		const char *text = conversion->options[i];

		if (find_option(conversion->format, text) == option)
			return option->argument ? strchr(text, '=') + 1 : "";
	}
	return option->fallback;
}

int itrace_option_count(const struct itrace_conversion *conversion, const char *name,
			uint64_t lowest, uint64_t highest, uint64_t *count)
{
	const char *text = itrace_option(conversion, name);
	uint64_t number;

	if (!text)
		return 0;
	if (itrace_parse_count(text, &number) || number < lowest || number > highest)
		return fail(EINVAL, "the option %s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    name, lowest, highest, text);
	*count = number;
	return 0;
}

/* Output that may reach a terminal would be mixed up with it. */
static void end_progress(struct decoder *decoder)
{
	merge_end_progress(&decoder->merge);
	decoder->input.progress = NULL;
}

static bool is_file(FILE *out)
{
	struct stat status;

	return !fstat(fileno(out), &status) && !S_ISFIFO(status.st_mode) &&
	       !S_ISSOCK(status.st_mode) && !isatty(fileno(out));
}

static ssize_t write_out(void *cookie, const char *data, size_t size)
{
	struct conversion *conversion = cookie;

	if (conversion->write_error || conversion->discarding)
		return 0;
	if (!conversion->to_file)
		end_progress(&conversion->public.reader->decoder);
	if (fwrite(data, 1, size, conversion->out) == size && !fflush(conversion->out))
		return size;
	conversion->write_error = errno ?: EIO;
	return 0;
}

static int seek_out(void *cookie, off64_t *offset, int whence)
{
	struct conversion *conversion = cookie;

	if (fseeko(conversion->out, *offset, whence))
		return -1;
	*offset = ftello(conversion->out);
	return 0;
}

static bool has_insns(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_INSN || event->type == ITRACE_EVENT_BRANCH ||
	       event->type == ITRACE_EVENT_BLOCK;
}

static int check_needs(const struct itrace_format *format, uint32_t chunk_flags)
{
	if (!(chunk_flags & ITRACE_CHUNK_ACCESSES))
		return fail(ENODATA, "it needs loads and stores, which a branch trace lacks; record with --mode step");
	if (format->needs & ITRACE_NEEDS_VALUES && !(chunk_flags & ITRACE_CHUNK_VALUES))
		return fail(ENODATA, "it needs the values loaded and stored; record without --no-values");
	return 0;
}

static int convert_events(struct conversion *conversion)
{
	const struct itrace_format *format = conversion->format;
	bool has_needs = format->needs & (ITRACE_NEEDS_ACCESSES | ITRACE_NEEDS_VALUES);
	struct itrace_conversion *public = &conversion->public;
	struct itrace_reader *reader = public->reader;
	const struct itrace_event *event;
	int result = 0;

	while (!conversion->write_error && (result = itrace_next(reader, &event)) > 0) {
		public->object = reader->selector.object;
		if (has_needs && has_insns(event) && check_needs(format, event->chunk_flags)) {
			/* A header alone would pass for an empty result. */
			conversion->discarding = true;
			return -ENODATA;
		}
		result = format->event(public, event);
		if (result < 0)
			return result;
	}
	return MIN(result, 0);
}

static int run_format(struct conversion *conversion)
{
	const struct itrace_format *format = conversion->format;
	struct itrace_conversion *public = &conversion->public;
	int err;

	set_error(0, "%s", "");
	err = format->begin ? format->begin(public) : 0;
	/* Beside an event for each instruction, decoding is nothing. */
	if (public->reader->flags & (ITRACE_READ_BLOCKS | ITRACE_READ_NO_INSNS))
		public->reader->flags |= ITRACE_READ_PARALLEL;
	err = err < 0 ? err : convert_events(conversion);
	if (!err && !conversion->write_error)
		err = itrace_check_selection(public->reader);
	if (!err && !conversion->write_error && format->end)
		err = format->end(public);
	if (err >= 0)
		return 0;
	return fail(-err, "cannot convert to %s: %s", format->name,
		    err == -ENOMEM || !*itrace_error() ? strerror(-err) : itrace_error());
}

static int prepare_reader(struct itrace_reader *reader, const struct itrace_format *format)
{
	int err = itrace_set_flags(reader, format->read_flags);

	if (!err && format->needs & ITRACE_NEEDS_OBJECT) {
		reader->selector.active = true;
		reader->selector.wants_program = true;
		reader->selector.keeps_other_objects = format->needs & ITRACE_NEEDS_ALL_CODE;
	}
	return err;
}

int itrace_convert(struct itrace_reader *reader, const struct itrace_format *format,
		   const char *const *options, size_t option_count, FILE *out)
{
	static const cookie_io_functions_t functions = { .write = write_out, .seek = seek_out };
	int err = check_format(format, "the format");
	struct itrace_conversion *public;
	struct conversion *conversion;

	for (size_t i = 0; i < option_count && !err; i++)
		err = check_option(format, options[i]);
	err = err ?: prepare_reader(reader, format);
	if (err)
		return err;
	conversion = calloc(1, sizeof(*conversion));
	if (!conversion)
		return out_of_memory();
	conversion->format = format;
	conversion->options = options;
	conversion->option_count = option_count;
	conversion->out = out;
	conversion->to_file = is_file(out);
	public = &conversion->public;
	*public = (struct itrace_conversion){
		.size = sizeof(*public),
		.reader = reader,
		.out = fopencookie(conversion, "w", functions),
		.state = calloc(1, format->state_size ?: 1),
	};

	if (public->out && public->state) {
		setvbuf(public->out, conversion->buffer, isatty(fileno(out)) ? _IOLBF : _IOFBF,
			sizeof(conversion->buffer));
		err = run_format(conversion);
		if (format->release)
			format->release(public);
	} else {
		err = out_of_memory();
	}
	if (public->out)
		fclose(public->out);
	if (conversion->write_error)
		err = fail(conversion->write_error, "cannot write the output: %m");
	free(public->state);
	free(conversion);
	return err;
}
