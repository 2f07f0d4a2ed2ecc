/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes its registers in each way that replay alone cannot follow: by instructions whose
 * results are logged, system calls, and signals in the middle of a rep. With an argument it
 * goes on for much longer. It has no libc, so two runs agree in every value.
 */
#include <asm/prctl.h>
#include <asm/unistd.h>

#define ROUNDS		4
#define MANY_ROUNDS	60
#define PAGE		4096
#define SIGSEGV		11
#define SIGPIPE		13
#define SA_RESTORER	0x04000000
#define FRAME_R12	72

#define FUNCTION(name)	.globl name; .type name, @function; name:
#define END(name)	.size name, . - name

	.data
on_fault: .quad allow, SA_RESTORER, restore, 0
on_pipe: .quad meddle, SA_RESTORER, restore, 0
text:	.ascii "what a trace cannot settle is unknown, and never guessed at all."
	.bss
ends:	.skip 8
	.balign PAGE
open:	.skip PAGE
closed:	.skip PAGE

	.macro kernel number, first, second=$0, third=$0
	mov \first, %edi
	mov \second, %esi
	mov \third, %edx
	mov $\number, %eax
	syscall
	.endm

	.text
FUNCTION(_start)
	mov $8, %r10d
	kernel __NR_rt_sigaction, $SIGSEGV, $on_fault
	kernel __NR_rt_sigaction, $SIGPIPE, $on_pipe
	kernel __NR_pipe, $ends
	kernel __NR_close, ends
	mov $ROUNDS, %ebx
	cmpq $1, (%rsp)
	je 1f
	mov $MANY_ROUNDS, %ebx
1:	lea text(%rbx), %ebp
	and $~0x60, %ebp
	kernel __NR_arch_prctl, $ARCH_SET_FS, %ebp
	kernel __NR_arch_prctl, $ARCH_SET_GS, %ebx
	call compute
	kernel __NR_write, ends + 4, $text, $1
	call search
	dec %ebx
	jnz 1b
	kernel __NR_exit, $0
END(_start)

FUNCTION(compute)
	mov $50, %r15d
1:	imul $0x5851f42d, %r12, %r12
	add %r15, %r12
	/* Whoever sees only one of the two has to be told of the direction flag. */
	bt $9, %r12
	jnc 2f
	std
2:	call vectors
	call integers
	cld
	dec %r15d
	jnz 1b
	ret
END(compute)

FUNCTION(vectors)
	movq %r12, %xmm0
	pshufd $0x4b, %xmm0, %xmm1
	pmovmskb %xmm1, %r11d
	pextrw $2, %xmm1, %r10d
	vmovdqu text, %ymm3
	vptest %fs:0, %ymm3
	setc %r9b
	vmovdqu %ymm3, open
	vmovdqu open, %ymm4
	vmovdqu %ymm4, open + 32
	pcmpistri $0, text + 7, %xmm1
	cvtsi2sd %r10d, %xmm2
	sqrtsd %xmm2, %xmm2
	cvttsd2si %xmm2, %r13
	comisd %xmm0, %xmm2
	adc %rcx, %r13
	fildl text
	fldpi
	fcomip
	fnstsw %ax
	fstp %st
	ret
END(vectors)

FUNCTION(integers)
	and $0x300, %r10d
	bsf %r10d, %r8d
	lzcnt %r12, %r14
	tzcnt text(%r15), %esi
	cmp %r14, %rsi
	lahf
	mov %cs, %edi
	shld $5, %r12w, %di
	shld $3, %di, open + 64
	lock xadd %r13, open + 72
	xchg %r8, open + 80
	xor %ecx, %ecx
	xgetbv
	ret
END(integers)

/* Each runs into a page that its handler has to open. */
FUNCTION(search)
	movb %bl, closed - 9
	call close
	mov $closed - 20, %edi
	mov $100, %ecx
	or $-1, %eax
	repne scasb
	call close
	mov $closed - 8, %esi
	mov $closed - 200, %edi
	lea 80(%rbx), %ecx
	stc
	repe cmpsb
	call close
	mov $closed - 12, %esi
	mov $3, %ecx
	rep lodsq
	ret
END(search)

close:	kernel __NR_mprotect, $closed, $PAGE, $0
	ret
allow:	kernel __NR_mprotect, $closed, $PAGE, $3
	ret
meddle:	notq FRAME_R12(%rdx)
	ret
restore:
	mov $__NR_rt_sigreturn, %eax
	syscall
