// SPDX-License-Identifier: GPL-2.0
/* One signal's handler swaps the test's context for the instruction's, and the next swaps back. */
#include <asm/prctl.h>
#include <err.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "processor.h"

#define GS_BASE		0x3000
#define TRAP_FLAG	0x100
#define ALIGNMENT_FLAG	0x40000
#define RESUME_FLAG	0x10000
/* NT and ID, which the return from a handler does not restore */
#define STICKY_FLAGS	0x204000
#define SSE_AND_AVX	6

static const int places[] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_EFL,
};

static struct state *volatile stepping;
static volatile bool entered;
static volatile int raised;
static gregset_t own_registers;
static struct _xstate own_vectors;

static void clear_flags(uint64_t flags)
{
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~flags);
}

static void enter(mcontext_t *context, struct _xstate *vectors)
{
	memcpy(own_registers, context->gregs, sizeof(own_registers));
	own_vectors = *vectors;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		context->gregs[places[i]] = stepping->values[i];
	context->gregs[REG_EFL] |= TRAP_FLAG;
	context->gregs[REG_RIP] = CODE;
	for (size_t i = 0; i < YMM_COUNT; i++) {
		memcpy(&vectors->fpstate._xmm[i], stepping->vectors[i], 16);
		memcpy(&vectors->ymmh.ymmh_space[4 * i], stepping->vectors[i] + 16, 16);
	}
	vectors->xstate_hdr.xstate_bv |= SSE_AND_AVX;
}

static void leave(mcontext_t *context, struct _xstate *vectors)
{
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		stepping->values[i] = context->gregs[places[i]];
	stepping->values[ITRACE_X86_FLAGS] &= ~(TRAP_FLAG | RESUME_FLAG);
	stepping->values[ITRACE_X86_RIP] = context->gregs[REG_RIP];
	memset(stepping->vectors, 0, sizeof(stepping->vectors));
	for (size_t i = 0; i < YMM_COUNT; i++) {
		memcpy(stepping->vectors[i], &vectors->fpstate._xmm[i], 16);
		if (vectors->xstate_hdr.xstate_bv & 4)
			memcpy(stepping->vectors[i] + 16, &vectors->ymmh.ymmh_space[4 * i], 16);
	}
	memcpy(context->gregs, own_registers, sizeof(own_registers));
	*vectors = own_vectors;
}

static bool is_string_instruction(void)
{
	const uint8_t *code = (const uint8_t *)CODE;

	while ((*code & 0xf0) == 0x40 || (*code & 0xfc) == 0x64 || (*code & 0xfc) == 0xf0 ||
	       (*code & 0xe7) == 0x26)
		code++;
	return *code >= 0xa4 && *code <= 0xaf;
}

static void on_signal(int number, siginfo_t *info, void *data)
{
	mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;

	/* popf may have set it, and the kernel leaves it to the handler. */
	clear_flags(ALIGNMENT_FLAG);
	if (!stepping) {
		signal(number, SIG_DFL);
	} else if (!entered) {
		entered = true;
		enter(context, (struct _xstate *)context->fpregs);
	} else if (number != SIGTRAP || context->gregs[REG_RIP] != CODE || !is_string_instruction()) {
		raised = number == SIGTRAP ? 0 : number;
		leave(context, (struct _xstate *)context->fpregs);
		stepping = NULL;
	}
}

int processor_step(struct state *state)
{
	entered = false;
	stepping = state;
	asm volatile("int3" : : : "memory");
	clear_flags(STICKY_FLAGS);
	return raised;
}

static void map(uintptr_t address, int protection)
{
	if (mmap((void *)address, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
		 -1, 0) == MAP_FAILED)
		err(1, "mmap");
}

struct state processor_start(void)
{
	static const int signals[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	static uint8_t signal_stack[1 << 17];
	const stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };
	const struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	struct state state = { .values[ITRACE_X86_GS_BASE] = GS_BASE };

	map(CODE, PROT_READ | PROT_WRITE | PROT_EXEC);
	map(WINDOW, PROT_READ | PROT_WRITE);
	if (syscall(SYS_arch_prctl, ARCH_GET_FS, &state.values[ITRACE_X86_FS_BASE]) ||
	    syscall(SYS_arch_prctl, ARCH_SET_GS, GS_BASE) || sigaltstack(&stack, NULL))
		err(1, "segment bases and signal stack");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
	return state;
}
