// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "cli.h"
#include "record.h"
#include "rules/rule.h"

const char record_help[] =
	"Usage: itrace record [OPTION...] -- CMD [ARG...]\n"
	"       itrace record [OPTION...] -p PID[,PID...]\n"
	"Record what a command, or running processes, execute. Needs root and the itrace module.\n"
	"\n"
	"  -o, --output FILE       default: " DEFAULT_FILE "; - is standard output\n"
	"  -p, --pid PID,...       all threads of these processes\n"
	"  -t, --tid TID,...       these threads alone\n"
	"      --pgid PGID,...     the present members of these process groups\n"
	"      --cgroup PATH       the present and future members of a cgroup\n"
	"  -d, --duration SECONDS  stop after this long\n"
	"  -u, --user NAME         run CMD as this user\n"
	"      --mode step|branch  every instruction with its accesses (default), or taken branches\n"
	"      --engine fast|trap  interpret (default), or have the processor step\n"
	"      --no-values         record addresses and sizes, but not the data\n"
	"      --no-inherit        do not follow child processes\n"
	"  -k, --kernel            follow system calls into the kernel; the trace can then hold\n"
	"                          other users' secrets\n"
	"      --syscalls LIST     follow only these, by name or number; implies --kernel\n"
	"      --buffer-size SIZE  for each CPU, as 512K or 64M (default: 8M)\n"
	"      --on-full wait|drop|overwrite\n"
	"                          what a task does when its buffer is full (default: wait)\n"
	"\n"
	"What to trace. Those that name something can be repeated, and take NAME@OBJECT:\n"
	"      --function NAME     from each entry of NAME to its return, callees included\n"
	"      --start EVENT       from sym:NAME, sdt:PROVIDER:NAME, addr:0x... or app\n"
	"      --stop EVENT        up to, but not including, such an event\n"
	"      --range WHAT        record only START-END, a function or an object\n"
	"      --exclude WHAT      record all but that\n"
	"      --skip N            leave out the first N instructions of each window\n"
	"      --count N           then record N instructions\n"
	"      --period N          and do that again every N instructions\n"
	"      --nth N             only the Nth window\n"
	"      --ring SIZE         keep the last SIZE bytes of each CPU, and save them at a --stop\n"
	"                          event, a fatal signal or the end\n"
	"      --sdt PROVIDER:NAME record these markers with their arguments; globs work\n"
	"      --watch VAR,...     record the values of these global variables\n"
	"      --gs-tag            take each thread's GS base as its tag\n"
	"      --dry-run           print the places that the names stand for, and run nothing\n"
	"\n"
	"Recording ends when every target has ended, followed children included, or at\n"
	"--duration, Ctrl-C or SIGTERM. The exit status is that of CMD.\n"
	"\n"
	"Examples:\n"
	"  itrace record -- gzip -k notes.txt\n"
	"  itrace record -p \"$(pidof nginx)\" --mode branch --duration 2\n"
	"  itrace record --function deflate@libz --nth 3 -- ./server\n"
	"  itrace record --start sdt:python:gc__start --stop sdt:python:gc__done -p 1234\n"
	"  itrace record --ring 64M --watch state -- ./crashes\n";

enum {
	OPTION_PGID = OPTION_OWN,
	OPTION_CGROUP,
	OPTION_MODE,
	OPTION_ENGINE,
	OPTION_NO_VALUES,
	OPTION_NO_INHERIT,
	OPTION_SYSCALLS,
	OPTION_BUFFER_SIZE,
	OPTION_ON_FULL,
	OPTION_SKIP,
	OPTION_COUNT,
	OPTION_PERIOD,
	OPTION_NTH,
	OPTION_RING,
	OPTION_GS_TAG,
	OPTION_DRY_RUN,
	OPTION_RULE,		/* plus an enum action */
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "pgid", required_argument, NULL, OPTION_PGID },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "duration", required_argument, NULL, 'd' },
	{ "user", required_argument, NULL, 'u' },
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "no-values", no_argument, NULL, OPTION_NO_VALUES },
	{ "no-inherit", no_argument, NULL, OPTION_NO_INHERIT },
	{ "kernel", no_argument, NULL, 'k' },
	{ "syscalls", required_argument, NULL, OPTION_SYSCALLS },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "on-full", required_argument, NULL, OPTION_ON_FULL },
	{ "function", required_argument, NULL, OPTION_RULE + ACTION_FUNCTION },
	{ "start", required_argument, NULL, OPTION_RULE + ACTION_START },
	{ "stop", required_argument, NULL, OPTION_RULE + ACTION_STOP },
	{ "range", required_argument, NULL, OPTION_RULE + ACTION_INCLUDE },
	{ "exclude", required_argument, NULL, OPTION_RULE + ACTION_EXCLUDE },
	{ "sdt", required_argument, NULL, OPTION_RULE + ACTION_MARKER },
	{ "watch", required_argument, NULL, OPTION_RULE + ACTION_WATCH },
	{ "skip", required_argument, NULL, OPTION_SKIP },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "period", required_argument, NULL, OPTION_PERIOD },
	{ "nth", required_argument, NULL, OPTION_NTH },
	{ "ring", required_argument, NULL, OPTION_RING },
	{ "gs-tag", no_argument, NULL, OPTION_GS_TAG },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void add_target(struct plan *plan, char *text, pid_t pid)
{
	plan->targets = need(reallocarray(plan->targets, plan->target_count + 1,
					  sizeof(*plan->targets)));
	plan->targets[plan->target_count++] = (struct target){ text, pid };
}

