/* SPDX-License-Identifier: GPL-2.0 */
/* A loop that begins a function; and with an argument, a loop of a million paths around it. */
#define TRIPS	70000

	.text
	.globl	_start
	.type	_start, @function
_start:
	call	spin_50
	call	spin_50
	cmpq	$1, (%rsp)
	je	2f
	mov	$TRIPS, %ebx
1:	imul	$1103515245, %eax, %eax
	add	$12345, %eax
	.irp	bit, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	bt	$\bit, %eax
	jc	3f
	.fill	4, 1, 0x90
3:
	.endr
	dec	%ebx
	jnz	1b
	mov	$TRIPS, %ecx
	call	spin
2:	mov	$60, %eax
	xor	%edi, %edi
	syscall
	.size	_start, . - _start

	.type	spin_50, @function
spin_50:
	mov	$50, %ecx
	call	spin
	ret
	.size	spin_50, . - spin_50

	.type	spin, @function
spin:
	dec	%ecx
	jnz	spin
	ret
	.size	spin, . - spin
