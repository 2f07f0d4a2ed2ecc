// SPDX-License-Identifier: GPL-2.0
/* Corners where an interpreter parts from the processor, or a trace from the truth. */
#include <asm/prctl.h>
#include <fcntl.h>

#include "hazard.h"

#define ONES "mov $-1, %rax;"

#define GIVES(name, before, insn, after, result)			\
	SNIPPET(name, before, insn, after);				\
	HAZARD(name)							\
	{								\
		memset(map_arena(2, RW), 0x11, 2 * PAGE);		\
		/* The second time, the block is known. */		\
		check_equal(name(ARENA + PAGE, 0, 0), result);		\
		check_equal(name(ARENA + PAGE, 0, 0), result);		\
		claim_snippet(name, 2);					\
	}

GIVES(shift_by_zero, "xor %eax, %eax; mov $64, %ecx; stc", "shl %cl, %rdx", "setc %al", 1)
GIVES(shift_by_zero_extends, ONES "xor %ecx, %ecx", "shl %cl, %eax", "", 0xffffffff)
GIVES(zero_extension, ONES, "mov %eax, %eax", "", 0xffffffff)
GIVES(untaken_cmov_extends, ONES "test %eax, %eax", "cmovz %edx, %eax", "", 0xffffffff)
GIVES(nop_does_not_extend, ONES, "nop", "", -1UL)
GIVES(word_keeps_rest, ONES, "mov $0, %ax", "", ~0xffffUL)
GIVES(high_byte, ONES "mov $0x1234, %ecx", "mov %ch, %ah", "", ~0xed00UL)
GIVES(address_size, "bts $40, %rdi", "movzbl (%edi), %eax", "", 0x11)
GIVES(address_wraps, "mov $-1, %ecx", "movzbl 1(%edi, %ecx), %eax", "", 0x11)
GIVES(pop_to_stack, "push $1; push $2", "popq (%rsp)", "pop %rax", 2)
GIVES(push_stack_pointer, "", "push %rsp", "pop %rax; sub %rsp, %rax", 0)
GIVES(bit_far_ahead, "xor %eax, %eax; movb $2, 1000(%rdi); mov $8001, %ecx",
      "bt %rcx, (%rdi)", "setc %al", 1)
GIVES(bit_far_behind, "xor %eax, %eax; movb $2, -1000(%rdi); mov $-7999, %rcx",
      "bt %rcx, (%rdi)", "setc %al", 1)
GIVES(red_zone_kept, "movq $5, -128(%rsp); mov $39, %eax", "syscall", "mov -128(%rsp), %rax", 5)

SNIPPET(fs_load, "", "mov %fs:0, %rax", "");
SNIPPET(gs_load, "", "mov %gs:8, %rax", "");
SNIPPET(gs_set_and_load, "wrgsbase %rdi", "mov %gs:8, %rax", "");

HAZARD(segment_bases)
{
	unsigned long *words = (unsigned long *)map_arena(1, RW);

	words[1] = 11;
	words[3] = 33;
	check_equal(fs_load(0, 0, 0), (unsigned long)__builtin_thread_pointer());
	check(!syscall(SYS_arch_prctl, ARCH_SET_GS, ARENA));
	check_equal(gs_load(0, 0, 0), 11);
	check_equal(gs_set_and_load(ARENA + 16, 0, 0), 33);
	claim(CLAIM_READS, AT(fs_load), (unsigned long)__builtin_thread_pointer(), 8);
	claim(CLAIM_READS, AT(gs_load), ARENA + 8, 8);
	claim(CLAIM_READS, AT(gs_set_and_load), ARENA + 24, 8);
}

#define ACCESSES_NOTHING(name, insn)				\
	SNIPPET(name, "", insn, "");				\
	HAZARD(name)						\
	{							\
		name(ARENA, 0, 0);				\
		claim(CLAIM_SPARES, AT(name), 0, -1UL);		\
	}

ACCESSES_NOTHING(long_nop, "nopl 8(%rdi)")
ACCESSES_NOTHING(lea, "lea 8(%rdi), %rax")
ACCESSES_NOTHING(prefetch, "prefetcht0 (%rdi)")

SNIPPET(gather, "vmovdqu (%rdi), %xmm1; vpcmpeqd %xmm2, %xmm2, %xmm2",
	"vpgatherqq %xmm2, (%rdi, %xmm1, 8), %xmm0", "vpextrq $1, %xmm0, %rax");
SNIPPET(masked_store, "vpcmpeqd %xmm0, %xmm0, %xmm0; vmovq %xmm0, %xmm1",
	"vpmaskmovq %xmm0, %xmm1, (%rdi)", "");
SNIPPET(xsave, "mov $3, %eax; xor %edx, %edx", "xsave (%rdi)", "");

HAZARD(gather)
{
	unsigned long *words = (unsigned long *)map_arena(1, RW);

	words[0] = 100;
	words[1] = 200;
	words[200] = 42;
	check_equal(gather(ARENA, 0, 0), 42);
	claim(CLAIM_READS, AT(gather), ARENA + 800, 8);
	claim(CLAIM_READS, AT(gather), ARENA + 1600, 8);
	claim(CLAIM_SPARES, AT(gather), ARENA, 800);
}

HAZARD(masked_store)
{
	const unsigned long *words = (unsigned long *)map_arena(1, RW);

	masked_store(ARENA, 0, 0);
	check(words[0] == -1UL && !words[1]);
	claim(CLAIM_WRITES, AT(masked_store), ARENA, 8);
	claim(CLAIM_SPARES, AT(masked_store), ARENA + 8, 8);
}

HAZARD(xsave)
{
	map_arena(1, RW);
	xsave(ARENA, 0, 0);
	claim(CLAIM_TOUCHES, AT(xsave), ARENA + 160, 256);
	claim(CLAIM_SPARES, AT(xsave), ARENA + 576, PAGE);
}

#define HPET		0xfed00000
#define HPET_COUNTER	0xf0

SNIPPET(device_load, "", "mov (%rdi), %eax", "");

/* The counter never reads the same twice, which gives away a second read. */
HAZARD(device_memory)
{
	int memory = open("/dev/mem", O_RDONLY | O_SYNC);
	unsigned long first, second;

	check(mmap((void *)ARENA, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, memory, HPET) ==
	      (void *)ARENA);
	first = gs_set_and_load(ARENA + HPET_COUNTER - 8, 0, 0);
	second = device_load(ARENA + HPET_COUNTER, 0, 0);
	check((unsigned int)first != second);
	claim(CLAIM_READS, AT(device_load), ARENA + HPET_COUNTER, 4);
	claim(CLAIM_VALUE, AT(device_load), second, 0);
	claim(CLAIM_VALUE, AT(gs_set_and_load), first, 0);
}
