// SPDX-License-Identifier: GPL-2.0
/* Feeds the decoder and Zydis every opcode, and real libraries. */

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <asm/processor.h>

#include "zydis.h"

#define TAIL	16

static unsigned long checked;

/* Completes the @size bytes at @code at random, and tries both modes. */
static void check(u8 *code, unsigned int size)
{
	const u64 tail[] = { random_bits(), random_bits() };

	memcpy(code + size, tail, TAIL);
	boot_cpu_data.x86_vendor = random_below(2) ? X86_VENDOR_AMD : X86_VENDOR_INTEL;
	checked += !!check_decoding(code, size + TAIL, true);
	checked += !!check_decoding(code, size + TAIL, false);
}

static void expect_checked(unsigned long least)
{
	printf("# %lu instructions\n", checked);
	EXPECT(checked >= least);
	checked = 0;
}

/* Every opcode after @start, with every digit: in memory and on registers. */
static void check_map(const u8 *start, unsigned int size, bool all_registers)
{
	u8 code[8 + TAIL];

	memcpy(code, start, size);
	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		code[size] = opcode;
		for (unsigned int digit = 0; digit < 8; digit++) {
			code[size + 1] = random_below(3) << 6 | digit << 3 | random_below(8);
			check(code, size + 2);
		}
		for (unsigned int modrm = 0xc0; modrm < 256; modrm += all_registers ? 1 : 32) {
			code[size + 1] = modrm | (all_registers ? 0 : random_below(32));
			check(code, size + 2);
		}
	}
}

