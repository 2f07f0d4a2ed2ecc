/* SPDX-License-Identifier: GPL-2.0 */
/* Masked AVX-512 instructions, with their accesses. */
#include "known_lanes.inc"

.macro	mask register, bits
	movabs	$\bits, %rax
	kmovq	%rax, \register
.endm

	begin_lanes

	/* Opmasks are still in their initial state. */
	sleep
	expect	"", vmovdqu8 FORBIDDEN(%rbx), %zmm0{%k1}

	/* Elements of each size. Bits past the last lane count for nothing. */
	mask	%k1, 0x8000000100000006
	expect	"r700041/2=4241 r700060/1=60 r70007f/1=7f", vmovdqu8 0x40(%rbx), %zmm0{%k1}{z}
	expect	"r700042/4=45444342", vpaddw 0x40(%rbx), %zmm0, %zmm0{%k1}
	expect	"r700044/8=4b4a494847464544", vpcmpeqd 0x40(%rbx), %ymm0, %k2{%k1}
	expect	"r700048/8=4f4e4d4c4b4a4948", vmovapd 0x40(%rbx), %xmm17{%k1}
	sleep
	expect	"r700041/2=4241 r700060/1=60 r70007f/1=7f", vmovdqu8 0x40(%rbx), %zmm0{%k1}{z}
	expect	"r703ffe/2=0000", vmovdqu8 FORBIDDEN - 3(%rbx), %ymm16{%k1}{z}

	/* Scalars, widening, truncating, broadcasts and tuples */
	vmovdqu8 0x40(%rbx), %zmm20
	mask	%k7, 0x21
	expect	"", vaddss FORBIDDEN(%rbx), %xmm0, %xmm0{%k1}
	expect	"w700200/8=4746454443424140", vmovsd %xmm20, 0x200(%rbx){%k7}
	expect	"r700010/1=10 r700015/1=15", vpmovzxbd 0x10(%rbx), %zmm0{%k7}
	expect	"w700210/2=4140 w70021a/2=6968", vpmovqw %zmm20, 0x210(%rbx){%k7}
	expect	"r700008/4=0b0a0908", vpaddd 8(%rbx){1to16}, %zmm0, %zmm0{%k1}
	expect	"r700010/8=1716151413121110", vbroadcasti32x4 0x10(%rbx), %zmm0{%k7}
	expect	"w700220/4=53525150", vextracti32x4 $1, %zmm20, 0x220(%rbx){%k7}
	/* A permutation reads all of its operand. */
	expect	"r700010/10=1f1e1d1c1b1a19181716151413121110", vpshufd $0, 0x10(%rbx), %xmm0{%k7}

	expect	"w700230/8=5756555443424140", vpcompressd %zmm20, 0x230(%rbx){%k7}
	expect	"r700008/10=17161514131211100f0e0d0c0b0a0908", vpexpandq 8(%rbx), %zmm0{%k7}

	/* The most accesses that an instruction can have */
	mask	%k3, 0xaaaaaaaaaaaaaaaa
	expect_first "w700401/1=41 w700403/1=43 w700405/1=45 w700407/1=47 w700409/1=49 w70040b/1=4b"
	expect_more "w70040d/1=4d w70040f/1=4f w700411/1=51 w700413/1=53 w700415/1=55 w700417/1=57"
	expect_more "w700419/1=59 w70041b/1=5b w70041d/1=5d w70041f/1=5f w700421/1=61 w700423/1=63"
	expect_more "w700425/1=65 w700427/1=67 w700429/1=69 w70042b/1=6b w70042d/1=6d w70042f/1=6f"
	expect_more "w700431/1=71 w700433/1=73 w700435/1=75 w700437/1=77 w700439/1=79 w70043b/1=7b"
	expect_more "w70043d/1=7d w70043f/1=7f"
	expect_last vmovdqu8 %zmm20, 0x400(%rbx){%k3}

	fill	vmovdqu32, %zmm5, .long, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
	kxnorw	%k0, %k0, %k4
	expect_first "r70003c/4=3f3e3d3c r700038/4=3b3a3938 r700034/4=37363534 r700030/4=33323130"
	expect_more "r70002c/4=2f2e2d2c r700028/4=2b2a2928 r700024/4=27262524 r700020/4=23222120"
	expect_more "r70001c/4=1f1e1d1c r700018/4=1b1a1918 r700014/4=17161514 r700010/4=13121110"
	expect_more "r70000c/4=0f0e0d0c r700008/4=0b0a0908 r700004/4=07060504 r700000/4=03020100"
	expect_last vpgatherdd (%rbx, %zmm5, 4), %zmm30{%k4}

	/* From saved registers. Bochs refuses a scatter whose index is above zmm15. */
	mask	%k4, 0x8021
	sleep
	expect	"r70003c/4=3f3e3d3c r700028/4=2b2a2928 r700000/4=03020100", \
		vgatherdps (%rbx, %zmm5, 4), %zmm6{%k4}
	mask	%k4, 0x8021
	sleep
	expect	"w70053c/4=43424140 w700528/4=57565554 w700500/4=7f7e7d7c", \
		vpscatterdd %zmm20, 0x500(%rbx, %zmm5, 4){%k4}

	/* A scatter whose lanes overwrite one another, with a page fault and a handler part-way */
	fill	vmovdqu64, %zmm7, .quad, 0x600, 0x600, UNTOUCHED, 0x604, GUARDED, 0, 0, 0x608
	mask	%k5, 0x9f
	expect_first "w700600/4=43424140 w700600/4=47464544 w701000/4=4b4a4948"
	expect_more "w700604/4=4f4e4d4c w702000/4=53525150 w700608/4=5f5e5d5c"
	expect_last vpscatterqd %ymm20, (%rbx, %zmm7, 1){%k5}

	end_list
