// SPDX-License-Identifier: GPL-2.0
/* Varied work for the self-test. The C library picks its routines to suit the processor. */
#include <zlib.h>

#include "cli/common/cli.h"
#include "cli/doctor/self_test.h"

#define vector_of(type) __attribute__((vector_size(16))) type

static uint64_t state, digest;

static uint64_t next_random(void)
{
	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static void absorb(uint64_t value)
{
	digest = (digest << 5 | digest >> 59) * 0x9e3779b97f4a7c15 + value;
}

static void absorb_bytes(const void *bytes, size_t size)
{
	absorb(crc32(0, bytes, size));
}

static void integers(void)
{
	for (int i = 0; i < 200; i++) {
		uint64_t a = next_random(), b = next_random() >> (a & 63) | 1, sum;

		absorb(a / b + (int32_t)a % ((int16_t)b | 2));
		absorb((__uint128_t)a * b >> 64);
		absorb(__builtin_add_overflow(a, b, &sum) ? sum : __builtin_bswap64(sum));
		absorb(__builtin_clzll(b) + __builtin_ctzll(a) + __builtin_popcountll(a));
		absorb((int8_t)a < (int8_t)b ? (int64_t)a >> (b & 63) : (uint16_t)(a << (b & 15)));
	}
}

static void vectors(void)
{
	vector_of(uint32_t) bits = { 1, 2, 3, 4 };
	vector_of(float) sums = {};

	for (int i = 0; i < 100; i++) {
		bits = (bits * (uint32_t)next_random() ^ bits >> 7) + (typeof(bits))(bits > 1U << 31);
		sums = sums / 3 + __builtin_convertvector(bits >> 9, typeof(sums));
		absorb_bytes(&bits, sizeof(bits));
	}
	absorb_bytes(&sums, sizeof(sums));
}

static void decimals(void)
{
	char text[64] = "";

	for (int i = 0; i < 8; i++) {
		double number = (double)(int64_t)next_random() / (next_random() >> 8 * i | 1);

		snprintf(text, sizeof(text), "%.17g", number);
		number -= strtod(text, NULL) / 7;
		absorb_bytes(&number, sizeof(number));
	}
}

/* Each range of sizes has code of its own. */
static void strings(void)
{
	static char from[8192], to[8192];

	memset(from, 'a', sizeof(from));
	for (size_t size = 1; size < sizeof(from) - 64; size += size / 2 + 1) {
		char *text = to + next_random() % 64;

		from[next_random() % size] = 'b' + size % 24;
		memcpy(text, from, size);
		text[size] = '\0';
		memmove(text + 1, text, size - 1);
		absorb(strlen(text) + (strchrnul(text, 'c') - text));
		absorb(memcmp(text, from, size) < 0);
		memset(text, 0, size);
	}
}

static void sorting(void)
{
	uint64_t numbers[64];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = next_random();
	qsort(numbers, ARRAY_SIZE(numbers), sizeof(*numbers), compare_addresses);
	absorb_bytes(numbers, sizeof(numbers));
}

uint64_t exercise(void)
{
	state = 0x0123456789abcdef;
	digest = 0;
	integers();
	vectors();
	decimals();
	strings();
	sorting();
	return digest;
}
