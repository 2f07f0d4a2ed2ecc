// SPDX-License-Identifier: GPL-2.0
/*
 * AVX-512 among ordinary instructions, and glibc's string functions, which use it where it is
 * there. Takes the same path on every run, and checks its own results.
 */
/* selftest: x86 */
#include <string.h>
#include <sys/mman.h>

#include "avx512.h"
#include "check.h"

#define EACH(text) ".irp n, 0,1,7,15,16,17,31\n" text "\n.endr\n"

/* Short displacements count in operands, so each of these has to be scaled differently. */
static void __attribute__((noipa)) access_memory(unsigned char *data)
{
	asm volatile("vmovdqu64 64(%0), %%zmm17\n"
		     "vmovdqu64 %%zmm17, 256(%0)\n"
		     "vpaddd 32(%0), %%ymm17, %%ymm18\n"
		     "vpaddq 24(%0)%{1to8%}, %%zmm17, %%zmm19\n"
		     "vpmovqb %%zmm17, 320(%0)\n"
		     "kmovw 6(%0), %%k1\n"
		     "kmovw %%k1, 328(%0)\n"
		     /* The half that is masked off lies in a hole. */
		     "mov $-1, %%eax; kmovq %%rax, %%k2\n"
		     "vmovdqu8 %%zmm17, 4096 - 32(%0)%{%%k2%}\n"
		     : : "r"(data) : "rax", "memory");
	check(!memcmp(data + 256, data + 64, 64));
	check(!memcmp(data + 4096 - 32, data + 64, 32));
}

/* SSE keeps the rest of a register, VEX clears it, and neither touches masks or the upper 16. */
static void mix_encodings(void)
{
	unsigned long after[32][8], mask;

	asm volatile(EACH("mov $\\n + 1, %%eax; vpbroadcastq %%rax, %%zmm\\n")
		     "kmovq %%rax, %%k3\n"
		     "mov %2, %%ecx\n"
		     "1: paddq %%xmm1, %%xmm0\n"
		     "vpaddq %%xmm1, %%xmm7, %%xmm7\n"
		     "vpaddq %%ymm1, %%ymm15, %%ymm15\n"
		     "test $63, %%ecx; jnz 2f\n"
		     "vpaddq %%zmm17, %%zmm16, %%zmm16\n"
		     "2: dec %%ecx; jnz 1b\n"
		     EACH("vmovdqu64 %%zmm\\n, 64 * \\n(%1)")
		     "kmovq %%k3, %0; vzeroupper"
		     : "=r"(mask) : "r"(after), "i"(AVX512_ROUNDS)
		     : "rax", "rcx", "xmm0", "xmm1", "xmm7", "xmm15", "memory");
	for (int i = 0; i < 8; i++) {
		check_equal(after[0][i], i < 2 ? 1 + 2 * AVX512_ROUNDS : 1);
		check_equal(after[1][i], 2);
		check_equal(after[7][i], i < 2 ? 8 + 2 * AVX512_ROUNDS : 0);
		check_equal(after[15][i], i < 4 ? 16 + 2 * AVX512_ROUNDS : 0);
		check_equal(after[16][i], 17 + 18 * (AVX512_ROUNDS / 64));
		check_equal(after[31][i], 32);
	}
	check_equal(mask, 32);
}

static void use_strings(void)
{
	static char text[300], copy[300];

	for (volatile size_t size = 1; size < sizeof(text); size += 37) {
		memset(text, 'a', size);
		check_equal(strlen(text), size);
		memmove(copy, text, size);
		check(!strcmp(copy, text) && !strchr(copy, 'b'));
	}
}

int main(void)
{
	unsigned char *data = mmap((void *)AVX512_DATA, 4096, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	check(data != MAP_FAILED);
	for (int i = 0; i < 128; i++)
		data[i] = i;
	access_memory(data);
	mix_encodings();
	use_strings();
	return 0;
}
