/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The vector ops. An operation runs as an instance compiled in here, under the
 * program's MXCSR, so rounding, flags and NaNs are the processor's own.
 *
 * Third, first and second are in registers 0, 1 and 2, and the result in 0.
 * The compiler uses no vector register, so they last from one asm to the next.
 */
#ifndef ITRACE_X86_VECTOR_H
#define ITRACE_X86_VECTOR_H

#include "native.h"

#define DO(text)		({ asm volatile(text : : : "ax", "cx", "cc"); })
#define DO_WITH(text, number)	({ asm volatile(text : : "i" (number) : "ax", "cx", "cc"); })
#define DO_AT(text, pointer)	({ asm volatile(text : : "r" (pointer) : "memory"); })

/* An instance for each value of the immediate's low bits. */
#define BY_BITS_1(text, n)	(imm & 1 ? DO_WITH(text, (n) + 1) : DO_WITH(text, n))
#define BY_BITS_2(text, n)	(imm & 2 ? BY_BITS_1(text, (n) + 2) : BY_BITS_1(text, n))
#define BY_BITS_3(text, n)	(imm & 4 ? BY_BITS_2(text, (n) + 4) : BY_BITS_2(text, n))
#define BY_BITS_4(text, n)	(imm & 8 ? BY_BITS_3(text, (n) + 8) : BY_BITS_3(text, n))
#define BY_BITS_5(text, n)	(imm & 16 ? BY_BITS_4(text, (n) + 16) : BY_BITS_4(text, n))
#define BY_BITS_6(text, n)	(imm & 32 ? BY_BITS_5(text, (n) + 32) : BY_BITS_5(text, n))

#define X_2_0		" %%xmm2, %%xmm0"
#define Y_2_0		" %%ymm2, %%ymm0"
#define X_2_1_0		" %%xmm2, %%xmm1, %%xmm0"
#define Y_2_1_0		" %%ymm2, %%ymm1, %%ymm0"
#define GIVE_RAX	"; vmovq %%rax, %%xmm0"
#define GIVE_STATUS	"; lahf; seto %%al; movzwl %%ax, %%eax" GIVE_RAX
#define GIVE_XMM1	"; vmovdqa %%xmm1, %%xmm0"

#define EITHER(name, x, y)	(wide ? DO("v" name y) : DO("v" name x))

#define SHAPE_BINARY(name)	EITHER(name, X_2_1_0, Y_2_1_0)
#define SHAPE_UNARY(name)	EITHER(name, X_2_0, Y_2_0)
#define SHAPE_WIDENS(name)	EITHER(name, X_2_0, " %%xmm2, %%ymm0")
#define SHAPE_NARROWS(name)	EITHER(name, X_2_0, " %%ymm2, %%xmm0")
#define SHAPE_SHIFT(name)	EITHER(name, X_2_1_0, " %%xmm2, %%ymm1, %%ymm0")
#define SHAPE_BLEND(name)	EITHER(name, " %%xmm0," X_2_1_0, " %%ymm0," Y_2_1_0)
#define SHAPE_MASK(name)	EITHER(name, " %%xmm2, %%eax" GIVE_RAX, " %%ymm2, %%eax" GIVE_RAX)
#define SHAPE_TEST(name)	EITHER(name, X_2_0 GIVE_STATUS, Y_2_0 GIVE_STATUS)
#define SHAPE_SCALAR(name)	DO("v" name X_2_1_0)
#define SHAPE_NARROW_UNARY(name) DO("v" name X_2_0)
#define SHAPE_WIDE_BINARY(name)	DO("v" name Y_2_1_0)
#define SHAPE_ORDER(name)	DO("v" name X_2_0 GIVE_STATUS)
#define SHAPE_TO_32(name)	DO("v" name " %%xmm2, %%eax" GIVE_RAX)
#define SHAPE_TO_64(name)	DO("v" name " %%xmm2, %%rax" GIVE_RAX)
#define SHAPE_FROM_32(name)	DO("vmovq %%xmm2, %%rax; v" name " %%eax, %%xmm1, %%xmm0")
#define SHAPE_FROM_64(name)	DO("vmovq %%xmm2, %%rax; v" name " %%rax, %%xmm1, %%xmm0")
#define SHAPE_HASH(name)	DO(name " %%xmm2, %%xmm1" GIVE_XMM1)
#define SHAPE_HASH_ROUNDS(name)	BY_BITS_2(name " %0, %%xmm2, %%xmm1" GIVE_XMM1, 0)
#define SHAPE_SCALAR_COMPARE(name) BY_BITS_5("v" name " %0," X_2_1_0, 0)
#define SHAPE_SCALAR_ROUND(name) BY_BITS_4("v" name " %0," X_2_1_0, 0)
#define SHAPE_COMPARE(name) \
	(wide ? BY_BITS_5("v" name " %0," Y_2_1_0, 0) : SHAPE_SCALAR_COMPARE(name))
#define SHAPE_ROUND(name) \
	(wide ? BY_BITS_4("v" name " %0," Y_2_0, 0) : BY_BITS_4("v" name " %0," X_2_0, 0))
#define SHAPE_CARRYLESS(name) \
	(imm & 16 ? BY_BITS_1("v" name " %0," X_2_1_0, 16) : BY_BITS_1("v" name " %0," X_2_1_0, 0))
