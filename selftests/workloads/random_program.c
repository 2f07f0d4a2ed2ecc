// SPDX-License-Identifier: GPL-2.0
/*
 * random_program FIRST_SEED COUNT: makes up programs, runs them and prints a
 * digest of each one's registers, memory and faults. Flags that the manual
 * leaves undefined are never read, so every correct machine prints the same.
 */
/* selftest: x86 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"
#include "random_program.h"

#define LENGTH	200	/* instructions */
#define ROUNDS	3	/* later rounds run from the block cache */
#define PAGE	4096
/* Operands lie around the end of a writable page; a read-only one and a hole follow. */
#define DATA	(RANDOM_CODE + RANDOM_CODE_SIZE)
#define EDGE	(DATA + PAGE)
#define WINDOW	128
#define STACK	(DATA + PAGE / 2)

enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, TF = 0x100, OF = 0x800 };
#define SZP	(SF | ZF | PF)
#define ALL	(CF | AF | OF | SZP)

enum {
	BYTE = 1,	/* the opcode less one is the byte form */
	IMM8 = 2,
	IMM = 4,	/* as wide as the operand, up to 32 bits */
	COND = 8,	/* the low four bits are a condition */
	BARE = 16,	/* no ModRM */
	REGISTER = 32,	/* no memory operand */
	LOCKS = 64,
	SHIFT = 128,	/* by a count that may be zero */
	WIDE = 256,	/* 32 or 64 bits only */
	ADDRESS = 512,	/* no register operand */
};

#define ANY -1

static const struct form {
	uint16_t opcode;
	int8_t extension;
	uint16_t shape, reads, sets, spoils;
} forms[] = {
#define ARITHMETIC(n, locks, reads, spoils)				\
	{ 8 * (n) + 1, ANY, BYTE | (locks), reads, ALL, spoils },	\
	{ 8 * (n) + 3, ANY, BYTE, reads, ALL, spoils },			\
	{ 0x81, n, BYTE | IMM | (locks), reads, ALL, spoils },		\
	{ 0x83, n, IMM8 | (locks), reads, ALL, spoils }
	ARITHMETIC(0, LOCKS, 0, 0), ARITHMETIC(1, LOCKS, 0, AF),	/* add, or */
	ARITHMETIC(2, 0, CF, 0), ARITHMETIC(3, 0, CF, 0),		/* adc, sbb */
	ARITHMETIC(4, LOCKS, 0, AF), ARITHMETIC(5, LOCKS, 0, 0),	/* and, sub */
	ARITHMETIC(6, LOCKS, 0, AF), ARITHMETIC(7, 0, 0, 0),		/* xor, cmp */
	{ 0x85, ANY, BYTE, 0, ALL, AF },			/* test */
	{ 0x87, ANY, BYTE },					/* xchg */
	{ 0x89, ANY, BYTE }, { 0x8b, ANY, BYTE },		/* mov */
	{ 0xc7, 0, BYTE | IMM }, { 0x8d, ANY, ADDRESS },	/* mov, lea */
	{ 0x63, ANY, WIDE }, { 0x0fb6, ANY }, { 0x0fb7, ANY, WIDE },
	{ 0x0fbe, ANY }, { 0x0fbf, ANY, WIDE },			/* extensions */
	{ 0x98, ANY, BARE }, { 0x99, ANY, BARE },
	{ 0xf5, ANY, BARE, CF }, { 0xf9, ANY, BARE, 0, CF },	/* cmc, stc */
	{ 0xff, 0, BYTE | LOCKS, 0, ALL & ~CF },		/* inc */
	{ 0xff, 1, BYTE | LOCKS, 0, ALL & ~CF },		/* dec */
	{ 0xf7, 2, BYTE }, { 0xf7, 3, BYTE, 0, ALL },		/* not, neg */
	{ 0xf7, 4, BYTE, 0, ALL, SZP | AF }, { 0xf7, 5, BYTE, 0, ALL, SZP | AF },
	{ 0xf7, 6, BYTE, 0, ALL, ALL }, { 0xf7, 7, BYTE, 0, ALL, ALL },	/* mul, div */
	{ 0x0faf, ANY, 0, 0, ALL, SZP | AF }, { 0x69, ANY, IMM, 0, ALL, SZP | AF },
	{ 0xd1, 4, BYTE, 0, ALL, AF }, { 0xd1, 5, BYTE, 0, ALL, AF },	/* shifts by one */
	{ 0xd1, 7, BYTE, 0, ALL, AF }, { 0xd1, 0, BYTE, 0, CF | OF },
	{ 0xc1, 4, BYTE | IMM8 | SHIFT, 0, 0, CF | OF | AF },
	{ 0xc1, 7, BYTE | IMM8 | SHIFT, 0, 0, CF | OF | AF },
	{ 0xc1, 1, BYTE | IMM8 | SHIFT, 0, 0, OF },
	{ 0xd3, 5, BYTE | SHIFT, 0, 0, CF | OF | AF }, { 0xd3, 0, BYTE | SHIFT, 0, 0, OF },
	{ 0x0fa4, ANY, WIDE | IMM8 | SHIFT, 0, 0, OF | AF },	/* shld */
	{ 0x0fa3, ANY, REGISTER, 0, CF, ALL & ~(CF | ZF) },	/* bt, bts, btc */
	{ 0x0fba, 5, IMM8 | LOCKS, 0, CF, ALL & ~(CF | ZF) },
	{ 0x0fbb, ANY, REGISTER, 0, CF, ALL & ~(CF | ZF) },
	{ 0x0fc1, ANY, BYTE | LOCKS, 0, ALL },			/* xadd */
	{ 0x0f40, ANY, COND }, { 0x0f90, 0, COND },		/* cmov, set */
	{ 0x0f40, ANY, COND }, { 0x0f90, 0, COND },
};

