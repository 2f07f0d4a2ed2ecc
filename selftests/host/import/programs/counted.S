/* SPDX-License-Identifier: GPL-2.0 */
/* For arm64. It is never run: the tests know what it does. */
	.globl	_start
	.type	_start, %function
_start:
	mov	x19, #100
1:	bl	leaf
	subs	x19, x19, #1
	b.ne	1b
	mov	x8, #93
	svc	#0
	.size	_start, . - _start

	.type	leaf, %function
leaf:
	add	x0, x0, x19
	ret
	.size	leaf, . - leaf
