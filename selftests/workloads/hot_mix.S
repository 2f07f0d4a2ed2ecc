/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hot loops, calls and system calls, with a rep and a gather that a fault interrupts
 * half way. It has no libc, so two runs agree in every value.
 */
#include <asm/unistd.h>

#define ROUNDS	12
#define PAGE	4096

#define FUNCTION(name)	.globl name; .type name, @function; name:
#define END(name)	.size name, . - name

	.data
action:	.quad allow, 0x04000000, restore, 0
indices: .long -8, -5, -3, -1, 0, 2, 4, 6
	.bss
	.balign PAGE
open:	.skip PAGE
closed:	.skip PAGE

	.text
FUNCTION(_start)
	mov $__NR_rt_sigaction, %eax
	mov $11, %edi
	mov $action, %esi
	xor %edx, %edx
	mov $8, %r10d
	syscall
	mov $ROUNDS, %ebx
1:	xor %edx, %edx
	call protect
	call scramble
	call copy
	xor %edx, %edx
	call protect
	call scramble
	call gather
	dec %ebx
	jnz 1b
	mov $__NR_exit, %eax
	xor %edi, %edi
	syscall
END(_start)

FUNCTION(scramble)
	mov $150, %r8d
	mov $mix, %r9d
1:	lea open - 8(, %r8, 8), %r10
	call *%r9
	test $3, %r11b
	jz 2f
	lock xadd %r11, closed - 8
2:	dec %r8d
	jnz 1b
	ret
END(scramble)

FUNCTION(mix)
	push %rbx
	imul $0x5851f42d, %r12, %r12
	add %rbx, %r12
	xor %r12, (%r10)
	movzbl 3(%r10), %r11d
	pop %rbx
	ret
END(mix)

FUNCTION(copy)
	mov $open, %esi
	mov $closed - 24, %edi
	lea 40(, %rbx, 4), %ecx
	rep movsb
	ret
END(copy)

FUNCTION(gather)
	vmovdqu indices, %ymm1
	vpcmpeqd %ymm2, %ymm2, %ymm2
	mov $closed, %eax
	vpgatherdd %ymm2, (%rax, %ymm1, 4), %ymm0
	vmovdqu %ymm0, open
	ret
END(gather)

FUNCTION(allow)
	mov $3, %edx
protect:
	mov $__NR_mprotect, %eax
	mov $closed, %edi
	mov $PAGE, %esi
	syscall
	ret
restore:
	mov $__NR_rt_sigreturn, %eax
	syscall
END(allow)
