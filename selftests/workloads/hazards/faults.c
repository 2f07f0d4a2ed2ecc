// SPDX-License-Identifier: GPL-2.0
/* Instructions that fault must do so exactly as they do untraced. */
#include <sys/prctl.h>

#include "hazard.h"

#define SECOND		(ARENA + PAGE)
#define KERNEL		0xffffffff81000000UL
#define NON_CANONICAL	0x8000000000000000UL

/* Work before the fault, so that it comes in the middle of a block. */
#define PREPARE "mov $0x1111, %eax; mov $0x2222, %ecx; add %rax, %rcx; cmp %rax, %rcx;"

SNIPPET(load, PREPARE, "mov (%rdi), %rax", "");
SNIPPET(store, PREPARE, "mov %rcx, (%rdi)", "");
SNIPPET(modify, PREPARE, "add %rcx, (%rdi)", "");
SNIPPET(exchange, PREPARE, "lock xadd %rcx, (%rdi)", "");
SNIPPET(pop_to, PREPARE "mov %rsp, %r8; push %rcx", "popq (%rdi)", "mov %r8, %rsp");
SNIPPET(push_to, PREPARE "mov %rsp, %r8; lea 8(%rdi), %rsp", "push %rcx", "mov %r8, %rsp");
SNIPPET(call_to, PREPARE "mov %rsp, %r8; lea 8(%rdi), %rsp", "call 1f", "1: mov %r8, %rsp");
SNIPPET(move_if_not, PREPARE, "cmove (%rdi), %rax", "");
SNIPPET(load_aligned, PREPARE, "movaps (%rdi), %xmm0", "");
SNIPPET(load_vector, PREPARE, "vmovdqu (%rdi), %ymm0", "");
SNIPPET(store_vector, PREPARE, "movups %xmm0, (%rdi)", "");
SNIPPET(jump, PREPARE, "jmp *%rdi", "");
SNIPPET(divide, PREPARE "mov $1, %edx", "div %rdi", "");
SNIPPET(undefined, PREPARE, "ud2", "");
SNIPPET(bad_lock, PREPARE, ".byte 0xf0, 0x48, 0x01, 0xc1", "");
SNIPPET(too_long, PREPARE, ".fill 15, 1, 0x66; nop", "");
SNIPPET(privileged, PREPARE, "hlt", "");
SNIPPET(after_syscall, "mov $500, %eax; syscall", "mov (%rdi), %rax", "");
SNIPPET(after_mov_ss, PREPARE "mov %ss, %edx; mov %edx, %ss", "mov (%rdi), %rax", "");
SNIPPET(timestamp, PREPARE, "rdtsc", "");
SNIPPET(checked_load, "pushfq; orl $0x40000, (%rsp); popfq", "mov (%rdi), %rax",
	"pushfq; andl $~0x40000, (%rsp); popfq");

static unsigned long fault_ip, recovery;
static unsigned int fault_count;

static void report_and_skip(int signal, siginfo_t *info, void *context)
{
	greg_t *reg = registers(context);

	asm volatile("add $-128, %rsp; pushfq; andl $~0x40000, (%rsp); popfq; sub $-128, %rsp");
	saw("signal %d code %d address %p trap %lld error %#llx", signal, info->si_code,
	    info->si_addr, reg[REG_TRAPNO], reg[REG_ERR]);
	saw("ip %#llx flags %#llx rax %#llx rcx %#llx", reg[REG_RIP], reg[REG_EFL], reg[REG_RAX],
	    reg[REG_RCX]);
	if (recovery == NEXT(pop_to) || recovery == NEXT(push_to) || recovery == NEXT(call_to))
		saw("rsp %#llx", reg[REG_RSP] - (recovery == NEXT(pop_to) ? reg[REG_R8] : 0));
	fault_ip = reg[REG_RIP];
	fault_count++;
	reg[REG_RIP] = recovery;
}

static void catch_faults(handler_fn *handler)
{
	static char stack[1 << 16];
	const stack_t alternate = { .ss_sp = stack, .ss_size = sizeof(stack) };
	const struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_ONSTACK,
	};

	check(!sigaltstack(&alternate, NULL));
	check(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
	check(!sigaction(SIGILL, &action, NULL) && !sigaction(SIGFPE, &action, NULL));
}

