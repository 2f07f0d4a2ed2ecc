// SPDX-License-Identifier: GPL-2.0

#include <cpuid.h>
#include <setjmp.h>
#include <asm/processor-flags.h>

#include "stepper.h"

#define LEGACY_STATE	offsetof(struct _libc_fpstate, __glibc_reserved1)
#define HEADER		sizeof(struct _libc_fpstate)

enum part { PART_YMM = 2, PART_OPMASK = 5, PART_ZMM, PART_HIGH_ZMM, NR_PARTS };

static const int signals[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGFPE, SIGILL };
static const int slots[X86_NR_GPRS] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static struct { unsigned int size, offset; } parts[NR_PARTS];
static u64 present;

static bool (*looker)(const struct whole_state *now, int signal, u64 addr);
static const struct whole_state *pending;
static struct whole_state now;
static struct sigaction others[ARRAY_SIZE(signals)];
static sigjmp_buf done;

static void find_parts(void)
{
	unsigned int low, high, unused[2];

	asm volatile("xgetbv" : "=a" (low), "=d" (high) : "c" (0));
	present = low & ((1 << NR_PARTS) - 1) & ~0x18;
	for (unsigned int i = PART_YMM; i < NR_PARTS; i++)
		if (present & 1 << i)
			__cpuid_count(0xd, i, parts[i].size, parts[i].offset, unused[0], unused[1]);
}

static void copy_extended(u8 *to, const u8 *from)
{
	memcpy(to, from, LEGACY_STATE);
	for (unsigned int i = PART_YMM; i < NR_PARTS; i++)
		memcpy(to + parts[i].offset, from + parts[i].offset, parts[i].size);
}

static void randomize_words(void *start, unsigned int size, bool small)
{
	for (u64 *word = start; size; size -= sizeof(*word))
		*word++ = small ? (random_below(4) ? 0 : -32ULL) + random_below(24) :
				  random_vector_word();
}

void randomize_extended(struct whole_state *state, bool small)
{
	struct _libc_fpstate *legacy = &state->legacy;

	if (!present)
		find_parts();
	/* Six of the x87's registers are in use, and its exceptions are masked. */
	*legacy = (struct _libc_fpstate) { .cwd = 0x37f, .swd = 2 << 11, .ftw = 0xfc };
	legacy->mxcsr = MXCSR_DEFAULT | (random_bits() & random_bits() & 0xe07f);
	for (unsigned int i = 0; i < ARRAY_SIZE(legacy->_st); i++) {
		long double number = (s32)random_bits() / 1000.0L;

		memcpy(&legacy->_st[i], &number, 10);
	}
	randomize_words(legacy->_xmm, sizeof(legacy->_xmm), small);
	for (unsigned int i = PART_YMM; i < NR_PARTS; i++)
		randomize_words(state->xsave + parts[i].offset, parts[i].size,
				small && i != PART_OPMASK);
}

bool same_extended(const struct whole_state *a, const struct whole_state *b)
{
	for (unsigned int i = PART_YMM; i < NR_PARTS; i++)
		if (memcmp(a->xsave + parts[i].offset, b->xsave + parts[i].offset, parts[i].size))
			return false;
	return !memcmp(a->xsave, b->xsave, LEGACY_STATE);
}

void read_vector_of(const struct whole_state *state, unsigned int number, void *to,
		    unsigned int size)
{
	u8 bytes[64];

	if (number < 16) {
		memcpy(bytes, &state->legacy._xmm[number], 16);
		memcpy(bytes + 16, state->xsave + parts[PART_YMM].offset + 16 * number, 16);
		memcpy(bytes + 32, state->xsave + parts[PART_ZMM].offset + 32 * number, 32);
	} else {
		memcpy(bytes, state->xsave + parts[PART_HIGH_ZMM].offset + 64 * (number - 16), 64);
	}
	memcpy(to, bytes, size);
}

u64 mask_of(const struct whole_state *state, const struct x86_lanes *lanes)
{
	u8 signs[32];
	u64 mask = 0;

	if (lanes->mask_file == X86_MASK_OPMASK)
		return ((const u64 *)(state->xsave + parts[PART_OPMASK].offset))[lanes->mask];
	read_vector_of(state, lanes->mask, signs, sizeof(signs));
	for (unsigned int i = 0; i < lanes->count; i++)
		mask |= (u64)(signs[(i + 1) * lanes->element_size - 1] >> 7) << i;
	return mask;
}

static void install(mcontext_t *frame, const struct whole_state *state)
{
	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		frame->gregs[slots[i]] = state->regs.gpr[i];
	frame->gregs[REG_RIP] = state->regs.ip;
	frame->gregs[REG_EFL] = state->regs.flags | X86_EFLAGS_TF;
	copy_extended((u8 *)frame->fpregs, state->xsave);
	*(u64 *)((u8 *)frame->fpregs + HEADER) |= present;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	mcontext_t *frame = &((ucontext_t *)context)->uc_mcontext;

	if (pending) {
		install(frame, pending);
		now.regs = pending->regs;
		pending = NULL;
	}
	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		now.regs.gpr[i] = frame->gregs[slots[i]];
	now.regs.ip = frame->gregs[REG_RIP];
	now.regs.flags = frame->gregs[REG_EFL] & ~(X86_EFLAGS_TF | X86_EFLAGS_RF);
	copy_extended(now.xsave, (const u8 *)frame->fpregs);
	now.legacy.mxcr_mask = 0;

	if (number != SIGTRAP)
		looker(&now, number, (u64)info->si_addr);
	if (number != SIGTRAP || !looker(&now, 0, 0))
		siglongjmp(done, 1);
}

void step_through(const struct whole_state *start,
		  bool (*look)(const struct whole_state *now, int signal, u64 addr))
{
	const struct sigaction action = {
		.sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER,
	};

	for (unsigned int i = 0; !looker && i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, &others[i]);
	looker = look;
	pending = start;
	if (!sigsetjmp(done, false))
		asm volatile("int3" : : : "memory");
}

void stepping_done(void)
{
	for (unsigned int i = 0; looker && i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &others[i], NULL);
	looker = NULL;
}
