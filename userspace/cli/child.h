/* SPDX-License-Identifier: GPL-2.0 */
/* A command that is forked first and let go once the module is ready for it. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <pwd.h>
#include <signal.h>
#include <stdbool.h>

#include <itrace/itrace.h>

/* What the command should find as it was when itrace started */
struct inherited {
	sigset_t mask;
	struct sigaction child_action;
};

struct child {
	pid_t pid;
	const char *name;
	int channel;
	bool ended;
	int status;		/* as from wait() */
};

/* Says why, from errno, and returns the exit status that a shell would give. */
int cannot_run(const char *name);
/* Call before any thread is started. @user may be NULL. */
void child_fork(struct child *child, char **argv, const struct passwd *user,
		const struct inherited *inherited, struct itrace_session *session);
/* Lets it exec. Returns false if it could not, which it has reported. */
bool child_release(struct child *child);
/* Notes its end, if it has ended or @block is set. */
void child_reap(struct child *child, bool block);
/* Ends this process as the command ended. */
_Noreturn void child_imitate(const struct child *child);

#endif
