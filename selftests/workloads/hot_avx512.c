// SPDX-License-Identifier: GPL-2.0
/*
 * hot_avx512 ROUNDS: each kind of AVX-512 access under changing masks, a plain vector
 * loop, and glibc's string functions. From exercise() on, every run does just the same.
 */
/* selftest: x86 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#define WORDS 1024

static uint32_t from[WORDS] __attribute__((aligned(64))), to[WORDS] __attribute__((aligned(64)));
static uint32_t order[16];

static void __attribute__((noipa)) access_lanes(uint64_t mask)
{
	asm volatile("kmovq %[mask], %%k1; knotq %%k1, %%k2\n"
		     "vmovdqu32 (%[order]), %%zmm31; vmovdqa32 %%zmm31, %%zmm15\n"
		     "vmovdqu8 3(%[from]), %%zmm16%{%%k1%}%{z%}\n"
		     "vmovdqa64 128(%[from]), %%zmm17%{%%k2%}\n"
		     "vmovdqu16 %%ymm16, 34(%[to])%{%%k2%}\n"
		     "vpaddd 192(%[from]), %%zmm16, %%zmm18%{%%k1%}\n"
		     "vpaddq 24(%[from])%{1to8%}, %%zmm17, %%zmm19%{%%k2%}%{z%}\n"
		     "vpternlogd $0x96, 40(%[from])%{1to16%}, %%zmm18, %%zmm19\n"
		     "vpcmpub $1, 256(%[from]), %%zmm19, %%k3%{%%k1%}\n"
		     "vpbroadcastw 6(%[from]), %%zmm20%{%%k3%}\n"
		     "vbroadcasti32x4 48(%[from]), %%zmm21%{%%k1%}%{z%}\n"
		     "vpmovzxbd 80(%[from]), %%zmm22%{%%k2%}\n"
		     "vpermd 320(%[from]), %%zmm31, %%zmm23%{%%k1%}\n"
		     "vmovss 12(%[from]), %%xmm24%{%%k1%}%{z%}\n"
		     "vpmovdb %%zmm19, 80(%[to])%{%%k1%}\n"
		     "vpcompressd %%zmm19, 128(%[to])%{%%k1%}\n"
		     "vpexpandq 384(%[from]), %%zmm25%{%%k2%}%{z%}\n"
		     "kmovq %%k1, %%k4; vpgatherdd 8(%[from], %%zmm15, 8), %%zmm26%{%%k4%}\n"
		     "kmovq %%k2, %%k4; vpgatherdq (%[from], %%ymm15, 4), %%zmm27%{%%k4%}\n"
		     "kmovq %%k1, %%k4; vpscatterdd %%zmm26, 192(%[to], %%zmm15, 4)%{%%k4%}\n"
		     "kmovq %%k3, 256(%[to])\n"
		     ".irp n, 17,18,19,20,21,22,23,24,25,26,27\n"
		     "vmovdqu64 %%zmm\\n, 64 * (\\n - 12)(%[to])\n"
		     ".endr"
		     : : [mask] "r"(mask), [from] "r"(from), [to] "r"(to), [order] "r"(order)
		     : "xmm15", "memory");
	for (unsigned int i = 0; i < 16; i++)
		if (mask >> i & 1)
			check_equal(to[48 + order[i]], from[2 + 2 * order[i]]);
}

static void __attribute__((noipa)) stir(void)
{
	for (unsigned int i = 0; i < WORDS; i += 16)
		asm volatile("vmovdqa32 (%0), %%zmm28\n"
			     "vprold $7, %%zmm28, %%zmm29; vpaddd %%zmm31, %%zmm29, %%zmm29\n"
			     "vpmulld %%zmm28, %%zmm28, %%zmm30; vpxord %%zmm30, %%zmm29, %%zmm29\n"
			     "vmovdqa32 %%zmm29, (%0)" : : "r"(from + i) : "memory");
}

static void __attribute__((noipa)) use_strings(size_t size)
{
	static char text[512], copy[512];

	memset(text, 'a', size);
	text[size] = '\0';
	check_equal(strlen(text), size);
	memmove(copy, text, size + 1);
	check(!strcmp(copy, text) && !strchr(copy, 'b') && !memcmp(copy, text, size));
}

static _Noreturn void __attribute__((noipa)) exercise(long rounds)
{
	uint64_t mask = 0;

	asm volatile(".irp n, 17,18,20,22,23,26,27; vpxord %zmm\\n, %zmm\\n, %zmm\\n; .endr");
	for (long i = 0; i < rounds; i++) {
		access_lanes(i % 8 == 7 ? -(i / 8 % 2) : (long)mask);
		stir();
		use_strings(i % 6 * 53 + 5);
		mask = mask * 6364136223846793005 + 1442695040888963407;
		mask ^= mask >> 32;
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	check(argc == 2);
	for (unsigned int i = 0; i < WORDS; i++)
		from[i] = i * 0x9e3779b9;
	for (unsigned int i = 0; i < 16; i++)
		order[i] = i * 7 % 16;
	exercise(atol(argv[1]));
}
