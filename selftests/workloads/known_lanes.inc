/* SPDX-License-Identifier: GPL-2.0 */
/* What the lists of instructions with lanes share. */
#include "known.inc"

/* Five pages from DATA, whose first 256 bytes hold their own offsets. */
#define UNTOUCHED	0x1000
#define GUARDED		0x2000	/* until it is accessed; the handler then changes the first byte */
#define LAST_OPEN	0x3000
#define FORBIDDEN	0x4000	/* the handler gives the instruction up, and goes on at r12 */

#define SI_ADDR		16
#define UC_RIP		168

.macro	protect offset, protection
	mov	$SYS_mprotect, %eax
	mov	$DATA + \offset, %edi
	mov	$0x1000, %esi
	mov	$\protection, %edx
	syscall
.endm

/* Loads a vector register with numbers, each a .byte, .long or .quad. */
.macro	fill move, register, type, numbers:vararg
	.pushsection .data
.Lnumbers\@:
	\type	\numbers
	.popsection
	\move	.Lnumbers\@, \register
.endm

/* The next instruction is armed while the kernel holds the vector registers in memory. */
.macro	sleep
	mov	$SYS_nanosleep, %eax
	mov	$a_while, %edi
	xor	%esi, %esi
	syscall
.endm

.macro	begin_lanes
	.data
a_while:
	.quad	0, 20000000
action:
	.quad	on_fault, 0x04000004, restorer, 0	/* SA_RESTORER and SA_SIGINFO */

	.text
on_fault:
	cmpq	$DATA + FORBIDDEN, SI_ADDR(%rsi)
	jne	1f
	mov	%r12, UC_RIP(%rdx)
	ret
1:	cmpq	$DATA + GUARDED, SI_ADDR(%rsi)
	je	2f
	ud2
2:	notb	DATA
	/* A gather of its own must not be mixed up with the one that it interrupts. */
	vpcmpeqd %xmm2, %xmm2, %xmm2
	vpgatherqq %xmm2, DATA(, %xmm1, 1), %xmm0
	protect	GUARDED, 3
	ret
restorer:
	mov	$SYS_rt_sigreturn, %eax
	syscall

	begin_list
	mov	$SYS_mmap, %eax
	mov	$DATA, %edi
	mov	$0x5000, %esi
	mov	$3, %edx		/* readable and writable */
	mov	$0x32, %r10d		/* private, fixed and anonymous */
	syscall
	protect	GUARDED, 0
	protect	FORBIDDEN, 0
	mov	$SYS_rt_sigaction, %eax
	mov	$11, %edi		/* SIGSEGV */
	mov	$action, %esi
	xor	%edx, %edx
	mov	$8, %r10d
	syscall

	mov	$DATA, %ebx
	xor	%eax, %eax
1:	mov	%al, (%rbx, %rax)
	inc	%al
	jnz	1b
.endm
