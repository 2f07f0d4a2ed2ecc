// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/common/progress.h"
#include "support/console.h"

#define DELAY_MS	1000
#define INTERVAL_MS	200

static uint64_t due;	/* when it is next shown; 0 before the first call */

static uint64_t now_in_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static void erase_and_end(int number)
{
	console_erase();
	raise(number);
}

static void erase_at_any_end(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGPIPE };
	struct sigaction erase = { .sa_handler = erase_and_end, .sa_flags = SA_RESETHAND }, old;

	atexit(console_erase);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &erase, NULL);
	}
}

/* A job in the background would write over the shell's prompt. */
static bool is_in_background(void)
{
	pid_t front = tcgetpgrp(STDERR_FILENO);

	return front > 0 && front != getpgrp();
}

void progress_show(void *context, uint64_t done, uint64_t total)
{
	char text[32];

	if (!due) {
		due = isatty(STDERR_FILENO) ? now_in_ms() + DELAY_MS : UINT64_MAX;
		if (due != UINT64_MAX)
			erase_at_any_end();
	}
	if (done == total) {
		console_erase();
	} else if (due != UINT64_MAX && now_in_ms() >= due && !is_in_background()) {
		due = now_in_ms() + INTERVAL_MS;
		snprintf(text, sizeof(text), "itrace: reading, %d%%", (int)(100.0 * done / total));
		console_progress(text);
	}
}

void progress_give_way(void)
{
	struct stat output;

	console_erase();
	if (fstat(STDOUT_FILENO, &output) || !S_ISREG(output.st_mode))
		due = UINT64_MAX;
}
