// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "analysis/query/sought.h"
#include "analysis/query/unseen.h"
#include "cli/common/backtrace.h"
#include "cli/common/scoping.h"
#include "cli/convert.h"
#include "formats/builtin.h"
#include "formats/print.h"
#include "formats/text.h"

#define LAST_MAX	100000

static const char help[] =
	"Usage: itrace dump [OPTION...] [FILE...]\n"
	"Print a trace: symbol, disassembly and accesses of each instruction, and each event.\n"
	"\n"
	"      --who-wrote WHAT  the last store to an address or variable, with its stack\n"
	"      --address RANGE   only instructions that access ADDR, ADDR+LENGTH or START-END\n"
	"      --var NAME        only those that access this global or static variable\n"
	"      --loads, --stores only those that do so by a load, or by a store\n"
	"      --last[=N]        only the last one, or the last N\n"
	"      --stack           each with its source line and call stack\n"
	"      --no-demangle     show C++ names as they are linked\n"
	SCOPING_HELP
	SELECTING_HELP
	READING_HELP
	"\n"
	"Examples:\n"
	"  itrace dump raw.itrace | less\n"
	"  itrace dump --who-wrote 0x404040\n"
	"  itrace dump --var state --stores --stack\n"
	"  itrace dump --tid 187 --stack --last\n";

enum {
	OPTION_WHO_WROTE = OPTION_AFTER_SCOPING,
	OPTION_ADDRESS,
	OPTION_VAR,
	OPTION_LOADS,
	OPTION_STORES,
	OPTION_LAST,
	OPTION_STACK,
	OPTION_MANGLED,
};

static const struct option options[] = {
	{ "who-wrote", required_argument, NULL, OPTION_WHO_WROTE },
	{ "address", required_argument, NULL, OPTION_ADDRESS },
	{ "var", required_argument, NULL, OPTION_VAR },
	{ "loads", no_argument, NULL, OPTION_LOADS },
	{ "stores", no_argument, NULL, OPTION_STORES },
	{ "last", optional_argument, NULL, OPTION_LAST },
	{ "stack", no_argument, NULL, OPTION_STACK },
	{ "no-demangle", no_argument, NULL, OPTION_MANGLED },
	SCOPING_OPTIONS,
	SELECTING_OPTIONS,
	READING_OPTIONS,
	{}
};

/* An instruction that may turn out to be among the last */
struct kept {
	char *text;
	size_t capacity;
	struct backtrace *backtrace;
};

/* When a thread made its latest match */
struct moment {
	const struct itrace_thread *thread;
	uint32_t cpu;
	uint64_t after;
	uint64_t before;	/* its next time stamp, or 0 */
};

/* A format has no way to be handed it. */
static struct dump {
	struct scope scope;
	struct sought sought;
	uint64_t last;
	bool stack;
	bool mangled;

	uint64_t matches;
	struct unseen unseen;
	struct kept *kept;
	FILE *line;
	char *line_text;
	size_t line_size;
	struct moment latest;
	struct moment rival;	/* of another thread */
	struct kept crash;	/* a fault that no handler has taken */
	const struct itrace_thread *crashed;
} dump;

static int begin(struct itrace_conversion *conversion)
{
	dump.unseen.of_data = sought_is_set(&dump.sought);
	dump.unseen.of_variables = dump.sought.names.count && !dump.sought.ranges.count;
	dump.unseen.of_stores = dump.sought.stores && !dump.sought.loads;
	if (dump.last) {
		dump.kept = new_items(struct kept, dump.last);
		dump.line = need(open_memstream(&dump.line_text, &dump.line_size));
	}
	return 0;
}

static void keep_in(struct kept *kept, struct itrace_reader *reader,
		    const struct itrace_event *event, const struct itrace_insn *insn)
{
	rewind(dump.line);
	text_print_event(dump.line, reader, event, !dump.mangled);
	if (putc('\0', dump.line) < 0 || fflush(dump.line))
		need(NULL);
	if (kept->capacity < dump.line_size) {
		kept->capacity = dump.line_size;
		kept->text = need(realloc(kept->text, kept->capacity));
	}
	memcpy(kept->text, dump.line_text, dump.line_size);
	if (dump.stack) {
		kept->backtrace = kept->backtrace ?: new_items(struct backtrace, 1);
		backtrace_take(kept->backtrace, reader, insn);
	}
}