/* Returns the first item of a list that must have one; strtok(NULL, ...) gives the others. */
static char *first_item(const char *option, char *list)
{
	char *item = strtok(list, SEPARATORS);

	if (!item)
		usage_error("%s was given an empty list", option);
	return item;
}

static void add_ids(struct plan *plan, const char *option, const char *prefix, char *list)
{
	for (char *item = first_item(option, list); item; item = strtok(NULL, SEPARATORS)) {
		char *end;
		long long id = strtoll(item, &end, 10);

		if (*end || id <= 0 || id > INT_MAX)
			usage_error("%s takes positive numbers, not '%s'", option, item);
		add_target(plan, text_of("%s%lld", prefix, id), id);
	}
}

static void add_cgroup(struct plan *plan, const char *path)
{
	/* The module would read the rest as further targets. */
	if (!*path || strpbrk(path, SEPARATORS))
		usage_error("--cgroup takes one path, with no space or comma in it");
	add_target(plan, text_of("cgroup:%s%s", *path == '/' ? "" : "/", path), 0);
}

static void add_syscalls(struct plan *plan, char *list)
{
	for (char *item = first_item("--syscalls", list); item; item = strtok(NULL, SEPARATORS)) {
		char *before = plan->syscalls;
		const char *start = before ?: "", *comma = before ? "," : "";

		for (char *letter = item; *letter; letter++)
			*letter = tolower((unsigned char)*letter);
		if (isdigit((unsigned char)*item) || !strcmp(item, "all"))
			plan->syscalls = text_of("%s%s%s", start, comma, item);
		else if (itrace_syscall_number(item) >= 0)
			plan->syscalls = text_of("%s%s%d", start, comma, itrace_syscall_number(item));
		else
			usage_error("--syscalls: %s", itrace_error());
		free(before);
	}
	plan->kernel = "1";
}

/* @choices has | between them. */
static const char *choose(const char *option, const char *choices, const char *value)
{
	size_t length = strlen(value);

	for (const char *choice = choices; *choice; choice += *choice == '|') {
		size_t choice_length = strcspn(choice, "|");

		if (choice_length == length && !strncasecmp(choice, value, length))
			return value;
		choice += choice_length;
	}
	usage_error("%s takes %s, not '%s'", option, choices, value);
}

static double parse_duration(const char *text)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "h", 3600 } };
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (number > 0 && !strcasecmp(end, units[i].suffix))
			return number * units[i].seconds;
	}
	usage_error("--duration takes a positive number of seconds, such as 2 or 0.5, not '%s'", text);
}

static char *parse_size_kb(const char *option, const char *text)
{
	static const char units[] = "KMG";
	char *end;
	double bytes = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	if (unit) {
		bytes *= 1024 << (10 * (unit - units));
		end += 1 + (end[1] == 'i');
	}
	if (!(bytes >= 1 && bytes < 1e18) || (*end && strcasecmp(end, "B") != 0))
		usage_error("%s takes a size such as 512K or 64M, not '%s'", option, text);
	return text_of("%llu", ((unsigned long long)bytes + 1023) / 1024);
}

