// SPDX-License-Identifier: GPL-2.0
/*
 * Every program of workloads/hazards, on both engines. "-t" takes a name, an engine,
 * both or "hot". "-V" takes an engine to leave out, and "-T" a name.
 *
 * selftest: x86 intel long=trap
 */
#include <kselftest.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "group.h"
#include "process.h"
#include "support/claims.h"
#include "util.h"

#define HAZARD_SECONDS 120

static const char *const engines[] = { "fast", "trap" };

static const char *only, *left_out = " ";
static bool all_at_once;

static bool wanted(const char *name, const char *engine)
{
	if (hazard_is_hot(name) && strcmp(engine, "fast"))
		return false;
	if (strstr(left_out, format(" %s ", name)) || strstr(left_out, format(" %s ", engine)))
		return false;
	/* The hot ones are compiled at once in the usual run too. */
	if (!only)
		return !(all_at_once && hazard_is_hot(name));
	if (!strcmp(only, "hot"))
		return hazard_is_hot(name);
	return !strcmp(only, name) || !strcmp(only, engine) ||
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

/* Both show without the module, and both hazards pass on Bochs. */
static const char *fault_of_qemu(const char *name)
{
	if (strcmp(getenv("ITRACE_EMULATOR") ?: "", "qemu"))
		return NULL;
	if (!strcmp(name, "hot_x87_remembers_the_original"))
		return "QEMU's xsave leaves out where the x87 last ran";
	if (!strcmp(name, "hot_fault_modify_no_access"))
		return "QEMU takes a read-modify-write's fault for a read's";
	return NULL;
}

static const char *lack_of_cpus(const char *name)
{
	if (get_nprocs() > 1 ||
	    (strcmp(name, "migration") && strcmp(name, "hot_rseq_aborted_by_membarrier")))
		return NULL;
	return "it needs a second CPU";
}

static void run(const char *name, const char *engine)
{
	const char *obstacle = fault_of_bochs(name, engine) ?: fault_of_qemu(name) ?:
			       lack_of_cpus(name);
	pid_t child;
	int status;

	if (obstacle) {
		ksft_test_result_code(KSFT_SKIP, format("%s.%s", engine, name), "%s", obstacle);
		return;
	}
	compile_at_once(all_at_once || hazard_is_hot(name));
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
	char **names = hazard_names();
	unsigned int count = 0;

	for (int i = 1; i + 1 < argc; i += 2)
		if (!strcmp(argv[i], "-V") || !strcmp(argv[i], "-T"))
			left_out = format("%s%s ", left_out, argv[i + 1]);
		else
			only = argv[i + 1];
	all_at_once = compile_at_once(false);
	for (char **name = names; *name; name++)
		for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
			count += wanted(*name, engines[i]);
	ksft_print_header();
	if (!count)
		ksft_exit_fail_msg("no such hazard\n");
	ksft_set_plan(count);
	for (char **name = names; *name; name++)
		for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
			if (wanted(*name, engines[i]))
				run(*name, engines[i]);
	ksft_finished();
}
