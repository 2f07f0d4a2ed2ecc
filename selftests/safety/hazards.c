// SPDX-License-Identifier: GPL-2.0
/* Every program of workloads/hazards, on both engines. "-t" takes a name, an engine or both. */
/* selftest: x86 intel */
#include <kselftest.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "process.h"
#include "support/claims.h"
#include "util.h"

#define HAZARD_SECONDS 120

static const char *const engines[] = { "fast", "trap" };

static bool wanted(const char *name, const char *engine, const char *only)
{
	return !only || !strcmp(only, name) || !strcmp(only, engine) ||
	       !strcmp(only, format("%s.%s", engine, name));
}

/* vm/bochs_faults.py shows both faults without the module. */
static const char *fault_of_bochs(const char *name, const char *engine)
{
	if (strcmp(getenv("ITRACE_EMULATOR") ?: "", "bochs"))
		return NULL;
	if (!strcmp(name, "own_flag_syscall") || !strcmp(name, "r11_after_mov_ss"))
		return "Bochs traps in the kernel after a syscall with the trap flag set";
	if (!strcmp(engine, "fast") && (!strcmp(name, "fault_key_denies_access") ||
					!strcmp(name, "fault_key_denies_vector_load")))
		return "Bochs lets the kernel read what a protection key closes";
	return NULL;
}

static void run(const char *name, const char *engine)
{
	const char *fault = fault_of_bochs(name, engine);
	pid_t child;
	int status;

	if (fault) {
		ksft_test_result_code(KSFT_SKIP, format("%s.%s", engine, name), "%s", fault);
		return;
	}
	child = fork_child();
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
