// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a program on this processor through the module's compiler and encoder, with
 * ptrace in the kernel's place. Every block is compiled before it first runs.
 */

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu.h"
#include "file.h"
#include "maps.h"
#include "memory.h"
#include "output.h"
#include "step.h"

#define CAPACITY	(1 << 17)
/* A stop costs several blocks' compiling, so those that may follow are compiled with each. */
#define LOOK_AHEAD	12

static const char usage[] =
	"Usage: itrace-native [--mode step|branch|count] [OPTION...] -o FILE -- COMMAND...\n"
	"      --no-values    record addresses alone\n"
	"      --step-all     compile nothing, for a trace to compare with\n"
	"      --totals FILE  write counts and the time spent compressing, as JSON\n";

static struct itrace_area *area;
static unsigned int options;
static u64 stops;

static struct itrace_block *compile(struct map *map, u64 ip)
{
	struct itrace_block *block = itrace_area_find(area, ip);
	size_t size;

	if (block || !map || ip < map->start || ip >= map->end)
		return block;
	size = map_read(map, ip, itrace_draft_code(&area->draft, ip), ITRACE_BLOCK_CODE);
	block = itrace_area_add(area, ip, size, size, map->steady ? 0 : ITRACE_COPY_GUARDED);
	if (block)
		itrace_copy_of(block)->source = map;
	return block;
}

static void compile_ahead(struct map *map, struct itrace_block *first)
{
	struct itrace_block *queue[LOOK_AHEAD + 2] = { first };
	unsigned int count = 1;

	for (unsigned int i = 0; i < count && count < LOOK_AHEAD; i++) {
		const struct itrace_block *block = queue[i];
		const struct itrace_exit *exits = itrace_copy_of(block)->exits;
		bool calls = block->last_kind == ITRACE_INSN_CALL ||
			     block->last_kind == ITRACE_INSN_CALL_INDIRECT;
		u64 end = block->ip + block->code_size;
		struct itrace_block *next = calls || exits[0].at ? compile(map, end) : NULL;

		if (next && calls)
			itrace_area_add_gate(area, next);
		if (next)
			queue[count++] = next;
		next = exits[1].at ? compile(map, exits[1].target) : NULL;
		if (next)
			queue[count++] = next;
	}
}

static struct itrace_block *block_at(u64 ip, struct itrace_stop *stop)
{
	struct itrace_block *block;
	struct map *map;

	if (stop->stale)
		itrace_area_mend(area, stop);
	if (area->full) {
		itrace_area_empty(area, options);
		*stop = (struct itrace_stop){};
	}
	block = itrace_area_find(area, ip);
	if (!block) {
		map = map_at(ip);
		block = compile(map, ip);
		if (block && map->steady)
			compile_ahead(map, block);
	}
	if (!stop->stale)
		itrace_area_mend(area, stop);
	*stop = (struct itrace_stop){};
	return block;
}

