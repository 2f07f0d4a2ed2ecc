/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A little of each way of logging, a handler that lets a store be retried, code that
 * rewrites itself, and at last a return to an address that cannot be.
 */
#include <asm/unistd.h>

	.globl _start
_start:	lea stack(%rip), %rsp
	mov $11, %edi
	lea action(%rip), %rsi
	xor %edx, %edx
	mov $8, %r10d
	mov $__NR_rt_sigaction, %eax
	syscall

	mov $40, %r11d
1:	call mixture
	lea rewritten(%rip), %r10
	call *%r10
	add %rax, total(%rip)
	dec %r11d
	jnz 1b

	xor %edx, %edx
	call protect
	incq guarded(%rip)
	mov $0x4141414141414141, %rax
	push %rax
	ret

mixture:
	lea data(%rip), %rbx
	push (%rbx)
	pop 8(%rbx)
	mov %r11, %r9
	lock xadd %r9, (%rbx)
	mov %ah, 3(%rbx)
	bts %r11, 16(%rbx)
	cmpxchg16b 32(%rbx)
	movdqa (%rbx), %xmm9
	paddd 16(%rbx), %xmm9
	pextrw $1, %xmm9, 50(%rbx)
	fildl (%rbx)
	fstpt 64(%rbx)
	movq (%rbx), %mm1
	emms
	mov %rbx, %rsi
	lea 128(%rbx), %rdi
	lea (%r11, %r11), %ecx
	rep movsb
	ret

protect:
	lea guarded(%rip), %rdi
	mov $4096, %esi
	mov $__NR_mprotect, %eax
	syscall
	ret

handler:
	mov $3, %edx
	call protect
	lea 8(%rsp), %rsp
	mov $__NR_rt_sigreturn, %eax
	syscall

	.section .rewritable, "awx"
rewritten:
	incb 1f + 1(%rip)
1:	mov $0, %eax
	ret

	.data
	/* SA_RESETHAND and SA_RESTORER */
action:	.quad handler, 0x84000000, handler, 0
	.balign 16
data:	.quad 0x1122334455667788, 2, 3, 4
	.skip 256
total:	.quad 0

	.bss
	.balign 4096
guarded:
	.skip 4096
	.skip 65536
stack:

	.section .note.GNU-stack, ""
