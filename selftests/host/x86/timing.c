// SPDX-License-Identifier: GPL-2.0
/*
 * x86_timing direct|interpret WORKLOAD ROUNDS: runs code of Debian's libraries, on
 * the processor or in the interpreter and encoder, as step mode with values does.
 * The latter prints the seconds of each batch, and last the number of instructions.
 */

#include <err.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>
#include <asm/prctl.h>

#include "block/budget.h"
#include "block/encode.h"
#include "host.h"

#define TEXT_FILE	"/usr/share/common-licenses/GPL-3"
#define CHUNK_FLAGS	(ITRACE_CHUNK_ACCESSES | ITRACE_CHUNK_VALUES)

static char text[1 << 15];
static z_stream deflater;
static regex_t pattern;

static u64 compress_text(void)
{
	static u8 packed[sizeof(text)];

	deflateReset(&deflater);
	deflater.next_in = (u8 *)text;
	deflater.avail_in = sizeof(text);
	deflater.next_out = packed;
	deflater.avail_out = sizeof(packed);
	deflate(&deflater, Z_FINISH);
	return crc32(0, packed, deflater.total_out);
}

static int compare(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static u64 sort_text(void)
{
	static u32 words[sizeof(text) / sizeof(u32)];

	memcpy(words, text, sizeof(text));
	qsort(words, ARRAY_SIZE(words), sizeof(*words), compare);
	return crc32(0, (u8 *)words, sizeof(words));
}

static u64 search_text(void)
{
	regmatch_t match;
	u64 sum = 0;

	for (const char *at = text; !regexec(&pattern, at, 1, &match, 0); at += match.rm_eo)
		sum = sum * 31 + match.rm_so;
	return sum;
}

static const struct workload {
	const char *name;
	u64 (*run)(void);
} workloads[] = {
	{ "deflate", compress_text }, { "qsort", sort_text }, { "regexec", search_text },
};

static struct host_machine machine;
static u64 instructions;

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static struct itrace_block *block_at(u64 ip, int *budget)
{
	struct itrace_block *block = itrace_cache_find(&host_cache, ip, 0, 0);
	static u16 last_id;

	if (block && x86_mem_holds(&machine.cpu.mem, block))
		return block;
	block = add_block((const u8 *)ip, ITRACE_BLOCK_CODE, ip, 0, true);
	block->id = last_id++;
	*budget -= ITRACE_TRANSLATION_COST * (block->nr_insns + 1);
	return block;
}

/* Returns the cost. There is no processor to leave anything to. */
static int stand_in(int budget)
{
	struct x86_regs *regs = &machine.cpu.regs;
	struct x86_insn insn;

	if (x86_decode((const u8 *)regs->ip, ITRACE_INSN_MAX, true, &insn) ||
	    !x86_rep_supported(&insn))
		errx(1, "the instruction at %#llx is not interpreted", regs->ip);
	budget = x86_rep_advance(&machine.cpu, &insn, budget);
	if (!regs->gpr[X86_RCX]) {
		regs->ip += insn.size;
		instructions++;
	}
	return budget + ITRACE_STAND_IN_COST;
}

static void run_batch(u64 end)
{
	static u8 chunk[2 * ITRACE_CHUNK_MAX];
	const struct host_memory all = { .size = X86_MEM_USER_END };
	int budget = ITRACE_BATCH_BUDGET;

	machine_start(&machine, &machine.cpu.regs, &all);
	while (budget > 0 && machine.cpu.regs.ip != end) {
		struct itrace_block *block = block_at(machine.cpu.regs.ip, &budget);
		unsigned int done;

		machine.cpu.mem.walks = 0;
		done = run_chain(&machine, block);
		itrace_put_journal(&(struct itrace_encoder){ chunk, CHUNK_FLAGS }, &machine.journal);
		instructions += done;
		budget -= done + ITRACE_CHAIN_COST + ITRACE_WALK_COST * machine.cpu.mem.walks;
		if (machine.journal.stuck && budget > 0)
			budget -= stand_in(budget);
	}
}

static u64 interpret(u64 (*function)(void))
{
	static u64 stack[1 << 16] __aligned(16);
	struct x86_regs *regs = &machine.cpu.regs;
	static const u8 end;

	stack[ARRAY_SIZE(stack) - 1] = (u64)&end;
	regs->gpr[X86_RSP] = (u64)&stack[ARRAY_SIZE(stack) - 1];
	regs->ip = (u64)function;
	if (syscall(SYS_arch_prctl, ARCH_GET_FS, &regs->seg_base[X86_FS]))
		err(1, "arch_prctl");
	while (regs->ip != (u64)&end) {
		double start = seconds();

		run_batch((u64)&end);
		printf("%.9f\n", seconds() - start);
	}
	return regs->gpr[X86_RAX];
}

int main(int argc, char **argv)
{
	const struct workload *workload = NULL;
	FILE *file = fopen(TEXT_FILE, "r");
	static char output[BUFSIZ];
	u64 wanted;

	for (unsigned int i = 0; argc == 4 && i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(argv[2], workloads[i].name))
			workload = &workloads[i];
	if (!workload)
		errx(2, "usage: x86_timing direct|interpret deflate|qsort|regexec ROUNDS");
	if (!file || !fread(text, sizeof(text) - 1, 1, file) ||
	    deflateInit(&deflater, Z_DEFAULT_COMPRESSION) ||
	    regcomp(&pattern, "[a-z]+(tion|ment)s? [a-z]+", REG_EXTENDED))
		errx(1, "cannot prepare the workloads from " TEXT_FILE);
	fclose(file);
	/* Printing must not allocate, as the interpreted code may be within malloc(). */
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	detect_processor();

	/* This run also binds the symbols and grows the heap, which takes the processor. */
	wanted = workload->run();
	for (long rounds = atol(argv[3]); rounds > 0; rounds--)
		if (wanted !=
		    (strcmp(argv[1], "direct") ? interpret(workload->run) : workload->run()))
			errx(1, "%s gave a wrong result", workload->name);
	printf("%llu\n", instructions);
	return 0;
}
