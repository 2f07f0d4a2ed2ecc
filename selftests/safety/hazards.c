// SPDX-License-Identifier: GPL-2.0
/* Every program of workloads/hazards, on both engines. "-t" takes a name, an engine or both. */
/* selftest: x86 */
#include <kselftest.h>
#include <signal.h>
#include <string.h>

#include "process.h"
#include "support/claims.h"
#include "util.h"

#define HAZARD_SECONDS 120

static const char *const engines[] = { "fast", "trap" };

static bool runs_here(const char *name)
{
	/* With SMAP on, QEMU cannot run these two in user mode; other_cpu.c has them. */
	return strcmp(name, "iret") && strcmp(name, "far_call_to_32_bits");
}

static bool wanted(const char *name, const char *engine, const char *only)
{
	return runs_here(name) && (!only || !strcmp(only, name) || !strcmp(only, engine) ||
				   !strcmp(only, format("%s.%s", engine, name)));
}

static void run(const char *name, const char *engine)
{
	pid_t child = fork_child();
	int status;

	if (!child) {
		alarm(HAZARD_SECONDS);
		_exit(!hazard_holds(name, engine));
	}
	status = wait_child(child);
	if (status == SIGALRM)
		ksft_print_msg("timed out\n");
	ksft_test_result(!status, "%s.%s\n", engine, name);
}

int main(int argc, char **argv)
{
	const char *only = argc == 3 ? argv[2] : NULL;
	char **names = hazard_names();
	unsigned int count = 0;

	for (char **name = names; *name; name++)
		for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
			count += wanted(*name, engines[i], only);
	ksft_print_header();
	if (!count)
		ksft_exit_fail_msg("no such hazard\n");
	ksft_set_plan(count);
	for (char **name = names; *name; name++)
		for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
			if (wanted(*name, engines[i], only))
				run(*name, engines[i]);
	ksft_finished();
}