static void expect_fault(snippet_fn *code, unsigned long argument, unsigned long at,
			 unsigned long next)
{
	catch_faults(report_and_skip);
	recovery = next;
	code(argument, 0, 0);
	check_equal(fault_count, 1);
	check_equal(fault_ip, at);
	claim(CLAIM_FAULTS, at, 0, 1);
	claim_runs(at, 0);
	claim_runs(next, 1);
}

/* Two present pages of "nop", of which the first allows everything. */
static unsigned char *two_pages(int second)
{
	unsigned char *pages = memset(map_arena(2, RWX), 0x90, 2 * PAGE);

	protect(SECOND, second);
	return pages;
}

#define FAULTS(name, code, second, argument)				\
	HAZARD(fault_##name)						\
	{								\
		const unsigned char *pages = two_pages(second);		\
									\
		expect_fault(code, argument, AT(code), NEXT(code));	\
		check(!memcmp(pages, pages + PAGE - 16, 16));		\
	}

FAULTS(null, load, RW, 0)
FAULTS(no_access, load, PROT_NONE, SECOND)
FAULTS(read_only, store, PROT_READ, SECOND)
FAULTS(modify, modify, PROT_READ, SECOND)
FAULTS(locked, exchange, PROT_READ, SECOND)
FAULTS(straddling_load, load, PROT_NONE, SECOND - 4)
FAULTS(straddling_store, store, PROT_READ, SECOND - 4)
FAULTS(straddling_modify, modify, PROT_READ, SECOND - 4)
FAULTS(pop, pop_to, PROT_READ, SECOND)
FAULTS(push, push_to, PROT_READ, SECOND)
FAULTS(call, call_to, PROT_READ, SECOND)
FAULTS(untaken_cmov, move_if_not, PROT_NONE, SECOND)
FAULTS(misaligned_vector, load_aligned, RW, SECOND + 1)
FAULTS(straddling_vector, load_vector, PROT_NONE, SECOND - 31)
FAULTS(read_only_vector, store_vector, PROT_READ, SECOND)
FAULTS(kernel_load, load, RW, KERNEL)
FAULTS(kernel_store, store, RW, KERNEL)
FAULTS(non_canonical, load, RW, NON_CANONICAL)
FAULTS(divide_by_zero, divide, RW, 0)
FAULTS(divide_overflow, divide, RW, 1)
FAULTS(undefined, undefined, RW, 0)
FAULTS(bad_lock, bad_lock, RW, 0)
FAULTS(too_long, too_long, RW, 0)
FAULTS(privileged, privileged, RW, 0)
FAULTS(after_syscall, after_syscall, RW, 0)
FAULTS(after_mov_ss, after_mov_ss, RW, 0)

HAZARD(fault_fetch_not_executable)
{
	two_pages(RW);
	expect_fault(jump, SECOND, SECOND, NEXT(jump));
}

HAZARD(fault_fetch_runs_off_page)
{
	two_pages(RW);
	expect_fault(jump, SECOND - 3, SECOND, NEXT(jump));
	claim_runs(SECOND - 1, 1);
}

HAZARD(fault_fetch_straddles)
{
	two_pages(RW)[PAGE - 2] = 0xb8;		/* mov $imm32, %eax */
	expect_fault(jump, SECOND - 4, SECOND - 2, NEXT(jump));
	claim_runs(SECOND - 3, 1);
}

HAZARD(fault_fetch_kernel)
{
	expect_fault(jump, KERNEL, KERNEL, NEXT(jump));
}

HAZARD(fault_past_end_of_file)
{
	check(mmap((void *)ARENA, PAGE, RW, MAP_SHARED | MAP_FIXED, memfd_create("empty", 0), 0) ==
	      (void *)ARENA);
	expect_fault(load, ARENA, AT(load), NEXT(load));
}

HAZARD(fault_rdtsc_forbidden)
{
	check(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	catch_faults(report_and_skip);
	recovery = NEXT(timestamp);
	timestamp(0, 0, 0);
	/* QEMU ignores CR4.TSD, so only the likeness to an untraced run counts. */
	claim_runs(AT(timestamp), !fault_count);
}

HAZARD(fault_alignment_check)
{
	two_pages(RW);
	catch_faults(report_and_skip);
	recovery = NEXT(checked_load);
	checked_load(ARENA + 1, 0, 0);
	/* Nor does it check alignment. */
	claim_runs(AT(checked_load), !fault_count);
}

static void key_second_page(int protection, unsigned int rights)
{
	int key = pkey_alloc(0, rights);

	check(key > 0);
	two_pages(RW)[0] = 0x90;
	check(!pkey_mprotect((void *)SECOND, PAGE, protection, key));
}

HAZARD(fault_key_denies_write)
{
	key_second_page(RW, PKEY_DISABLE_WRITE);
	check_equal(load(SECOND, 0, 0), 0x9090909090909090);
	expect_fault(store, SECOND, AT(store), NEXT(store));
}

/* The page table allows these, so the interpreter learns of the fault only by trying. */
#define KEY_FAULTS(name, code, rights)					\
	HAZARD(fault_key_denies_##name)					\
	{								\
		key_second_page(RW, rights);				\
		expect_fault(code, SECOND, AT(code), NEXT(code));	\
	}

KEY_FAULTS(access, load, PKEY_DISABLE_ACCESS)
KEY_FAULTS(modify, modify, PKEY_DISABLE_WRITE)
KEY_FAULTS(locked, exchange, PKEY_DISABLE_WRITE)
KEY_FAULTS(vector_load, load_vector, PKEY_DISABLE_ACCESS)
KEY_FAULTS(vector_store, store_vector, PKEY_DISABLE_WRITE)

/* With protection keys such a page cannot be read, not even for its code. */
HAZARD(execute_only)
{
	two_pages(RW)[PAGE + 2] = 0xc3;
	protect(SECOND, PROT_EXEC);
	check_equal(jump(SECOND, 0, 0), 0x1111);
	claim(CLAIM_CODE, SECOND + 2, 0xc3, 1);
}

static void allow_and_retry(int signal, siginfo_t *info, void *context)
{
	protect((unsigned long)info->si_addr, RWX);
	fault_count++;
}

HAZARD(fault_retried)
{
	const unsigned char *pages = two_pages(PROT_READ);

	catch_faults(allow_and_retry);
	modify(SECOND, 0, 0);
	check_equal(fault_count, 1);
	check(!memcmp(pages + PAGE, "\xc3\xc3\x90", 3));
	claim_snippet(modify, 1);
	claim(CLAIM_FAULTS, AT(modify), 0, 1);
	claim(CLAIM_WRITES, AT(modify), SECOND, 8);
}

HAZARD(demand_paging)
{
	map_arena(16, RW);
	for (int page = 0; page < 16; page += 2)
		modify(ARENA + page * PAGE + PAGE - 4, 0, 0);
	claim_snippet(modify, 8);
	claim(CLAIM_FAULTS, AT(modify), 0, 0);
}

HAZARD(copy_on_write)
{
	const unsigned char *pages = two_pages(RW);
	pid_t child = fork();

	if (!child)
		_exit(store(SECOND, 0, 0) != 0x1111 || pages[PAGE] != 0x33);
	expect_success(child);
	check_equal(pages[PAGE], 0x90);
	claim_snippet(store, 1);
}

#define HOT_FAULTS	4
#define HOT_CALLS	1500	/* for each fault */

/* No branch tells the call that faults from the others, so it takes the same copies. */
static void __attribute__((noipa)) call_hot(snippet_fn *code, unsigned long good, unsigned long bad)
{
	const volatile unsigned long arguments[] = { good, bad };

	for (int i = 1; i <= HOT_CALLS; i++)
		code(arguments[i / HOT_CALLS], 0, 0);
}

#define FAULTS_WHEN_HOT(name, code, second, good, bad)				\
	HAZARD(hot_fault_##name)						\
	{									\
		two_pages(second);						\
		catch_faults(report_and_skip);					\
		recovery = NEXT(code);						\
		for (int i = 0; i < HOT_FAULTS; i++)				\
			call_hot(code, good, bad);				\
		check_equal(fault_count, HOT_FAULTS);				\
		claim(CLAIM_FAULTS, fault_ip, 0, HOT_FAULTS);			\
		claim_runs(NEXT(code), HOT_FAULTS * HOT_CALLS);			\
	}

static unsigned long past_end_of_file(void)
{
	check(mmap((void *)SECOND, PAGE, RW, MAP_SHARED | MAP_FIXED, memfd_create("empty", 0), 0) ==
	      (void *)SECOND);
	return SECOND;
}

/* Only AMD's processors before Zen have this instruction. */
SNIPPET(lacking, PREPARE "test %rdi, %rdi; jz lacking_next; nop", "vprotb $1, %xmm0, %xmm0", "");
SNIPPET(return_to, PREPARE "push %rdi", "ret", "");

FAULTS_WHEN_HOT(load, load, PROT_NONE, ARENA, SECOND)
FAULTS_WHEN_HOT(modify, modify, PROT_READ, ARENA, SECOND - 4)
FAULTS_WHEN_HOT(modify_no_access, modify, PROT_NONE, ARENA, SECOND)
FAULTS_WHEN_HOT(locked, exchange, PROT_READ, ARENA, SECOND)
FAULTS_WHEN_HOT(pop, pop_to, PROT_READ, ARENA, SECOND)
FAULTS_WHEN_HOT(call, call_to, PROT_READ, ARENA, SECOND)
FAULTS_WHEN_HOT(misaligned_vector, load_aligned, RW, SECOND, SECOND + 1)
FAULTS_WHEN_HOT(non_canonical, store, RW, ARENA, NON_CANONICAL)
FAULTS_WHEN_HOT(past_end_of_file, load, RW, ARENA, past_end_of_file())
FAULTS_WHEN_HOT(divide, divide, RW, 2, 0)
FAULTS_WHEN_HOT(lacking_instruction, lacking, RW, 0, 1)
FAULTS_WHEN_HOT(smashed_return, return_to, RW, NEXT(return_to), SECOND + 8 * PAGE)

static void note_and_allow(int signal, siginfo_t *info, void *context)
{
	saw("ip %#llx address %p", registers(context)[REG_RIP], info->si_addr);
	protect(SECOND, RW);
}

HAZARD(hot_fault_retried)
{
	unsigned long *words = (unsigned long *)map_arena(2, RW);

	catch_faults(note_and_allow);
	for (int i = 0; i < HOT_FAULTS; i++) {
		protect(SECOND, PROT_READ);
		call_hot(modify, ARENA, SECOND);
	}
	check_equal(words[0], 0x3333 * HOT_FAULTS * (HOT_CALLS - 1));
	check_equal(words[PAGE / 8], 0x3333 * HOT_FAULTS);
	claim(CLAIM_FAULTS, AT(modify), 0, HOT_FAULTS);
	claim_snippet(modify, HOT_FAULTS * HOT_CALLS);
}

/* A processor faults at the return, with the stack as it was. QEMU faults after it. */
static void mend_return(int signal, siginfo_t *info, void *context)
{
	greg_t *reg = registers(context);

	fault_count++;
	if (reg[REG_RIP] != (greg_t)NON_CANONICAL) {
		check_equal(reg[REG_RIP], AT(return_to));
		check_equal(*(unsigned long *)reg[REG_RSP], NON_CANONICAL);
		reg[REG_RSP] += 8;
	}
	reg[REG_RIP] = NEXT(return_to);
}

HAZARD(hot_fault_non_canonical_return)
{
	catch_faults(mend_return);
	for (int i = 0; i < HOT_FAULTS; i++)
		call_hot(return_to, NEXT(return_to), NON_CANONICAL);
	check_equal(fault_count, HOT_FAULTS);
	claim_runs(NEXT(return_to), HOT_FAULTS * HOT_CALLS);
}
