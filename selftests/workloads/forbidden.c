// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the forbidden access named on the command line, a few times, each at the
 * end of a run of plain instructions. Prints all that the handler is told.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

#define PAGE		4096
#define ROUNDS		3
#define KERNEL_TEXT	((char *)0xffffffff81000000)

/* Gives every register and flag a known value, with the address in rdi. */
#define ATTEMPT(name, instruction)							\
	void name(void *address);							\
	asm(".pushsection .text; .type " #name ", @function\n" #name ":\n"		\
		"mov $100, %ecx; 1: dec %ecx; jnz 1b\n"					\
		".irp reg, rax, rbx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n" \
		"lea 0x1111(%rcx), %rcx; mov %rcx, %\\reg\n"				\
		".endr\n"								\
		"cmp %rbx, %rax\n" instruction "\n"					\
		"ud2; .size " #name ", . - " #name "; .popsection")

ATTEMPT(jump_to, "jmp *%rdi");
ATTEMPT(store_to, "add %rax, (%rdi)");
ATTEMPT(load_from, "mov (%rdi), %rax");

static char pages[2 * PAGE] __attribute__((aligned(PAGE))), original[2 * PAGE];
static sigjmp_buf recovery;

static void report(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	printf("signal %d code %d ip %#llx address %p registers", signal, info->si_code,
	       registers[REG_RIP], info->si_addr);
	for (int i = 0; i < NGREG; i++)
		printf(" %llx", registers[i]);
	printf("\n");
	siglongjmp(recovery, 1);
}

static const struct attempt {
	const char *name;
	void (*access)(void *address);
	char *address;
} attempts[] = {
	{ "execute-data", jump_to, pages },
	{ "store-read-only", store_to, pages + PAGE },
	{ "store-into-read-only", store_to, pages + PAGE - 4 },
	{ "load-kernel", load_from, KERNEL_TEXT },
	{ "store-kernel", store_to, KERNEL_TEXT },
	{ "execute-kernel", jump_to, KERNEL_TEXT },
};

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = report, .sa_flags = SA_SIGINFO };
	const struct attempt *volatile attempt = NULL;
	static int round;

	check(argc == 2);
	for (size_t i = 0; i < sizeof(attempts) / sizeof(*attempts); i++)
		if (!strcmp(argv[1], attempts[i].name))
			attempt = &attempts[i];
	check(attempt);

	/* Valid code, so that only the page's rights can stop it: "push %rax". */
	memset(pages, 0x50, sizeof(pages));
	memcpy(original, pages, sizeof(pages));
	check(!mprotect(pages + PAGE, PAGE, PROT_READ));
	check(!sigaction(SIGSEGV, &action, NULL));

	sigsetjmp(recovery, 1);
	if (round++ < ROUNDS)
		attempt->access(attempt->address);
	check(!memcmp(pages, original, sizeof(pages)));
	return 0;
}