/* The result is the status, and then the index. */
#define SHAPE_STRING(name) \
	BY_BITS_6("v" name " %0," X_2_0 GIVE_STATUS "; vpinsrq $1, %%rcx, %%xmm0, %%xmm0", 0)

static __always_inline enum x86_outcome run_vector_result(const struct x86_run *r)
{
	if (r->op->flags & OP_WHOLE)
		DO_AT("vmovdqu %%ymm0, (%0)", run_slot(r, r->op->dst));
	else
		DO_AT("vmovdqu %%xmm0, (%0)", run_slot(r, r->op->dst));
	return RUN_ON;
}

static __always_inline void run_vector_inputs(const struct x86_run *r, bool wide)
{
	const u64 *first = run_slot(r, r->op->first), *second = run_slot(r, r->op->second);
	const u64 *third = run_slot(r, r->op->third);

	if (wide)
		asm volatile("vmovdqu (%0), %%ymm0; vmovdqu (%1), %%ymm1; vmovdqu (%2), %%ymm2"
			     : : "r" (third), "r" (first), "r" (second) : "memory");
	else
		asm volatile("vmovdqu (%0), %%xmm0; vmovdqu (%1), %%xmm1; vmovdqu (%2), %%xmm2"
			     : : "r" (third), "r" (first), "r" (second) : "memory");
}

static __always_inline enum x86_outcome run_vector_operation(const struct x86_run *r, bool wide)
{
	unsigned int imm = r->op->imm;

	run_vector_inputs(r, wide);
	switch (r->op->operation) {
#define VECTOR(name, shape, ...)	case VECTOR_##name: { SHAPE_##shape(#name); break; }
#define ALSO(...)
#include "vector_list.h"
	}
	return run_vector_result(r);
}

static __always_inline enum x86_outcome run_shuffle(const struct x86_run *r, bool wide)
{
	run_vector_inputs(r, wide);
	if (wide)
		DO_AT("vpshufb (%0), %%ymm1, %%ymm1; vpshufb 32(%0), %%ymm2, %%ymm2; vpor" Y_2_1_0,
		      r->op + 1);
	else
		DO_AT("vpshufb (%0), %%xmm1, %%xmm1; vpshufb 16(%0), %%xmm2, %%xmm2; vpor" X_2_1_0,
		      r->op + 1);
	return run_vector_result(r);
}

static __always_inline enum x86_outcome run_vector_access(struct x86_run *r, bool wide, bool stores)
{
	struct x86_mem *mem = &r->cpu->mem;
	bool aligned = r->op->flags & OP_ALIGNED;
	unsigned int size = wide ? 32 : 16;
	u64 addr = run_address(r);

	if (unlikely(addr & (size - 1) && aligned) ||
	    !x86_mem_allows(mem, addr, size, stores ? X86_MAY_WRITE : X86_MAY_READ))
		return RUN_FAILED;
	if (stores && wide)
		DO_AT("vmovdqu (%0), %%ymm0", run_slot(r, r->op->third));
	else if (stores)
		DO_AT("vmovdqu (%0), %%xmm0", run_slot(r, r->op->third));
	if (unlikely(stores ? !x86_user_store_vector(&mem->user, addr, wide, aligned) :
			      !x86_user_load_vector(&mem->user, addr, wide, aligned)))
		return RUN_FAILED;

	*r->data++ = addr;
	if (wide)
		DO_AT("vmovdqu %%ymm0, (%0)", r->data);
	else
		DO_AT("vmovdqu %%xmm0, (%0)", r->data);
	r->data += size / sizeof(u64);
	return stores ? RUN_ON : run_vector_result(r);
}

static __always_inline enum x86_outcome run_vector_tier(struct x86_run *r, unsigned int handler)
{
	bool wide = r->op->flags & OP_WIDE;
	u32 control = 0;

	switch (handler) {
	case OP_VECTOR:
		return run_vector_operation(r, wide);
	case OP_PAIR:
		asm volatile("vmovq %0, %%xmm0; vmovhps %1, %%xmm0, %%xmm0"
			     : : "m" (*run_slot(r, r->op->first)),
				 "m" (*run_slot(r, r->op->second)));
		return run_vector_result(r);
	case OP_LOAD_VECTOR:
		return run_vector_access(r, wide, false);
	case OP_STORE_VECTOR:
		return run_vector_access(r, wide, true);
	case OP_SHUFFLE:
		return run_shuffle(r, wide);
	case OP_CLEAR_UPPERS:
		DO_AT("vpxor %%xmm0, %%xmm0, %%xmm0\n\t"
		      X86_EACH_VECTOR("vmovdqu %%xmm0, 32 * \\n + 16(%0)"),
		      run_slot(r, SLOT_VECTORS));
		return RUN_ON;
	case OP_SET_STATUS:
		set_status(&r->lazy, run_a(r));
		return RUN_ON;
	case OP_SET_MXCSR:
		if (!x86_mxcsr_is_quiet(run_a(r)))
			return RUN_FAILED;
		DO_AT("vldmxcsr (%0)", run_slot(r, r->op->first));
		return RUN_ON;
	case OP_GET_MXCSR:
		asm volatile("vstmxcsr %0" : "=m" (control));
		return run_whole(r, control);
	default:
		asm volatile("fnstcw %0" : "+m" (control));
		return run_whole(r, control);
	}
}

#endif /* ITRACE_X86_VECTOR_H */
