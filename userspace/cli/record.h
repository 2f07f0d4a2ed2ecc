/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked "itrace record" to do. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include <pwd.h>
#include <stddef.h>

#include "rules/list.h"

struct target {
	char *text;		/* as for the enable file */
	pid_t pid;		/* a member, or 0 if none is known */
};

/* The settings are values for the sysfs files; NULL keeps the module's default. */
struct plan {
	const char *output;
	char **command;		/* or NULL */
	const struct passwd *user;
	struct target *targets;
	size_t target_count;
	double duration;	/* 0 for no limit */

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
	const char *skip;
	const char *count;
	const char *period;
	const char *nth;

	struct vector rules;	/* of struct rule */
	bool dry_run;
};

extern const char record_help[];

/* Exits on a mistake. */
void plan_parse(struct plan *plan, int argc, char **argv);

#endif
