/* SPDX-License-Identifier: GPL-2.0 */
/* An SDT marker for each form of operand. */
#include <asm/prctl.h>
#include <asm/unistd.h>
#include <sys/sdt.h>

	.macro	set_base which, offset
	mov	$\which, %edi
	lea	\offset(%rbx), %rsi
	mov	$__NR_arch_prctl, %eax
	syscall
	.endm

	.text
	.globl	_start
_start:
	movabs	$0x8877665544332211, %rax
	mov	$-2, %r15
	lea	table(%rip), %rbx
	mov	$2, %ecx
	mov	$8, %edx
	STAP_PROBE(forms, none)
	STAP_PROBE1(forms, registers, 8@%rax 4@%eax 2@%ax 1@%al 1@%ah)
	STAP_PROBE1(forms, signs, -8@%r15 -4@%r15d -2@%r15w -1@%r15b 4@%r15d 1@%r15b)
	STAP_PROBE1(forms, constants, -4@$-7 4@$42 8@$0x100000000)
	STAP_PROBE1(forms, memory, 8@(%rbx) -8@8(%rbx) -4@-4(%rbx) 1@8(%rbx))
	STAP_PROBE1(forms, indexed, 8@(%rbx,%rcx,8) -8@(%rbx,%rdx) 8@8(%rbx,%rcx,8))
	STAP_PROBE1(forms, symbols, 8@table(%rip) 8@16+table(%rip) 8@table+24(%rip))
	STAP_PROBE1(forms, absolute, 8@table -8@table(%rdx) 8@8+table(%rdx) 8@table(,%rcx,8))
	STAP_PROBE1(other, unreadable, 8@(%rcx) 4@%ecx)
	STAP_PROBE1(other, twelve, 1@$1 1@$2 1@$3 1@$4 1@$5 1@$6 1@$7 1@$8 1@$9 1@$10 1@$11 1@$12)
	set_base ARCH_SET_FS, 16
	set_base ARCH_SET_GS, 8
	STAP_PROBE1(forms, thread, 8@%fs:0 -8@%fs:(,%r15,4) 8@%gs:8(%rdx))
	STAP_PROBE1(forms, thread_local, 8@%fs:mine@tpoff 8@%fs:mine@tpoff(%rdx))
	xor	%edi, %edi
	mov	$__NR_exit, %eax
	syscall

	.data
	.long	0, -5
	.type	table, @object
table:	.quad	10, -20, 30, 40
	.size	table, . - table

	/* The thread pointer is set so that this lies on the table. */
	.section .tbss, "awT", @nobits
	.balign	8
	.type	mine, @object
mine:	.zero	16