static const uint16_t condition_reads[] = {
	OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF
};

/* By offset in the code: what the fault handler needs to know. */
static struct {
	uint16_t defined;
	uint8_t length;
} sites[RANDOM_CODE_SIZE];

static uint8_t *const code = (uint8_t *)RANDOM_CODE;
static unsigned int used, defined, faults;
static uint64_t state, digest;

static uint64_t draw(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 32;
}

static unsigned int below(unsigned int limit)
{
	return (draw() >> 33) % limit;
}

/* Edges turn up far more often than chance would have them. */
static uint64_t draw_operand(void)
{
	return below(2) ? draw() : (1ULL << below(64)) - below(3);
}

static void emit(uint64_t bytes, unsigned int count)
{
	memcpy(code + used, &bytes, sizeof(bytes));
	used += count;
}

/* Never the stack pointer, or r15, which holds EDGE. */
static unsigned int draw_register(bool rex, bool all_bytes)
{
	unsigned int number = below(rex ? 15 : 8);

	return number == 4 && (rex || !all_bytes) ? 0 : number;
}

/* QEMU garbles the flags if an instruction gets as far as its store, and then faults. */
static int draw_displacement(bool uses_flags)
{
	static const int faulting[] = { PAGE + 8, -3, 8 };

	return below(12) ? (int)below(WINDOW - 8) - WINDOW : faulting[below(uses_flags ? 1 : 3)];
}

static bool flags_allow(unsigned int reads)
{
	return !(reads & ~defined);
}

static void emit_instruction(void)
{
	const struct form *form = &forms[below(sizeof(forms) / sizeof(*forms))];
	unsigned int shape = form->shape, condition = shape & COND ? below(16) : 0;
	bool byte = shape & BYTE && !below(4), rex = below(4), wide = rex && below(2);
	bool word = !byte && !wide && !(shape & WIDE) && !below(4);
	bool memory = shape & ADDRESS || (!(shape & (REGISTER | BARE)) && !below(3));
	unsigned int reg = form->extension == ANY ? draw_register(rex, byte) :
						    (unsigned int)form->extension;
	unsigned int rm = memory ? (rex ? 15 : 4) : draw_register(rex, byte);
	bool uses_flags = shape & COND || form->sets || form->spoils;
	bool atomic = form->opcode == 0x87;
	unsigned int start = used;

	if (!flags_allow(shape & COND ? condition_reads[condition / 2] : form->reads))
		return;
	if (memory && shape & LOCKS && !below(3)) {
		emit(0xf0, 1);
		atomic = true;
	}
	if (word)
		emit(0x66, 1);
	if (rex)
		emit(0x40 | wide << 3 | reg >> 3 << 2 | rm >> 3, 1);
	if (form->opcode > 0xff)
		emit(0x0f, 1);
	emit(form->opcode - byte + condition, 1);
	if (!(shape & BARE))
		emit((!memory ? 0xc0 : rex ? 0x80 : 0) | (reg & 7) << 3 | (rm & 7), 1);
	if (memory && !rex)
		emit(0x25, 1);
	/* With parallel CPUs, QEMU gets a misaligned atomic access wrong under the trap flag. */
	if (memory)
		emit((draw_displacement(uses_flags) & (atomic ? ~7 : ~0)) + (rex ? 0 : EDGE), 4);
	if (shape & (IMM | IMM8))
		emit(draw_operand(), shape & IMM8 || byte ? 1 : word ? 2 : 4);

	sites[start].length = used - start;
	sites[start].defined = shape & COND ? 0 : defined;
	defined = (defined | form->sets) & ~form->spoils;
}

