/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked "itrace record" or "itrace stat" to trace. */
#ifndef CLI_RECORD_PLAN_H
#define CLI_RECORD_PLAN_H

#include <pwd.h>
#include <stddef.h>

#include "cli/common/cli.h"
#include "resolve/rule.h"

struct target {
	char *text;		/* as for the enable file */
	pid_t pid;		/* a member, or 0 if none is known */
};

/* The settings are values for the sysfs files; NULL keeps the module's default. */
struct plan {
	const char *output;	/* NULL if nothing is recorded */
	char **command;		/* or NULL */
	const struct passwd *user;
	struct target *targets;
	size_t target_count;

	const char *duration_ms;
	const char *mode;
	const char *engine;
	const char *on_full;
	const char *values;
	const char *inherit;
	const char *kernel;
	char *syscalls;
	char *buffer_size_kb;
	const char *gs_tag;
	const char *freeze;	/* set for a flight recording */
	const char *wait_for_start;
	const char *skip;
	const char *count;
	const char *period;
	const char *nth;

	struct vector rules;	/* of struct rule */
	bool dry_run;
};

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
	OPTION_AFTER_PLAN = OPTION_RULE + 32,
};

/* The options that both commands have */
#define PLAN_LETTERS "+:hp:t:d:u:k"
#define PLAN_OPTIONS \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "tid", required_argument, NULL, 't' }, \
	{ "pgid", required_argument, NULL, OPTION_PGID }, \
	{ "cgroup", required_argument, NULL, OPTION_CGROUP }, \
	{ "duration", required_argument, NULL, 'd' }, \
	{ "user", required_argument, NULL, 'u' }, \
	{ "engine", required_argument, NULL, OPTION_ENGINE }, \
	{ "no-inherit", no_argument, NULL, OPTION_NO_INHERIT }, \
	{ "kernel", no_argument, NULL, 'k' }, \
	{ "syscalls", required_argument, NULL, OPTION_SYSCALLS }, \
	{ "function", required_argument, NULL, OPTION_RULE + ACTION_FUNCTION }, \
	{ "start", required_argument, NULL, OPTION_RULE + ACTION_START }, \
	{ "stop", required_argument, NULL, OPTION_RULE + ACTION_STOP }, \
	{ "nth", required_argument, NULL, OPTION_NTH }, \
	{ "help", no_argument, NULL, 'h' }
#define PLAN_TARGET_HELP \
	"  -p, --pid PID,...       all threads of these processes\n" \
	"  -t, --tid TID,...       these threads alone\n" \
	"      --pgid PGID,...     the present members of these process groups\n" \
	"      --cgroup PATH       the present and future members of a cgroup\n" \
	"  -d, --duration SECONDS  stop after this long\n" \
	"  -u, --user NAME         run CMD as this user\n"

/* These exit on a mistake. The second takes the command that follows the options. */
void plan_take(struct plan *plan, int option, int argc, char **argv);
void plan_finish(struct plan *plan, int argc, char **argv);
/* Reads 5000, 5,000, 5e3 or 5k, and returns plain digits. */
char *parse_count(const char *option, const char *text, unsigned int least);

#endif