static bool is_fault(const siginfo_t *info)
{
	int signal = info->si_signo;

	return info->si_code > 0 &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

/* Returns the signal that the tracee has stopped for, or 0. */
static int run_copies(struct itrace_block *block, struct itrace_stop *stop)
{
	struct x86_unfinished unfinished;
	siginfo_t *info = &tracee.info;
	bool left;

	output_divert();
	x86_divert(area, block, &tracee.regs, ITRACE_LOG_SIZE, 0, U64_MAX);
	tracee_run(false, 0);
	if (tracee.ended) {
		output_event(ITRACE_REC_LOST, &(u64){ ITRACE_LOST_UNSEEN }, 1, NULL);
		return 0;
	}
	left = info->si_signo == SIGTRAP && info->si_code == SI_KERNEL;
	tracee.regs.ip -= left;
	x86_put_back(area, &tracee.regs, &tracee_reader, stop, &unfinished);
	if (area->uses_x87)
		tracee_mend_x87(area);
	if (unfinished.begun)
		step_begun(&unfinished);
	output_log(area, stop);
	if (is_fault(info) && itrace_area_holds(area, (u64)info->si_addr)) {
		info->si_addr = (void *)tracee.regs.ip;
		ptrace(PTRACE_SETSIGINFO, tracee.pid, 0, info);
	}
	return left ? 0 : info->si_signo;
}

/* A handler's address shows only at its start, so step() has to write that SIGNAL. */
static void record_signal(const siginfo_t *info)
{
	struct itrace_registers now;

	step_registers(&now, !is_fault(info));
	output_stamp();
	output_registers(&now);
	if (is_fault(info))
		output_event(ITRACE_REC_FAULT, (u64[]){ tracee.regs.ip, (u64)info->si_addr }, 2,
			     NULL);
	if (!tracee_has_signal("SigCgt", info->si_signo))
		output_signal(info, tracee_has_signal("SigIgn", info->si_signo));
}

static void follow(bool step_all)
{
	struct itrace_stop stop = {};
	bool stalled = false;
	int signal = 0;

	for (; !tracee.ended; stops++) {
		u64 before = totals.instructions;
		struct itrace_block *block = NULL;

		if (tracee.did_exec) {
			tracee.did_exec = false;
			maps_forget(&(u64){ 0 }, &(u64){ U64_MAX });
			area = tracee_map_area(CAPACITY);
			itrace_area_empty(area, options);
			output_exec();
			memory_exec();
		}
		if (!signal && !step_all && !step_is_due())
			block = block_at(tracee.regs.ip, &stop);
		else
			stop = (struct itrace_stop){};
		/* A branch that is to fault is left to the processor in this way. */
		if (stalled)
			block = NULL;
		signal = block ? run_copies(block, &stop) : step(area, signal);
		stalled = block && totals.instructions == before;
		if (signal)
			record_signal(&tracee.info);
	}
}

static int create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		err(2, "%s", path);
	return fd;
}

int main(int argc, char **argv)
{
	static const struct option known[] = { { "mode", required_argument, NULL, 'm' },
					       { "output", required_argument, NULL, 'o' },
					       { "no-values", no_argument, NULL, 'n' },
					       { "step-all", no_argument, NULL, 's' },
					       { "totals", required_argument, NULL, 't' },
					       { "help", no_argument, NULL, 'h' },
					       {} };
	const char *mode = "step", *path = NULL, *totals_path = NULL;
	bool values = true, step_all = false, counts;
	int option, fd;

	while ((option = getopt_long(argc, argv, "+o:h", known, NULL)) != -1) {
		if (option == 'h')
			return fputs(usage, stdout) < 0;
		if (option == '?')
			return 2;
		mode = option == 'm' ? optarg : mode;
		path = option == 'o' ? optarg : path;
		totals_path = option == 't' ? optarg : totals_path;
		values &= option != 'n';
		step_all |= option == 's';
	}
	counts = !strcasecmp(mode, "count");
	if (!strcasecmp(mode, "step"))
		options = ITRACE_CHUNK_ACCESSES | (values ? ITRACE_CHUNK_VALUES : 0);
	else if (!counts && strcasecmp(mode, "branch"))
		errx(2, "the mode is step, branch or count, not '%s'", mode);
	if (!path || optind == argc)
		errx(2, "give -o FILE and a command; see --help");

	detect_processor();
	tracee_start(argv + optind);
	fd = create(path);
	output_open(counts ? -1 : fd, options);
	options |= counts ? 0 : ITRACE_COPY_TIMED;
	memory_open(options);
	follow(step_all);
	output_close(tracee.status);

	if (counts && dprintf(fd, "{\"instructions\": %llu}\n", totals.instructions) < 0)
		err(2, "%s", path);
	if (totals_path &&
	    dprintf(create(totals_path),
		    "{\"instructions\": %llu, \"compiled\": %llu, \"stops\": %llu, \"stream_bytes\": %llu, \"compression_seconds\": %f}\n",
		    totals.instructions, totals.compiled, stops, totals.stream_bytes,
		    file_seconds()) < 0)
		err(2, "%s", totals_path);
	return WIFEXITED(tracee.status) ? WEXITSTATUS(tracee.status) :
					  128 + WTERMSIG(tracee.status);
}
