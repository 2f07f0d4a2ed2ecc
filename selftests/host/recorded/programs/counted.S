/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program whose every count is known. A comment "= N" says how often its line runs, and
 * the tests read these comments. It uses each kind of branch, and prints nothing.
 */
#define FUNCTION(name)	.type name, @function; name:
#define END(name)	.size name, . - name

	.text
	.globl	_start
FUNCTION(_start)
	mov	$10, %ebx			/* = 1 */
1:	call	hot				/* = 10 */
	dec	%ebx				/* = 10 */
	jnz	1b				/* = 10 */
	lea	cold(%rip), %rax		/* = 1 */
	call	*%rax				/* = 1 */
	lea	2f(%rip), %rax			/* = 1 */
	jmp	*%rax				/* = 1 */
	call	unused				/* = 0 */
2:	mov	$60, %eax			/* = 1 */
	xor	%edi, %edi			/* = 1 */
	syscall					/* = 1 */
END(_start)

/* Of 100 trips, every fourth stores. */
FUNCTION(hot)
	lea	table(%rip), %rsi		/* = 10 */
	xor	%ecx, %ecx			/* = 10 */
1:	add	(%rsi, %rcx, 8), %rdx		/* = 1000 */
	test	$3, %cl				/* = 1000 */
	jnz	2f				/* = 1000 */
	mov	%rdx, (%rsi, %rcx, 8)		/* = 250 */
2:	inc	%ecx				/* = 1000 */
	cmp	$100, %ecx			/* = 1000 */
	jne	1b				/* = 1000 */
	call	cold				/* = 10 */
	ret					/* = 10 */
END(hot)

FUNCTION(cold)
	incl	calls(%rip)			/* = 11 */
	jmp	1f				/* = 11 */
	ud2					/* = 0 */
1:	ret					/* = 11 */
END(cold)

FUNCTION(unused)
	nop					/* = 0 */
	ret					/* = 0 */
END(unused)

	.bss
	.balign	8
	.type	table, @object
table:	.skip	800
END(table)
	.type	calls, @object
calls:	.skip	4
END(calls)
