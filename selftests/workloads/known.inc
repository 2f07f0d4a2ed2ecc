/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a program of instructions, each with the accesses that the manual says it makes,
 * written as OP ADDRESS/SIZE=VALUE in hexadecimal. The program prints the list: for
 * each, its address in 8 bytes and then the text, ending in NUL.
 */
#include <sys/syscall.h>

#define DATA 0x700000

/* A text too long for one line is begun by expect_first, and ended by expect_last. */
.macro	expect_first accesses
	.pushsection .rodata
	.quad	.Lexpected\@
	.ascii	"\accesses"
	.popsection
.Lexpected\@:
.endm

.macro	expect_more accesses
	.pushsection .rodata
	.ascii	" \accesses"
	.popsection
.endm

.macro	expect_last instruction:vararg
	.pushsection .rodata
	.byte	0
	.popsection
	\instruction
.endm

.macro	expect accesses, instruction:vararg
	expect_first "\accesses"
	expect_last \instruction
.endm

.macro	begin_list
	.section .rodata
list:
	.text
	.globl	_start
_start:
.endm

.macro	end_list
	mov	$SYS_write, %eax
	mov	$1, %edi
	mov	$list, %esi
	mov	$list_end - list, %edx
	syscall
	mov	$SYS_exit, %eax
	xor	%edi, %edi
	syscall

	.section .rodata
list_end:
.endm