static void print_kept(const struct kept *kept, struct itrace_conversion *conversion)
{
	print(conversion->out, kept->text);
	if (kept->backtrace)
		backtrace_print(kept->backtrace, conversion->reader, conversion->out);
}

/* The instruction at which a program crashed did not run, but it is what its end is asked for. */
static void follow_faults(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct itrace_reader *reader = conversion->reader;
	struct backtrace backtrace;

	if (event->type == ITRACE_EVENT_SIGNAL && event->thread == dump.crashed &&
	    event->signal.handler > (uintptr_t)SIG_IGN)
		dump.crashed = NULL;
	if (event->type != ITRACE_EVENT_FAULT || sought_is_set(&dump.sought) ||
	    !scope_holds(&dump.scope, reader))
		return;
	if (dump.last) {
		keep_in(&dump.crash, reader, event, event->fault.code);
		dump.crashed = event->thread;
	} else if (dump.stack) {
		backtrace_take(&backtrace, reader, event->fault.code);
		backtrace_print(&backtrace, reader, conversion->out);
	}
}

static void keep(struct itrace_reader *reader, const struct itrace_event *event)
{
	keep_in(&dump.kept[dump.matches % dump.last], reader, event, event->insn.code);
	unseen_restart(&dump.unseen, event);
	if (dump.latest.thread != event->thread)
		dump.rival = dump.latest;
	dump.latest = (struct moment){ event->thread, event->cpu, event->time, 0 };
}

static void follow_time(struct moment *moment, const struct itrace_event *event)
{
	if (moment->thread == event->thread && !moment->before && event->time > moment->after)
		moment->before = event->time;
}

static bool is_shown_event(struct itrace_reader *reader, const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE || dump.last)
		return false;
	/* A gap may hide what is sought. */
	return event->type == ITRACE_EVENT_LOST || itrace_gap_ended(reader) ||
	       (!sought_is_set(&dump.sought) && scope_holds(&dump.scope, reader));
}

static int take_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct itrace_reader *reader = conversion->reader;
	bool is_sought = !sought_is_set(&dump.sought) || sought_add(&dump.sought, reader, event);
	struct backtrace backtrace;

	if (event->type == ITRACE_EVENT_BRANCH && sought_is_set(&dump.sought))
		die("a branch trace has no loads or stores to search; record with --mode step");
	if (dump.last || dump.unseen.of_data)
		unseen_add(&dump.unseen, reader, event);
	follow_time(&dump.latest, event);
	follow_time(&dump.rival, event);
	if (event->type != ITRACE_EVENT_INSN && event->type != ITRACE_EVENT_BRANCH) {
		if (is_shown_event(reader, event))
			text_print_event(conversion->out, reader, event, !dump.mangled);
		follow_faults(conversion, event);
		return 0;
	}
	if (!scope_holds(&dump.scope, reader) || !is_sought)
		return 0;
	if (dump.last)
		keep(reader, event);
	else
		text_print_event(conversion->out, reader, event, !dump.mangled);
	if (dump.stack && !dump.last) {
		backtrace_take(&backtrace, reader, event->insn.code);
		backtrace_print(&backtrace, reader, conversion->out);
	}
	dump.matches++;
	return 0;
}

static void warn_of_rival(struct itrace_reader *reader)
{
	const struct moment *rival = &dump.rival;

	if (rival->thread && rival->cpu != dump.latest.cpu &&
	    (!rival->before || rival->before > dump.latest.after))
		itrace_warn(reader, "thread %u/%u has a match at about the same time on another CPU, which may be later; --tid %u shows it",
			    rival->thread->pid, rival->thread->tid, rival->thread->tid);
}

static int end(struct itrace_conversion *conversion)
{
	struct itrace_reader *reader = conversion->reader;
	const char *unknown = sought_unknown_name(&dump.sought, reader);

	check_scope(&dump.scope);
	if (unknown)
		die("no object that ran has a variable named %s; if it is stripped, give an address",
		    unknown);
	if (!dump.matches)
		unseen_warn(&dump.unseen, reader);
	if (!dump.matches && sought_is_set(&dump.sought))
		die("the trace has no such %s%s%s",
		    dump.sought.loads == dump.sought.stores ? "access" :
		    dump.sought.stores ? "store" : "load",
		    itrace_totals(reader)->lost ? " outside its gaps" : "",
		    itrace_totals(reader)->kernel_instructions ? "" :
		    "; those of system calls are recorded only with --kernel");
	for (uint64_t i = dump.matches - MIN(dump.matches, dump.last); i < dump.matches; i++)
		print_kept(&dump.kept[i % dump.last], conversion);
	if (dump.crashed)
		print_kept(&dump.crash, conversion);
	/* The warnings speak of what is above them. */
	fflush(conversion->out);
	if (dump.matches)
		unseen_warn(&dump.unseen, reader);
	warn_of_rival(reader);
	return 0;
}

