/* SPDX-License-Identifier: GPL-2.0 */
/* A command that is forked first and let go once the module is ready for it. */
#ifndef CLI_RECORD_CHILD_H
#define CLI_RECORD_CHILD_H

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
	int owed;		/* a signal to pass on */
	bool ended;
	int status;		/* as from wait() */
};

/* Returns a signalfd for the signals that end a run, and for SIGCHLD. */
int take_signals(struct inherited *inherited);
/* Says why, from errno, and returns the exit status that a shell would give. */
int cannot_run(const char *name);
/* Call before any thread is started. @user may be NULL. */
void child_fork(struct child *child, char **argv, const struct passwd *user,
		const struct inherited *inherited, struct itrace_session *session);
/* Lets it exec. If it cannot, it says why, and this process ends as it did. */
void child_start(struct child *child);
/* Reads the signalfd. Returns whether the user asked to stop. */
bool child_serve_signals(struct child *child, int signals);
/* Passes that request on, once the command is no longer watched. */
void child_pass_signal(struct child *child);
/* Waits for the command, if any, which runs on unwatched and keeps its terminal. */
void child_await(struct child *child, int signals);
/* Ends this process as the command ended. */
_Noreturn void child_imitate(const struct child *child);

#endif
