// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>

#include "cli.h"
#include "record.h"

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
	"Recording ends when every target has ended, followed children included, or at\n"
	"--duration, Ctrl-C or SIGTERM. The exit status is that of CMD.\n"
	"\n"
	"Examples:\n"
	"  itrace record -- gzip -k notes.txt\n"
	"  itrace record -p \"$(pidof nginx)\" --mode branch --duration 2\n";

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
	{ "help", no_argument, NULL, 'h' },
	{}
};

static __printf(1, 2) char *text_of(const char *format, ...)
{
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	return need(size < 0 ? NULL : text);
}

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

static char *parse_size_kb(const char *text)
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
		usage_error("--buffer-size takes a size such as 512K or 64M, not '%s'", text);
	return text_of("%llu", ((unsigned long long)bytes + 1023) / 1024);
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
		plan->buffer_size_kb = parse_size_kb(optarg);
		break;
	}
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789" SEPARATORS)];
}

void plan_parse(struct plan *plan, int argc, char **argv)
{
	int option;

	*plan = (struct plan){ .output = DEFAULT_FILE, .on_full = "wait" };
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
	if (!plan->command && plan->user)
		usage_error("--user needs a command to run");
	if (plan->command && !strcmp(plan->output, "-"))
		usage_error("the trace cannot share standard output with a command; give -o a file or a FIFO");
}