void test_legacy_maps(void)
{
	static const char *const prefixes[] = {
		"", "\x66", "\xf2", "\xf3", "\x67", "\x64", "\x36", "\xf0", "\x66\xf2", "\xf3\x66",
	};
	static const char *const rexes[] = { "", "\x47", "\x48" };
	static const char *const maps[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	char start[8];

	for (unsigned int p = 0; p < ARRAY_SIZE(prefixes); p++)
		for (unsigned int r = 0; r < ARRAY_SIZE(rexes); r++)
			for (unsigned int m = 0; m < ARRAY_SIZE(maps); m++) {
				int size = sprintf(start, "%s%s%s", prefixes[p], rexes[r], maps[m]);

				check_map((u8 *)start, size, m < 2);
			}
	expect_checked(1000000);
}

void test_vector_maps(void)
{
	for (unsigned int bits = 0; bits < 16; bits++) {
		/* W, an unused vvvv, L and the prefix */
		u8 detail = (bits & 8) << 4 | 0x78 | (bits & 7);

		check_map((u8[]) { 0xc5, detail }, 2, false);
		for (u8 map = 1; map <= 3; map++) {
			check_map((u8[]) { 0xc4, 0xe0 | map, detail }, 3, false);
			check_map((u8[]) { 0xc4, 0x80 | map, detail ^ 0x28 }, 3, false);
			check_map((u8[]) { 0x8f, 0xe7 + map, detail }, 3, false);
		}
		if (!(detail & 4))
			continue;
		for (u8 map = 1; map <= 6; map++) {
			/* Three lengths, with and without broadcast; then a mask. */
			for (u8 vector = 0x08; vector < 0x60; vector += 0x10)
				check_map((u8[]) { 0x62, 0xf0 | map, detail, vector }, 4, false);
			check_map((u8[]) { 0x62, 0x90 | map, detail, 0x49 }, 4, false);
		}
	}
	expect_checked(200000);
	EXPECT(results_checked > 1000);
}

/* With any registers, and a SIB byte, which gathers need. */
static void check_masked(u8 map, u8 opcode, u8 detail)
{
	static const u8 prefixes[] = { 0x3e, 0x3e, 0x64, 0x67 };
	u8 code[8 + TAIL] = { prefixes[random_below(ARRAY_SIZE(prefixes))] };
	u8 modrm = random_below(4) << 6 | random_below(8) << 3 | 4;
	/* Many forms take no vvvv, and outside long mode R and X must be clear. */
	u8 select = (random_below(2) ? 0xf0 : random_below(16) << 4) | map;

	detail |= random_below(2) ? 0x78 : random_below(16) << 3;
	if (map <= X86_MAP_0F3A) {
		memcpy(code + 1, (u8[]) { 0xc4, select & ~0x10, detail | random_below(2) << 2,
					  opcode, modrm }, 5);
		check(code, 6);
	}
	/* Each length, with and without broadcast. */
	for (u8 vector = 0; vector < 0x60; vector += 0x10) {
		u8 mask = (random_below(4) ? 8 : 0) | random_below(8);

		memcpy(code + 1, (u8[]) { 0x62, select, detail | 4, vector | mask, opcode, modrm }, 6);
		check(code, 7);
	}
}

void test_lanes(void)
{
	static const u8 maps[] = { X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A, X86_MAP_5, X86_MAP_6 };

	memset(lane_forms_checked, 0, sizeof(lane_forms_checked));
	for (unsigned int round = 0; round < 16; round++)
		for (unsigned int m = 0; m < ARRAY_SIZE(maps); m++)
			for (unsigned int opcode = 0; opcode < 256; opcode++)
				for (unsigned int bits = 0; bits < 8; bits++)
					check_masked(maps[m], opcode, (bits & 4) << 5 | (bits & 3));
	expect_checked(100000);
	EXPECT(lane_forms_checked[X86_LANES_MASKED] >= 15000);
	EXPECT(lane_forms_checked[X86_LANES_PACKED] >= 150);
	EXPECT(lane_forms_checked[X86_LANES_INDEXED] >= 150);
}

void test_addressing(void)
{
	static const char *const starts[] = {
		"\x01", "\x67\x01", "\x41\x01", "\x42\x01", "\x65\x67\x4f\x01", "\x8f",
		"\x62\xf1\x7c\x48\x10", "\x67\x62\xf1\x7c\x38\x58",
	};
	u8 code[8 + TAIL];

	for (unsigned int i = 0; i < ARRAY_SIZE(starts); i++) {
		unsigned int size = strlen(starts[i]);

		memcpy(code, starts[i], size);
		for (unsigned int bytes = 0; bytes < 0xc000; bytes++) {
			code[size] = bytes >> 8;
			code[size + 1] = bytes;
			if (!(code[size] & 0x38))
				check(code, size + 2);
		}
	}
	expect_checked(50000);
}

void test_random_bytes(void)
{
	static const u8 leads[] = {
		0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3, 0x41, 0x48, 0x4e, 0x0f,
		0xc4, 0xc5, 0x62,
	};
	u8 code[ITRACE_INSN_MAX + TAIL];

	for (unsigned int round = 0; round < 500000; round++) {
		unsigned int size = random_below(round % 16 ? 4 : ITRACE_INSN_MAX);

		for (unsigned int i = 0; i < size; i++)
			code[i] = leads[random_below(ARRAY_SIZE(leads))];
		check(code, size);
	}
	expect_checked(500000);
}

static int check_object(struct dl_phdr_info *object, size_t size, void *name)
{
	(void)size;
	if (!strstr(object->dlpi_name, name))
		return 0;
	for (unsigned int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		const u8 *text = (const u8 *)(object->dlpi_addr + segment->p_vaddr);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (size_t at = 0; at < segment->p_filesz; checked++)
			at += check_decoding(text + at, segment->p_filesz - at, true) ?: 1;
	}
	return 1;
}

void test_libraries(void)
{
	static char *const names[] = { "libc.so.6", "libm.so.6", "libcrypto.so.3" };

	for (unsigned int i = 0; i < ARRAY_SIZE(names); i++) {
		if (!dlopen(names[i], RTLD_LAZY))
			fail(NULL, 0, "%s", dlerror());
		dl_iterate_phdr(check_object, names[i]);
		expect_checked(50000);
	}
}
