/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers and masked moves up to AVX2, with their accesses. */
#include "known_lanes.inc"

#define ON	0x80000000
#define OFF	0x7fffffff

	begin_lanes

	/* Only the sign of a mask's element counts, and adjacent elements are one access. */
	fill	vmovdqu, %ymm9, .long, ON, ON, OFF, 0, OFF, -1, OFF, ON
	fill	vmovdqu, %ymm3, .long, 0xa0, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6, 0xa7
	expect	"r700010/8=1716151413121110 r700024/4=27262524 r70002c/4=2f2e2d2c", \
		vpmaskmovd 0x10(%rbx), %ymm9, %ymm0
	expect	"r700000/8=0706050403020100", vmaskmovps (%rbx), %xmm9, %xmm0
	expect	"r700000/8=0706050403020100 r700010/10=1f1e1d1c1b1a19181716151413121110", \
		vmaskmovpd (%rbx), %ymm9, %ymm0
	expect	"w700200/8=000000a1000000a0 w700214/4=000000a5 w70021c/4=000000a7", \
		vmaskmovps %ymm3, %ymm9, 0x200(%rbx)
	expect	"w703ff8/8=000000a1000000a0", vpmaskmovq %xmm3, %xmm9, FORBIDDEN - 8(%rbx)
	vpxor	%xmm8, %xmm8, %xmm8
	expect	"", vpmaskmovd %ymm3, %ymm8, FORBIDDEN(%rbx)
	sleep
	expect	"w700240/8=000000a1000000a0 w700254/4=000000a5 w70025c/4=000000a7", \
		vpmaskmovd %ymm3, %ymm9, 0x240(%rbx)
	/* The upper halves are now in their initial state. */
	vzeroupper
	sleep
	expect	"w700260/8=000000a1000000a0", vpmaskmovd %ymm3, %ymm9, 0x260(%rbx)

	/* By bytes, at rdi */
	fill	movdqu, %xmm10, .byte, 0x80, 0, 0x7f, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80
	movdqu	0x40(%rbx), %xmm4
	lea	0x300(%rbx), %rdi
	expect	"w700300/1=40 w700303/2=4443 w70030f/1=4f", maskmovdqu %xmm10, %xmm4
	expect	"w700300/1=40 w700303/2=4443 w70030f/1=4f", vmaskmovdqu %xmm10, %xmm4
	movdq2q	%xmm10, %mm5
	movdq2q	%xmm4, %mm2
	expect	"w700300/1=40 w700303/2=4443", maskmovq %mm5, %mm2
	mov	$SYS_nanosleep, %eax
	mov	$DATA + 0x310, %edi
	movq	$20000000, 8(%rdi)
	xor	%esi, %esi
	syscall
	expect	"w700310/1=40 w700313/2=4443", maskmovq %mm5, %mm2
	/* The x87's stack no longer begins at mm0. */
	fincstp
	expect	"w700310/1=40 w700313/2=4443", maskmovq %mm5, %mm2
	emms

	/* Gathers list each lane, in order, even those that adjoin or repeat. */
	fill	vmovdqu, %ymm12, .long, 3, 4, 0x7000000, -1, 0, 3, 0x7000000, -8
	fill	vmovdqu, %ymm2, .long, ON, ON, OFF, ON, 0, ON, OFF, ON
	expect_first "r70002c/4=2f2e2d2c r700030/4=33323130 r70001c/4=1f1e1d1c"
	expect_more "r70002c/4=2f2e2d2c r700000/4=03020100"
	expect_last vpgatherdd %ymm2, 0x20(%rbx, %ymm12, 4), %ymm11
	expect	"", vpgatherdd %ymm2, 0x20(%rbx, %ymm12, 4), %ymm11
	fill	vmovdqu, %ymm2, .quad, -1, 0, 0, -1
	sleep
	expect	"r700038/8=3f3e3d3c3b3a3938 r700018/8=1f1e1d1c1b1a1918", \
		vgatherdpd %ymm2, 0x20(%rbx, %xmm12, 8), %ymm0
	fill	vmovdqu, %ymm6, .quad, DATA + 1, DATA + 9, DATA + 0x80, DATA + 2
	vpcmpeqd %ymm2, %ymm2, %ymm2
	sleep
	expect	"r700001/4=04030201 r700009/4=0c0b0a09 r700080/4=83828180 r700002/4=05040302", \
		vpgatherqd %xmm2, (, %ymm6, 1), %xmm0

	/* A page fault part-way */
	fill	vmovdqu, %ymm1, .quad, 8, 16, UNTOUCHED, 24
	vpcmpeqd %ymm2, %ymm2, %ymm2
	expect_first "r700008/8=0f0e0d0c0b0a0908 r700010/8=1716151413121110"
	expect_more "r701000/8=0000000000000000 r700018/8=1f1e1d1c1b1a1918"
	expect_last vpgatherqq %ymm2, (%rbx, %ymm1, 1), %ymm0

	/* A handler part-way, which changes what the first lane has loaded */
	fill	vmovdqu, %xmm1, .quad, 0, GUARDED
	vpcmpeqd %xmm2, %xmm2, %xmm2
	expect	"r700000/4=03020100 r702000/4=00000000", vpgatherqd %xmm2, (%rbx, %xmm1, 1), %xmm0

	/* It is given up part-way, and begins afresh with the same general registers. */
	fill	vmovdqu, %ymm1, .quad, 8, 16, FORBIDDEN, 24
	fill	vmovdqu, %xmm5, .long, 0, ON, 0, 0
	vpcmpeqd %xmm2, %xmm2, %xmm2
	mov	$again, %r12d
	jmp	1f
again:	vmovdqa	%xmm5, %xmm2
1:	expect	"r700010/4=13121110", vpgatherqd %xmm2, (%rbx, %ymm1, 1), %xmm0

	/* A segment's base */
	mov	$SYS_arch_prctl, %eax
	mov	$0x1002, %edi		/* ARCH_SET_FS */
	mov	%rbx, %rsi
	syscall
	vmovdqa	%xmm5, %xmm2
	expect	"r700014/4=17161514", vpgatherqd %xmm2, %fs:4(, %ymm1, 1), %xmm0
	expect	"r700008/4=0b0a0908", vpmaskmovd %fs:4, %xmm5, %xmm0

	end_list
