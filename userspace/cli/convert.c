// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../formats/format.h"
#include "cli.h"
#include "output.h"

static const char help[] =
	"Usage: itrace convert -f FORMAT [OPTION...] [FILE...]\n"
	"Write a trace in another format.\n"
	"\n"
	"  -f, --format FORMAT   one of those that --list shows\n"
	"  -o, --output OUT      default: standard output; OUT is replaced only on success\n"
	"      --object PATH     only instructions of this program or library\n"
	"      --list            list the formats\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace convert -f jsonl | jq -r 'select(.type == \"syscall\") | .name'\n";

static const struct format *const formats[] = { &format_text, &format_jsonl };

struct object_filter {
	const char *name;
	char *real_path;	/* NULL if it is not on this machine */
	const struct itrace_object *last;
	bool last_matched;
	bool any_matched;
};

static bool object_matches(const struct object_filter *filter, const char *path)
{
	return !strcmp(path, filter->name) || !strcmp(basename(path), filter->name) ||
	       (filter->real_path && !strcmp(path, filter->real_path));
}

static bool passes(struct object_filter *filter, struct itrace_reader *reader,
		   const struct itrace_event *event)
{
	const struct itrace_object *object;

	if (event->type != ITRACE_EVENT_INSN && event->type != ITRACE_EVENT_BRANCH)
		return true;
	/* The map alone says it, without a warning about each other object's symbols. */
	object = event->insn.code->map ? event->insn.code->map->object :
					 itrace_locate(reader, event->insn.code)->object;
	if (object != filter->last) {
		filter->last = object;
		filter->last_matched = object && object_matches(filter, object->path);
		filter->any_matched |= filter->last_matched;
	}
	return filter->last_matched;
}

static void refuse_to_replace_input(int argc, char **argv, const char *path)
{
	struct stat output, input;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return;
	for (int i = optind; i < argc || i == optind; i++) {
		const char *name = i < argc ? argv[i] : DEFAULT_FILE;

		if (!(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			die("%s is the trace itself; choose another output", path);
	}
}

static _Noreturn void write_failed(const char *path)
{
	/* Whoever was reading has seen enough. */
	if (errno == EPIPE)
		exit(EXIT_SUCCESS);
	die("cannot write to %s: %m", path ?: "standard output");
}

static void check_format(const struct format *format, const char *problem)
{
	if (problem)
		die("cannot convert to %s: %s", format->name, problem);
}

int convert(int argc, char **argv, const struct format *format, const char *path,
	    const char *object)
{
	static char buffer[256 * 1024];
	struct object_filter filter = { .name = object };
	struct conversion conversion = { .object = object };
	const struct itrace_event *event;

	if (path)
		refuse_to_replace_input(argc, argv, path);
	if (object)
		filter.real_path = realpath(object, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	conversion.reader = open_trace(argc, argv, format->read_flags);
	conversion.out = need(fdopen(output_open(path ?: "-"), "w"));
	if (!isatty(fileno(conversion.out)))
		setvbuf(conversion.out, buffer, _IOFBF, sizeof(buffer));

	check_format(format, format->begin ? format->begin(&conversion) : NULL);
	while (check(itrace_next(conversion.reader, &event))) {
		if (object && !passes(&filter, conversion.reader, event))
			continue;
		check_format(format, format->event(&conversion, event));
		if (ferror_unlocked(conversion.out))
			write_failed(path);
	}
	if (object && !filter.any_matched)
		die("the trace has no code from %s; 'itrace info' lists its objects", object);
	check_format(format, format->end ? format->end(&conversion) : NULL);
	if (ferror(conversion.out) || fclose(conversion.out))
		write_failed(path);
	output_commit();

	itrace_close(conversion.reader);
	free(filter.real_path);
	return EXIT_SUCCESS;
}

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(formats[i]->name, name))
			return formats[i];
	}
	usage_error("unknown format '%s'; 'itrace convert --list' shows the formats", name);
}

static int run(int argc, char **argv)
{
	enum { OPTION_OBJECT = OPTION_OWN, OPTION_LIST };
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "object", required_argument, NULL, OPTION_OBJECT },
		{ "list", no_argument, NULL, OPTION_LIST },
		READING_OPTIONS,
		{}
	};
	const char *path = NULL, *object = NULL;
	const struct format *format = NULL;
	int option;

	while ((option = next_option(argc, argv, ":hf:o:", options)) != -1) {
		switch (option) {
		case 'f':
			format = find_format(optarg);
			break;
		case 'o':
			path = optarg;
			break;
		case OPTION_OBJECT:
			object = optarg;
			break;
		default:
			for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
				printf("%-8s %s\n", formats[i]->name, formats[i]->summary);
			return EXIT_SUCCESS;
		}
	}
	if (format)
		return convert(argc, argv, format, path, object);
	usage_error("name a format with -f; 'itrace convert --list' shows the formats");
}

const struct command command_convert = { "convert", "write a trace in another format", help, run };