static void emit_construct(void)
{
	unsigned int condition = below(16), start = used, before = defined;

	switch (below(12)) {
	case 0:
		if (!flags_allow(condition_reads[condition / 2]))
			break;
		emit(0x70 | condition, 2);
		emit_instruction();
		emit_instruction();
		code[start + 1] = used - start - 2;
		defined &= before;
		break;
	case 1:
		emit(0x50 | below(8), 1);
		emit_instruction();
		emit(0x58 | draw_register(false, false), 1);
		break;
	case 2:
		/* call 1f; jmp 2f; 1: ...; ret; 2: */
		emit(0x00eb00000002e8, 7);
		emit_instruction();
		emit(0xc3, 1);
		code[start + 6] = used - start - 7;
		break;
	case 3:
		emit(0xb848 | draw_register(false, false) << 8, 2);
		emit(draw_operand(), 8);
		break;
	default:
		emit_instruction();
	}
}

static void mix(uint64_t value)
{
	digest = random_digest(digest, value);
}

static void skip_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *reg = ((ucontext_t *)context)->uc_mcontext.gregs;
	unsigned long offset = reg[REG_RIP] - RANDOM_CODE;

	check(offset < used);
	for (int i = 0; i <= REG_RIP; i++)
		mix(reg[i]);
	mix(reg[REG_EFL] & (TF | sites[offset].defined));
	mix((uintptr_t)info->si_addr + signal + (info->si_code << 8));
	reg[REG_RIP] += sites[offset].length;
	reg[REG_EFL] &= ~ALL;
	faults++;
}

/* Registers come from, and go back to, 14 words and the flags on the program's stack. */
#define REGISTERS "rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14"
#define REVERSED "r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax"
#define SAVED_WORDS 15

void run_code(unsigned long stack, unsigned long edge, void *entry);
asm(".pushsection .text; .lcomm own_stack, 8; .lcomm own_entry, 8\n"
    "run_code: .irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
    "mov %rsp, own_stack(%rip); mov %rdx, own_entry(%rip); mov %rdi, %rsp; mov %rsi, %r15\n"
    ".irp r, " REGISTERS "; pop %\\r; .endr; popfq\n"
    "call *own_entry(%rip)\n"
    "pushfq; .irp r, " REVERSED "; push %\\r; .endr\n"
    "mov own_stack(%rip), %rsp\n"
    ".irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret; .popsection");

static void run_program(unsigned long seed)
{
	uint64_t *saved = (uint64_t *)STACK, *window = (uint64_t *)(EDGE - WINDOW);

	state = seed;
	used = faults = digest = 0;
	defined = ALL;
	for (int i = 0; i < LENGTH; i++)
		emit_construct();
	emit(0xc3, 1);
	for (int i = 0; i < WINDOW / 8; i++)
		window[i] = draw_operand();
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < SAVED_WORDS; i++)
			saved[i] = draw_operand();
		saved[SAVED_WORDS - 1] &= ALL;
		run_code(STACK, EDGE, code);
		saved[SAVED_WORDS - 1] &= ~ALL | defined;
		for (int i = 0; i < SAVED_WORDS; i++)
			mix(saved[i]);
		for (int i = 0; i < WINDOW / 8; i++)
			mix(window[i]);
	}
	printf("seed %lu: %u faults, digest %016lx\n", seed, faults, digest);
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	const stack_t alternate = { .ss_sp = stack, .ss_size = sizeof(stack) };
	const struct sigaction action = {
		.sa_sigaction = skip_fault,
		.sa_flags = SA_SIGINFO | SA_ONSTACK,
	};

	check(argc == 3);
	check(mmap(code, RANDOM_CODE_SIZE + 3 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == code);
	check(!mprotect((void *)DATA, PAGE, PROT_READ | PROT_WRITE));
	check(!mprotect((void *)EDGE, PAGE, PROT_READ));
	check(!mprotect((void *)(EDGE + PAGE), PAGE, PROT_NONE));
	check(!sigaltstack(&alternate, NULL));
	check(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGFPE, &action, NULL));
	for (long i = 0; i < atol(argv[2]); i++)
		run_program(atol(argv[1]) + i);
	return 0;
}