static void release(struct itrace_conversion *conversion)
{
	for (size_t i = 0; dump.kept && i < dump.last; i++) {
		free(dump.kept[i].text);
		free(dump.kept[i].backtrace);
	}
	if (dump.line)
		fclose(dump.line);
	free(dump.crash.text);
	free(dump.crash.backtrace);
	free(dump.line_text);
	free(dump.kept);
	unseen_clear(&dump.unseen);
	sought_clear(&dump.sought);
	scope_clear(&dump.scope);
}

/* Addresses are hexadecimal, with 0x or without. Returns what follows, or NULL. */
static const char *parse_address(const char *text, uint64_t *address)
{
	char *end;

	errno = 0;
	*address = strtoull(text, &end, 16);
	return errno || end == text || memchr(text, '-', end - text) ? NULL : end;
}

static void add_range(const char *text)
{
	uint64_t start, length = 1;
	const char *rest = parse_address(text, &start);

	if (rest && *rest == '+') {
		rest = itrace_parse_count(rest + 1, &length) ? NULL : "";
	} else if (rest && *rest == '-') {
		rest = parse_address(rest + 1, &length);
		length = length > start ? length - start : 0;
	}
	if (!rest || *rest || !length)
		usage_error("an address is as 0x404040, 0x404040+8 or 0x404040-0x404048, not '%s'",
			    text);
	sought_add_range(&dump.sought, start, length);
}

static void add_sought(int option, const char *list)
{
	if (!list[strspn(list, SEPARATORS)])
		usage_error("name an address or a variable");
	while (*list) {
		char *item = need(name_list_next(&list));

		if (option == OPTION_ADDRESS ||
		    (option == OPTION_WHO_WROTE && strspn(item, "0123456789"))) {
			for (char *at = strtok(item, SEPARATORS); at; at = strtok(NULL, SEPARATORS))
				add_range(at);
		} else if (*item) {
			sought_add_name(&dump.sought, item);
		}
		free(item);
	}
}

static void take_option(int option)
{
	bool who_wrote = option == OPTION_WHO_WROTE;

	dump.sought.loads |= option == OPTION_LOADS;
	dump.sought.stores |= option == OPTION_STORES || who_wrote;
	dump.stack |= option == OPTION_STACK || who_wrote;
	dump.mangled |= option == OPTION_MANGLED;
	if (who_wrote || option == OPTION_LAST)
		dump.last = dump.last ?: 1;
	if (option == OPTION_LAST && optarg &&
	    (itrace_parse_count(optarg, &dump.last) || !dump.last || dump.last > LAST_MAX))
		usage_error("--last takes a number from 1 to %d, not '%s'", LAST_MAX, optarg);
	if (who_wrote || option == OPTION_ADDRESS || option == OPTION_VAR)
		add_sought(option, optarg);
	take_scoping_option(&dump.scope, option);
}

static void look_ahead(int argc, char **argv)
{
	struct itrace_reader *reader;
	struct stat status;

	for (int i = optind; i < argc; i++) {
		if (strcmp(argv[i], "-") != 0 && (stat(argv[i], &status) || !S_ISFIFO(status.st_mode)))
			continue;
		say("warning: standard input or a pipe is read only once, so accesses to a variable before its object's first instruction are missed");
		return;
	}
	warnings_muted = true;
	reader = open_trace(argc, argv, ITRACE_READ_BLOCKS);
	sought_look_ahead(&dump.sought, reader, dump.last);
	itrace_close(reader);
	warnings_muted = false;
}

static int run(int argc, char **argv)
{
	struct itrace_format format = {
		.version = ITRACE_PLUGIN_VERSION,
		.name = "dump",
		.begin = begin,
		.event = take_event,
		.end = end,
		.release = release,
	};
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1)
		take_option(option);
	if (dump.sought.names.count)
		look_ahead(argc, argv);
	format.read_flags = dump.stack ? ITRACE_READ_STACKS : scope_flags(&dump.scope);
	return convert(argc, argv, &format, NULL, NULL, 0);
}

const struct command command_dump = { "dump", "print a trace as text", help, run };