/* As 5000, 5,000, 5e3 or 5k */
static char *parse_count(const char *option, const char *text, unsigned int least)
{
	static const char units[] = "KMG";
	char *digits = text_of("%s", text), *end = digits;
	long double number;
	const char *unit;

	for (const char *letter = text; *letter; letter++) {
		if (!strchr("_" SEPARATORS, *letter))
			*end++ = *letter;
	}
	*end = '\0';
	number = strtold(digits, &end);
	unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	for (const char *step = units; unit && step <= unit; step++)
		number *= 1000;
	/* A fraction with a unit need not come out exact. */
	if (unit)
		number += 0.5;
	if (end == digits || end[!!unit] || !(number >= least && number < 0x1p64L) ||
	    (!unit && number != (unsigned long long)number))
		usage_error("%s takes a whole number from %u, such as 5000 or 2M, not '%s'", option,
			    least, text);
	free(digits);
	return text_of("%llu", (unsigned long long)number);
}

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	char *end;
	unsigned long uid = strtoul(name, &end, 10);

	if (!user && *name && !*end && uid < UINT_MAX)
		user = getpwuid(uid);
	if (!user)
		die("there is no user named %s", name);
	return user;
}

static void take_option(struct plan *plan, int option)
{
	switch (option) {
	case 'o':
		plan->output = optarg;
		break;
	case 'p':
		add_ids(plan, "-p", "", optarg);
		break;
	case 't':
		add_ids(plan, "--tid", "tid:", optarg);
		break;
	case OPTION_PGID:
		add_ids(plan, "--pgid", "-", optarg);
		break;
	case OPTION_CGROUP:
		add_cgroup(plan, optarg);
		break;
	case 'd':
		plan->duration = parse_duration(optarg);
		break;
	case 'u':
		plan->user = find_user(optarg);
		break;
	case OPTION_MODE:
		plan->mode = choose("--mode", "step|branch", optarg);
		break;
	case OPTION_ENGINE:
		plan->engine = choose("--engine", "fast|trap", optarg);
		break;
	case OPTION_ON_FULL:
		plan->on_full = choose("--on-full", "wait|drop|overwrite", optarg);
		break;
	case OPTION_NO_VALUES:
		plan->values = "0";
		break;
	case OPTION_NO_INHERIT:
		plan->inherit = "0";
		break;
	case 'k':
		plan->kernel = "1";
		break;
	case OPTION_SYSCALLS:
		add_syscalls(plan, optarg);
		break;
	case OPTION_BUFFER_SIZE:
		free(plan->buffer_size_kb);
		plan->buffer_size_kb = parse_size_kb("--buffer-size", optarg);
		break;
	case OPTION_RING:
		free(plan->buffer_size_kb);
		plan->buffer_size_kb = parse_size_kb("--ring", optarg);
		plan->freeze = "1";
		break;
	case OPTION_SKIP:
		plan->skip = parse_count("--skip", optarg, 0);
		break;
	case OPTION_COUNT:
		plan->count = parse_count("--count", optarg, 1);
		break;
	case OPTION_PERIOD:
		plan->period = parse_count("--period", optarg, 1);
		break;
	case OPTION_NTH:
		plan->nth = parse_count("--nth", optarg, 1);
		break;
	case OPTION_GS_TAG:
		plan->gs_tag = "1";
		break;
	case OPTION_DRY_RUN:
		plan->dry_run = true;
		break;
	default:
		rules_parse(&plan->rules, option - OPTION_RULE, optarg);
	}
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789" SEPARATORS)];
}

void plan_parse(struct plan *plan, int argc, char **argv)
{
	int option;

	*plan = (struct plan){ .output = DEFAULT_FILE };
	while ((option = next_option(argc, argv, "+:ho:p:t:d:u:k", options)) != -1) {
		take_option(plan, option);
		/* As in -p $(pidof nginx) */
		while ((option == 'p' || option == 't' || option == OPTION_PGID) && optind < argc &&
		       is_number(argv[optind])) {
			optarg = argv[optind++];
			take_option(plan, option);
		}
	}
	if (optind < argc)
		plan->command = argv + optind;

	if (!plan->command && !plan->target_count)
		usage_error("nothing to record: give a command after --, or -p PID");
	if (plan->freeze && plan->on_full && strcasecmp(plan->on_full, "overwrite") != 0)
		usage_error("--ring overwrites, so it cannot go with --on-full %s", plan->on_full);
	plan->on_full = plan->on_full ?: plan->freeze ? "overwrite" : "wait";
	if (plan->period && !plan->count)
		usage_error("--period needs --count, the instructions to record in each period");
	if (plan->period && strtoull(plan->period, NULL, 10) < strtoull(plan->count, NULL, 10))
		usage_error("--period cannot be shorter than --count");
	if (!plan->command && plan->user)
		usage_error("--user needs a command to run");
	if (plan->command && !strcmp(plan->output, "-"))
		usage_error("the trace cannot share standard output with a command; give -o a file or a FIFO");
}
