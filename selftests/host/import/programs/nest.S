/* SPDX-License-Identifier: GPL-2.0 */
/* A loop that calls a function through a pointer, between two system calls */
#ifndef ROUNDS
#define ROUNDS	300
#endif

	.globl	_start
	.type	_start, @function
_start:
	mov	$39, %eax
	syscall
	mov	$ROUNDS, %ebx
	lea	outer(%rip), %rbp
1:	call	*%rbp
	dec	%ebx
	jnz	1b
	mov	$60, %eax
	xor	%edi, %edi
	syscall
	.size	_start, . - _start

	.type	outer, @function
outer:
	nop
	call	inner
	ret
	.size	outer, . - outer

	.type	inner, @function
inner:
	mov	$4, %ecx
1:	add	%ecx, %edx
	dec	%ecx
	jnz	1b
	ret
	.size	inner, . - inner

	.section .note.GNU-stack, "", @progbits
