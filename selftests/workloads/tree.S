/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process forks a child, which makes a thread and then a grandchild.
 *
 *                instructions  branches  loads, stores and new pages  system calls
 *   process          215           39               40                     3
 *   child            423           80               80                     4
 *   thread           607          120              120                     1
 *   grandchild       807          160              160                     1
 */
#include <asm/unistd.h>

/* CLONE_VM, CLONE_SIGHAND, CLONE_VFORK and CLONE_THREAD */
#define AWAITED_THREAD 0x14900

/* 2 + 5 * pages instructions */
.macro touch pages
	.lcomm area\@, \pages * 4096
	lea area\@(%rip), %rdi
	mov $\pages, %ecx
1:	mov %rcx, (%rdi)
	mov (%rdi), %rax
	add $4096, %rdi
	dec %ecx
	jnz 1b
.endm

/* 4 instructions, of which the new task runs the last 2 as well */
.macro start call, entry
	mov $\call, %eax
	syscall
	test %eax, %eax
	jz \entry
.endm

/* 9 instructions, or 3 */
.macro end wait=0
.if \wait
	mov $__NR_wait4, %eax
	mov $-1, %edi
	xor %esi, %esi
	xor %edx, %edx
	xor %r10d, %r10d
	syscall
.endif
	mov $__NR_exit, %eax
	xor %edi, %edi
	syscall
.endm

.macro function name
	.type \name, @function
\name:
.endm

	.globl _start
function _start
	touch 40
	start __NR_fork, child
	end wait=1
	.size _start, . - _start

function child
	touch 80
	mov $AWAITED_THREAD, %edi
	xor %esi, %esi
	start __NR_clone, thread
	start __NR_fork, grandchild
	end wait=1
	.size child, . - child

function thread
	touch 120
	end
	.size thread, . - thread

function grandchild
	touch 160
	end
	.size grandchild, . - grandchild
