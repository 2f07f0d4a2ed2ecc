// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "cli/common/size.h"
#include "cli/record/plan.h"

/* Thirty years, which the module can still count */
#define LONGEST_MS	1e12

static void add_target(struct plan *plan, char *text, pid_t pid)
{
	plan->targets = need(reallocarray(plan->targets, plan->target_count + 1,
					  sizeof(*plan->targets)));
	plan->targets[plan->target_count++] = (struct target){ text, pid };
}

static void add_tasks(struct plan *plan, const char *option, const char *prefix, char *list)
{
	for (char *item = first_item(option, list); item; item = strtok(NULL, SEPARATORS)) {
		pid_t id = id_of(option, item, 1, INT_MAX);

		add_target(plan, text_of("%s%d", prefix, id), id);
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

static char *parse_duration_ms(const char *text)
{
	static const struct {
		const char *suffix;
		double ms;
	} units[] = { { "", 1e3 }, { "s", 1e3 }, { "ms", 1 }, { "m", 60e3 }, { "h", 3600e3 } };
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (number > 0 && !strcasecmp(end, units[i].suffix))
			return text_of("%.0f", MIN(MAX(number * units[i].ms, 1), LONGEST_MS));
	}
	usage_error("--duration takes a positive number of seconds, such as 2 or 0.5, not '%s'", text);
}

static char *parse_size_kb(const char *option, const char *text)
{
	return text_of("%llu", ((unsigned long long)parse_size(option, text) + 1023) / 1024);
}

char *parse_count(const char *option, const char *text, unsigned int least)
{
	return text_of("%llu", (unsigned long long)count_of(option, text, least));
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
		add_tasks(plan, "-p", "", optarg);
		break;
	case 't':
		add_tasks(plan, "--tid", "tid:", optarg);
		break;
	case OPTION_PGID:
		add_tasks(plan, "--pgid", "-", optarg);
		break;
	case OPTION_CGROUP:
		add_cgroup(plan, optarg);
		break;
	case 'd':
		plan->duration_ms = parse_duration_ms(optarg);
		break;
	case 'u':
		plan->user = find_user(optarg);
		break;
	case OPTION_MODE:
		plan->mode = choose("--mode", "step|branch", optarg);
		break;
	case OPTION_ENGINE:
		plan->engine = choose("--engine", "fast|interpret|trap", optarg);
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

void plan_take(struct plan *plan, int option, int argc, char **argv)
{
	take_option(plan, option);
	/* As in -p $(pidof nginx) */
	while ((option == 'p' || option == 't' || option == OPTION_PGID) && optind < argc &&
	       is_number(argv[optind])) {
		optarg = argv[optind++];
		take_option(plan, option);
	}
}

void plan_finish(struct plan *plan, int argc, char **argv)
{
	if (optind < argc)
		plan->command = argv + optind;

	if (!plan->command && !plan->target_count)
		usage_error("nothing to %s: give a command after --, or -p PID", argv[0]);
	if (plan->freeze && plan->on_full && strcasecmp(plan->on_full, "overwrite") != 0)
		usage_error("--ring overwrites, so it cannot go with --on-full %s", plan->on_full);
	plan->on_full = plan->on_full ?: plan->freeze ? "overwrite" : "wait";
	if (plan->period && !plan->count)
		usage_error("--period needs --count, the instructions to record in each period");
	if (plan->period && strtoull(plan->period, NULL, 10) < strtoull(plan->count, NULL, 10))
		usage_error("--period cannot be shorter than --count");
	if (!plan->command && plan->user)
		usage_error("--user needs a command to run");
	if (plan->command && plan->output && !strcmp(plan->output, "-"))
		usage_error("the trace cannot share standard output with a command; give -o a file or a FIFO");
}
