/* SPDX-License-Identifier: GPL-2.0 */
/* Integer, SSE, AVX and x87 instructions, with their accesses. */
#include "known.inc"

	begin_list
	mov	$SYS_mmap, %eax
	mov	$DATA, %edi
	mov	$0x2000, %esi
	mov	$3, %edx		/* readable and writable */
	mov	$0x32, %r10d		/* private, fixed and anonymous */
	syscall
	mov	$DATA, %ebx
	lea	0x800(%rbx), %rsp
	mov	$0x8877665544332211, %rax
	mov	$2, %ecx

	/* Sizes and ways of addressing. The first store also faults its page in. */
	expect	"w700000/8=8877665544332211", mov %rax, (%rbx)
	expect	"w700008/4=44332211", mov %eax, 8(%rbx)
	expect	"w70000c/2=2211", mov %ax, 8(%rbx, %rcx, 2)
	expect	"w70000e/1=22", mov %ah, DATA + 14
	expect	"w70000f/1=ff", movb $-1, 15(%ebx)
	expect	"r700008/8=ff22221144332211", mov (%rbx, %rcx, 4), %rdx
	expect	"r700007/1=88", movsbq 7(%rbx), %rdx
	expect	"r700003/2=5544", movzwl 3(%rbx), %edx
	expect	"w700ffc/8=8877665544332211", mov %rax, 0xffc(%rbx)
	expect	"r700ffe/4=66554433", mov 0xffe(%rbx), %edx
	expect	"r700000/4=44332211", cmp %eax, (%rbx)
	expect	"r700004/4=88776655", cmovne 4(%rbx), %edx
	expect	"w700010/1=01", sete 16(%rbx)
	expect	"", lea 8(%rbx), %rdx
	expect	"", nopl 8(%rbx)
	expect	"", prefetcht0 (%rbx)

	/* Read-modify-write */
	expect	"r700020/8=0000000000000000 w700020/8=0000000000000005", addq $5, 32(%rbx)
	expect	"r700020/1=05 w700020/1=fb", negb 32(%rbx)
	expect	"r700020/4=000000fb w700020/4=00000fb0", shll $4, 32(%rbx)
	expect	"r700020/4=00000fb0 w700020/4=00000fb1", lock incl 32(%rbx)
	expect	"r700020/4=00000fb1 w700020/4=00000fb3", lock xadd %ecx, 32(%rbx)
	expect	"r700020/4=00000fb3 w700020/4=00000fb1", xchg %ecx, 32(%rbx)
	mov	$0xfb1, %eax
	expect	"r700020/4=00000fb1 w700020/4=00000fb3", lock cmpxchg %ecx, 32(%rbx)
	mov	$65, %edx
	expect	"r700028/8=0000000000000000 w700028/8=0000000000000002", bts %rdx, 32(%rbx)

	/* The stack */
	expect	"w7007f8/8=fffffffffffffffe", push $-2
	expect	"r700000/8=8877665544332211 w7007f0/8=8877665544332211", push (%rbx)
	expect	"r7007f0/8=8877665544332211 w700030/8=8877665544332211", pop 48(%rbx)
	mov	%rsp, %rbp
	expect	"r7007f8/8=fffffffffffffffe", leave
	jmp	calls
	.org	0x200
calls:	/* The linker puts the text at 0x401000. */
	expect	"w7007f8/8=0000000000401205", call callee
	movq	$callee_pops, 56(%rbx)
	expect	"r700038/8=0000000000401221 w7007f8/8=0000000000401210", call *56(%rbx)
	jmp	strings
	.org	0x220
callee:
	expect	"r7007f8/8=0000000000401205", ret
callee_pops:
	expect	"r7007f8/8=0000000000401210", ret $0

strings:
	mov	$0xab, %eax
	lea	0x100(%rbx), %rdi
	mov	$3, %ecx
	expect	"w700100/3=ababab", rep stosb
	expect	"", rep stosb
	expect	"w700103/2=00ab", stosw
	mov	$100, %ecx
	expect	"w700105/320", rep stosq
	mov	%rbx, %rsi
	lea	0x500(%rbx), %rdi
	mov	$2, %ecx
	expect	"r700000/8=8877665544332211 w700500/8=8877665544332211", rep movsl
	lea	6(%rbx), %rsi
	lea	0x516(%rbx), %rdi
	mov	$3, %ecx
	std
	expect	"r700002/6=887766554433 w700512/6=887766554433", rep movsw
	cld
	mov	$0x44, %eax
	mov	%rbx, %rdi
	mov	$100, %ecx
	expect	"r700000/4=44332211", repne scasb

	/* Vectors */
#define LOW ff222211443322118877665544332211
#define HIGH 00000000000000000000000000000001
#define TEXT(text) #text
#define WITH(access, value) TEXT(access=value)
#define JOIN(high, low) high##low
#define BOTH(high, low) JOIN(high, low)
	expect	WITH(r700000/10, LOW), movdqa (%rbx), %xmm0
	expect	WITH(w700601/10, LOW), movups %xmm0, 0x601(%rbx)
	expect	"w700620/4=44332211", movss %xmm0, 0x620(%rbx)
	expect	"w700628/8=ff22221144332211", movhps %xmm0, 0x628(%rbx)
	expect	"w700630/1=33", pextrb $2, %xmm0, 0x630(%rbx)
	expect	"r700008/8=ff22221144332211", addsd 8(%rbx), %xmm1
	expect	"r700000/4=44332211", pmovzxbd (%rbx), %xmm1
	expect	WITH(r700000/20, BOTH(HIGH, LOW)), vmovdqu (%rbx), %ymm2
	expect	WITH(w700640/20, BOTH(HIGH, LOW)), vmovdqa %ymm2, 0x640(%rbx)
	expect	WITH(w700660/10, HIGH), vextracti128 $1, %ymm2, 0x660(%rbx)
	expect	WITH(r700640/20, BOTH(HIGH, LOW)), vpcmpeqb 0x640(%rbx), %ymm2, %ymm3
	expect	"r700002/2=4433", vpbroadcastw 2(%rbx), %ymm3
	fld1
	expect	"w700680/8=3ff0000000000000", fstpl 0x680(%rbx)

	/* A segment's base */
	mov	$SYS_arch_prctl, %eax
	mov	$0x1002, %edi		/* ARCH_SET_FS */
	mov	%rbx, %rsi
	syscall
	expect	"r700004/4=88776655", mov %fs:4, %eax

	end_list
