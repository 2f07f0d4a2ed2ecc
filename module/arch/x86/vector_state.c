// SPDX-License-Identifier: GPL-2.0

#include <linux/sched.h>

#include <asm/cpufeature.h>
#include <asm/fpu/xcr.h>
#include <asm/fpu/xstate.h>
#include <asm/processor.h>

#include "compat.h"
#include "vector_state.h"

#define CPUID_XSAVE	0xd
#define NR_COMPONENTS	32

/* The offsets are those of the standard format. */
static struct {
	u32 size, offset;
	bool aligned;
} components[NR_COMPONENTS] __ro_after_init;
static u64 enabled_features __ro_after_init;

void x86_vector_state_init(void)
{
	unsigned int i, flags, unused;

	if (!cpu_feature_enabled(X86_FEATURE_XSAVE))
		return;
	enabled_features = xgetbv(XCR_XFEATURE_ENABLED_MASK);
	for (i = XFEATURE_YMM; i < NR_COMPONENTS; i++) {
		cpuid_count(CPUID_XSAVE, i, &components[i].size, &components[i].offset, &flags,
			    &unused);
		components[i].aligned = flags & BIT(1);
	}
}

size_t x86_xsave_size(u64 features, bool compacted)
{
	size_t size = sizeof(struct xregs_state);
	unsigned int i;

	features &= enabled_features;
	if (features >> NR_COMPONENTS)
		return 0;
	for (i = XFEATURE_YMM; i < NR_COMPONENTS; i++) {
		if (!(features & BIT_ULL(i)))
			continue;
		if (compacted)
			size = ALIGN(size, components[i].aligned ? 64 : 1) + components[i].size;
		else
			size = max_t(size_t, size, components[i].offset + components[i].size);
	}
	return size;
}

/* NULL while the registers are in the processor. */
static const union fpregs_state *saved_state(void)
{
	lockdep_assert_irqs_disabled();
	if (!test_thread_flag(TIF_NEED_FPU_LOAD))
		return NULL;
	return &itrace_x86_task_fpu(current)->fpstate->regs;
}

/* Otherwise it is all zeros, whatever its bytes are. */
static bool holds(const union fpregs_state *state, enum xfeature feature)
{
	if (!cpu_feature_enabled(X86_FEATURE_XSAVE))
		return feature <= XFEATURE_SSE;
	return state->xsave.header.xfeatures & BIT_ULL(feature);
}

static unsigned int offset_of(const union fpregs_state *state, enum xfeature feature)
{
	u64 present = state->xsave.header.xcomp_bv;
	unsigned int i, offset = sizeof(state->xsave);

	if (feature == XFEATURE_SSE)
		return offsetof(struct fxregs_state, xmm_space);
	if (!(present & XCOMP_BV_COMPACTED_FORMAT))
		return components[feature].offset;
	for (i = XFEATURE_YMM; i <= feature; i++) {
		if (!(present & BIT_ULL(i)))
			continue;
		if (components[i].aligned)
			offset = ALIGN(offset, 64);
		if (i < feature)
			offset += components[i].size;
	}
	return offset;
}

/* Copies one of a component's registers, which have @size bytes each, if it holds any. */
static void copy_saved(void *to, const union fpregs_state *state, enum xfeature feature,
		       unsigned int number, unsigned int size)
{
	if (holds(state, feature))
		memcpy(to, (const u8 *)state + offset_of(state, feature) + number * size, size);
}

static void read_saved_vector(const union fpregs_state *state, unsigned int number, u8 *to)
{
	if (number >= 16) {
		copy_saved(to, state, XFEATURE_Hi16_ZMM, number % 16, 64);
		return;
	}
	copy_saved(to, state, XFEATURE_SSE, number % 16, 16);
	copy_saved(to + 16, state, XFEATURE_YMM, number % 16, 16);
	copy_saved(to + 32, state, XFEATURE_ZMM_Hi256, number % 16, 32);
}

#define UP_TO_7		"0,1,2,3,4,5,6,7"
#define UP_TO_15	UP_TO_7 ",8,9,10,11,12,13,14,15"
#define UP_TO_31	UP_TO_15 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* Stores register @number at @to, by @move, which ends in the name of its file. */
#define STORE_REGISTER(move, numbers, number, to)					\
	asm volatile(".irp n, " numbers "\n"						\
		     "cmp $\\n, %0; jne 1f; " move "\\n, (%1); jmp 2f; 1:\n"		\
		     ".endr; 2:" : : "r" (number), "r" (to) : "memory", "cc")

/* By the narrowest instruction that will do, as wide ones can lower the clock. */
static void read_live_vector(unsigned int number, u8 *to, unsigned int size)
{
	if ((number >= 16 || size > 32) && cpu_feature_enabled(X86_FEATURE_AVX512F))
		STORE_REGISTER("vmovdqu64 %%zmm", UP_TO_31, number, to);
	else if (cpu_feature_enabled(X86_FEATURE_AVX))
		STORE_REGISTER("vmovdqu %%ymm", UP_TO_15, number, to);
	else
		STORE_REGISTER("movdqu %%xmm", UP_TO_15, number, to);
}

void x86_read_vector(unsigned int number, void *to, unsigned int size)
{
	const union fpregs_state *state = saved_state();
	u8 bytes[X86_VECTOR_MAX] = {};

	if (state)
		read_saved_vector(state, number, bytes);
	else
		read_live_vector(number, bytes, size);
	memcpy(to, bytes, min_t(size_t, size, sizeof(bytes)));
}

u64 x86_read_opmask(unsigned int number)
{
	const union fpregs_state *state = saved_state();
	u64 mask = 0;

	if (state)
		copy_saved(&mask, state, XFEATURE_OPMASK, number % 8, sizeof(mask));
	else if (cpu_feature_enabled(X86_FEATURE_AVX512BW))
		STORE_REGISTER("kmovq %%k", UP_TO_7, number, &mask);
	else if (cpu_feature_enabled(X86_FEATURE_AVX512F))
		STORE_REGISTER("kmovw %%k", UP_TO_7, number, &mask);
	return mask;
}

/* The image has the x87's stack from its top, and MMX numbers the registers themselves. */
static u64 mmx_in(const struct fxregs_state *image, unsigned int number)
{
	unsigned int top = image->swd >> 11;
	u64 value;

	memcpy(&value, &image->st_space[(number - top) % 8 * 4], sizeof(value));
	return value;
}

u64 x86_read_mmx(unsigned int number)
{
	const union fpregs_state *state = saved_state();
	u8 room[sizeof(struct fxregs_state) + 15];
	struct fxregs_state *image = (void *)PTR_ALIGN(&room[0], 16);

	if (state)
		return holds(state, XFEATURE_FP) ? mmx_in(&state->fxsave, number) : 0;
	/* An MMX move would change the x87's state, and raise its pending exception. */
	asm volatile("fxsaveq %0" : "=m" (*image));
	return mmx_in(image, number);
}

void x86_edit_x87(bool (*edit)(struct fxregs_state *image, void *data), void *data)
{
	union fpregs_state *state = (union fpregs_state *)saved_state();
	u8 room[sizeof(struct fxregs_state) + 15];
	struct fxregs_state *image = (void *)PTR_ALIGN(&room[0], 16);

	if (state) {
		if (holds(state, XFEATURE_FP))
			edit(&state->fxsave, data);
		return;
	}
	asm volatile("fxsaveq %0" : "=m" (*image));
	if (edit(image, data))
		asm volatile("fxrstorq %0" : : "m" (*image));
}
