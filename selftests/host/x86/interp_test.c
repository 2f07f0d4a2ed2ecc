// SPDX-License-Identifier: GPL-2.0
/* Generates instructions and blocks for the interpreter and the processor to agree on. */

#include <stdio.h>
#include <asm/cpufeature.h>
#include <asm/processor-flags.h>

#include "processor.h"
#include "zydis.h"

#define INSN_ROOM	24
#define BASE		X86_FEATURE_LAHF_LM

#define CONDITIONS(s)	"" s "o " s "no " s "b " s "nb " s "z " s "nz " s "be " s "nbe " \
			s "s " s "ns " s "p " s "np " s "l " s "nl " s "le " s "nle"

static const struct {
	unsigned int feature;
	const char *mnemonics;
} required[] = {
	{ BASE, "mov movzx movsx movsxd lea add or adc sbb and sub xor cmp test inc dec neg not" },
	{ BASE, "rol ror rcl rcr shl shr sar shld shrd mul imul div idiv bt bts btr btc bsf bsr" },
	{ BASE, "bswap xchg xadd cmpxchg push pop leave call ret jmp cbw cwde cdqe cwd cdq cqo" },
	{ BASE, "movsb movsw movsd movsq stosb stosq lodsb lodsq" },
	{ BASE, "nop pause endbr64 prefetcht0 prefetchnta" },
	{ BASE, CONDITIONS("j") },
	{ BASE, CONDITIONS("set") },
	{ BASE, CONDITIONS("cmov") },
	{ BASE, "cmc clc stc mfence lfence sfence movnti" },
	{ X86_FEATURE_XMM4_2, "crc32" },
	{ X86_FEATURE_ADX, "adcx adox" },
	{ X86_FEATURE_AVX2, "vzeroupper fnstcw ldmxcsr stmxcsr vldmxcsr vstmxcsr vpblendd" },
	{ X86_FEATURE_AVX2, "vpermq vpermpd vperm2i128 vperm2f128 vinserti128 vinsertf128" },
	{ X86_FEATURE_AVX2, "vextracti128 vextractf128 vbroadcasti128 vbroadcastf128" },
	{ X86_FEATURE_AVX2, "vbroadcastss vbroadcastsd vpermps" },
	{ X86_FEATURE_POPCNT, "popcnt" },
	{ X86_FEATURE_ABM, "lzcnt" },
	{ X86_FEATURE_MOVBE, "movbe" },
	{ X86_FEATURE_3DNOWPREFETCH, "prefetchw" },
	{ X86_FEATURE_BMI1, "tzcnt andn bextr blsi blsmsk blsr" },
	{ X86_FEATURE_BMI2, "bzhi mulx pdep pext rorx sarx shlx shrx" },
};

/* Required in both encodings, as is all of vector_list.h in one. */
static const char *const vector_moves[] = {
	"movaps movapd movups movupd movdqa movdqu movntps movntpd movntdq movntdqa lddqu movss",
	"movsd movd movq movlps movlpd movhps movhpd movhlps movlhps pinsrb pinsrw pinsrd pinsrq",
	"pextrb pextrw pextrd pextrq extractps insertps pshufd pshuflw pshufhw shufps shufpd",
	"palignr pslldq psrldq blendps blendpd pblendw andps andpd andnps andnpd orps orpd xorps",
	"xorpd unpcklps unpcklpd unpckhps unpckhpd",
};

static unsigned long completions[ZYDIS_MNEMONIC_MAX_VALUE + 1], declined;

/* The block of just the first instruction, or NULL if that is unsupported. */
static struct itrace_block *first_instruction(const u8 *code)
{
	struct itrace_block *block;
	struct x86_insn insn;

	if (x86_decode(code, INSN_ROOM, true, &insn))
		return NULL;
	block = make_block(code, insn.size, CODE, random_below(4) ? X86_TRANSLATE_RESULTS : 0);
	return block->nr_insns ? block : NULL;
}

static void try_encoding(const u8 *code, unsigned int rounds)
{
	struct itrace_block *block = first_instruction(code);
	unsigned int mnemonic;

	if (!block)
		return;
	mnemonic = zydis_mnemonic(code, INSN_ROOM);
	if (!mnemonic) {
		fail(code, block->code_size, "is supported but invalid");
		return;
	}
	while (rounds--) {
		struct x86_regs regs = processor_load(code, block->code_size);

		aim_accesses(code, block->code_size, &regs);
		if (compare_block(block, &regs))
			completions[mnemonic]++;
		else
			declined++;
	}
}

/* Every opcode after @start, with every mod and digit. */
static void try_map(const void *start, unsigned int size, unsigned int rounds)
{
	u8 code[INSN_ROOM + 8];

	memcpy(code, start, size);
	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		code[size] = opcode;
		for (unsigned int modrm = 0; modrm < 256; modrm += 8) {
			finish_encoding(code + size + 1, modrm | random_below(8));
			try_encoding(code, rounds);
		}
	}
}

/* Every SIB byte, after opcodes that use or move the registers that it may name. */
static void try_sibs(u8 prefix, u8 rex)
{
	static const u8 forms[][2] = {	/* add, lea, pop, call, push */
		{ 0x01, 0x24 }, { 0x8d, 0x24 }, { 0x8f, 0x04 }, { 0xff, 0x14 }, { 0xff, 0x34 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(forms); i++)
		for (unsigned int bits = 0; bits < 3 * 256; bits++) {
			u8 code[INSN_ROOM] = { prefix, rex, forms[i][0] };

			finish_encoding(code + 3, (bits >> 8) << 6 | forms[i][1]);
			code[4] = bits;
			try_encoding(code, 1);
		}
}

static void expect_completed(const char *prefix, const char *mnemonics)
{
	for (char *rest = strdupa(mnemonics), *name; (name = strsep(&rest, " "));) {
		unsigned long count = 0;

		for (unsigned int i = 0; i < ARRAY_SIZE(completions); i++)
			if (!strncmp(ZydisMnemonicGetString(i), prefix, strlen(prefix)) &&
			    !strcmp(ZydisMnemonicGetString(i) + strlen(prefix), name))
				count = completions[i];
		if (!count)
			fail(NULL, 0, "%s%s never completed", prefix, name);
	}
}

static void expect_vectors_completed(void)
{
	static const char *const names[] = {
#define VECTOR(name, ...)	#name,
#define ALSO(...)
#include "arch/x86/interp/vector_list.h"
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(vector_moves); i++) {
		expect_completed("", vector_moves[i]);
		expect_completed("v", vector_moves[i]);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(names); i++) {
		char *name = strdupa(names[i]);
		bool hashes = !strncmp(name, "sha", 3);

		/* Zydis has no suffix for the integer's size. */
		if (!strncmp(name, "cvt", 3) && strstr(name, "si"))
			name[strlen(name) - 1] = '\0';
		if (!hashes || boot_cpu_has(X86_FEATURE_SHA_NI))
			expect_completed(hashes ? "" : "v", name);
	}
}

void test_encodings(void)
{
	static const char *const prefixes[] = {
		"", "\x66", "\x67", "\x64", "\x65\x67", "\x3e", "\xf2", "\xf3", "\x66\xf3", "\xf0",
		"\x66\xf0", "\x66\xf2", "\x64\x66",
	};
	static const char *const maps[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	unsigned long total = 0;
	char start[8];

	for (unsigned int p = 0; p < ARRAY_SIZE(prefixes); p++)
		for (unsigned int rex = 0x3f; rex <= 0x4f; rex++)
			for (unsigned int m = 0; m < ARRAY_SIZE(maps); m++) {
				char rex_byte[2] = { rex < 0x40 ? 0 : rex };
				int size = sprintf(start, "%s%s%s", prefixes[p], rex_byte, maps[m]);

				/* Prefixes of the address get a sample of the REX bytes. */
				if (p < 2 || p > 5 || rex < 0x40 || !random_below(4))
					try_map(start, size, rex < 0x40 && p < 2 ? 8 : 1);
			}
	for (unsigned int detail = 0; detail < 256; detail++)
		for (u8 map = 1; map <= 3; map++)
			try_map((u8[]) { 0xc4, random_below(8) << 5 | map, detail }, 3,
				(detail & 0x78) == 0x78 ? 8 : 1);
	for (unsigned int detail = 0x70; detail < 0x80; detail++)
		try_map((u8[]) { 0xc5, random_below(2) << 7 | detail }, 2, 1);
	for (u8 rex = 0x40; rex <= 0x43; rex++) {
		try_sibs(0x3e, rex | 8);
		try_sibs(0x66, rex);
		try_sibs(0x67, rex);
	}
	try_encoding((u8[INSN_ROOM]) { 0xf3, 0x0f, 0x1e, 0xfa }, 1);

	for (unsigned int i = 0; i < ARRAY_SIZE(required); i++)
		if (boot_cpu_has(required[i].feature))
			expect_completed("", required[i].mnemonics);
	if (boot_cpu_has(X86_FEATURE_AVX2))
		expect_vectors_completed();
	for (unsigned int i = 0; i < ARRAY_SIZE(completions); i++)
		total += completions[i];
	printf("# %lu completed, %lu faulted\n", total, declined);
	EXPECT(declined > total / 100 && declined < total / 3);
}

/* Every immediate, for each encoding that has one and works on vectors. */
void test_immediates(void)
{
	static const u8 in_0f[] = { 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6 };
	static const u8 prefixes[] = { 0x3e, 0x66, 0xf3, 0xf2 };
	unsigned long before = declined;

	for (unsigned int n = 0; n < ARRAY_SIZE(in_0f) + 256; n++)
		for (unsigned int bits = 0; bits < 16 * 256; bits++) {
			bool short_map = n < ARRAY_SIZE(in_0f), vex = bits & 0xc00;
			u8 code[INSN_ROOM] = { prefixes[bits >> 8 & 3], 0x0f, 0x3a };
			u8 *next = code + 3;

			/* Legacy, VEX.128, VEX.256, and VEX.256 with W */
			if (vex)
				memcpy(code, (u8[]) { 0xc4, short_map ? 0xe1 : 0xe3,
						      (bits >= 0xc00) << 7 | 0x78 |
						      (bits >= 0x800) << 2 |
						      (bits >> 8 & 3) }, 3);
			else if (short_map)
				next--;
			*next++ = short_map ? in_0f[n] : n - ARRAY_SIZE(in_0f);
			*next++ = 0xc0 | random_bits();
			*next = bits;
			try_encoding(code, 2);
		}
	EXPECT(declined == before);
}

/* A quotient at a limit, times the divisor, plus a remainder at a limit. */
static void try_division(unsigned int size, bool is_signed)
{
	const u8 code[INSN_ROOM] = {
		size == 2 ? 0x66 : size == 8 ? 0x48 : 0x40, size == 1 ? 0xf6 : 0xf7,
		is_signed ? 0xfb : 0xf3,	/* by rbx */
	};
	struct x86_regs regs = processor_load(code, 3);
	u64 mask = x86_size_mask(size), rbx = regs.gpr[X86_RBX];
	__uint128_t divisor = is_signed ? (__int128)x86_sign_extend(rbx, size) : rbx & mask;
	__uint128_t limit = is_signed ? mask / 2 : mask;
	__uint128_t dividend = (limit + random_below(3)) * divisor + random_below(3) - 1;

	if (is_signed && random_below(2))
		dividend = -dividend;
	regs.gpr[X86_RAX] = dividend;
	if (size > 1)
		regs.gpr[X86_RDX] = dividend >> (8 * size);
	declined += !compare_block(first_instruction(code), &regs);
}

void test_division(void)
{
	const unsigned int rounds = 40000;

	declined = 0;
	for (unsigned int i = 0; i < rounds; i++)
		try_division(1 << (i & 3), i & 4);
	EXPECT(declined > rounds / 4 && declined < rounds * 3 / 4);
}

/* A supported instruction that is unlikely to fault. Returns its size. */
static unsigned int random_instruction(u8 *code, bool branch)
{
	/* Shifts and multiplications, whose flags depend on what follows, get more turns. */
	static const u8 favourites[] = { 0xc1, 0xd1, 0xd3, 0x6b, 0xc0, 0x83, 0xff };

	for (;;) {
		u8 *next = code, modrm = random_bits() | (random_below(6) ? 0xc0 : 0);
		struct x86_insn insn;

		if (!random_below(8))
			*next++ = 0x66;
		if (random_below(2))
			*next++ = 0x40 | random_below(16);
		if (!random_below(3))
			*next++ = 0x0f;
		if (!random_below(16)) {
			next = mempcpy(code, (u8[]) { 0xc4, 0xe1 + random_below(3), random_bits() },
				       3);
			code[2] |= random_below(2) ? 0x78 : 0;
		}
		*next++ = random_below(4) ? random_bits() :
					    favourites[random_below(ARRAY_SIZE(favourites))];
		finish_encoding(next, modrm);
		if (!first_instruction(code) || x86_decode(code, INSN_ROOM, true, &insn) ||
		    overflow_may_differ(&insn) || itrace_kind_is_branch(insn.kind) != branch)
			continue;
		if (!insn.use || (insn.base == X86_RSP && insn.index == X86_NO_GPR) ||
		    insn.ip_relative || !random_below(16))
			return insn.size;
	}
}

void test_blocks(void)
{
	unsigned long total = 0, whole = 0;
	const unsigned int rounds = 40000;

	for (unsigned int round = 0; round < rounds; round++) {
		unsigned int size = 0, count = 2 + random_below(round % 16 ? 10 : 40);
		u8 code[ITRACE_BLOCK_CODE + 2 * INSN_ROOM];
		struct itrace_block *block;
		struct x86_regs regs;

		while (count-- && size <= ITRACE_BLOCK_CODE)
			size += random_instruction(code + size, !count && round % 2);
		regs = processor_load(code, size);
		regs.gpr[X86_RSP] = random_address();
		regs.gpr[X86_RSI] = random_address();
		regs.gpr[X86_RDI] = random_address();
		block = make_block(code, size, CODE, round % 3 ? X86_TRANSLATE_RESULTS : 0);
		count = compare_block(block, &regs);
		total += count;
		whole += count == block->nr_insns;
	}
	printf("# %lu instructions; %lu of %u blocks ran to their end\n", total, whole, rounds);
	EXPECT(whole > rounds / 4 && whole < rounds);
	EXPECT(results_compared > 500);
}

#define TRANSLATED(bytes, ip, options) \
	(make_block((const u8 *)(bytes), sizeof(bytes) - 1, ip, options)->nr_insns)

void test_refusals(void)
{
	static const char *const optional[] = {
		"\xf3\x0f\xb8\xc1", "\xf3\x0f\xbc\xc1", "\xf3\x0f\xbd\xc1", "\x0f\x38\xf0\x01",
		"\x0f\x0d\x09", "\xc4\xe2\x78\xf2\xc1", "\xc4\xe2\x79\xf7\xc1",
		"\xf2\x0f\x38\xf0\xc1", "\x66\x0f\x38\xf6\xc1", "\xc4\xe2\x79\x98\xc1",
		"\x66\x0f\x38\xdc\xc1", "\x66\x0f\x3a\x44\xc1\x01", "\x0f\x38\xc8\xc1",
	};

	EXPECT(TRANSLATED("\x90\xc3\x90", CODE, 0) == 2);
	EXPECT(TRANSLATED("\x90\xc3", CODE, X86_TRANSLATE_NO_CALLS) == 1);
	EXPECT(TRANSLATED("\x90\xff\xd0", CODE, X86_TRANSLATE_NO_CALLS) == 1);
	EXPECT(TRANSLATED("\x90\xff\xe0", CODE, X86_TRANSLATE_NO_CALLS) == 2);
	EXPECT(TRANSLATED("\x90\xb8\x01\x02\x03", CODE, 0) == 1);	/* cut off */
	EXPECT(TRANSLATED("\x0f\xef\xc0", CODE, 0) == 0);		/* MMX */
	EXPECT(TRANSLATED("\xd9\xe8", CODE, 0) == 0);			/* x87 */
	EXPECT(TRANSLATED("\x90\x0f\x28\xc1", CODE, X86_TRANSLATE_NO_VECTORS) == 1);
	EXPECT(TRANSLATED("\x90\x0f\xae\x19", CODE, X86_TRANSLATE_NO_VECTORS) == 1);
	/* An atomic instruction is alone in its block. */
	EXPECT(TRANSLATED("\x90\x87\x01", CODE, 0) == 1 && !host_cache.draft.atomic);
	EXPECT(TRANSLATED("\xf0\xff\x01\x90", CODE, 0) == 1 && host_cache.draft.atomic);
	EXPECT(TRANSLATED("\x87\xc1\xff\x01", CODE, 0) == 2 && !host_cache.draft.atomic);
	/* Two accesses leave no site for the result of a 16-bit shld. */
	EXPECT(TRANSLATED("\x66\x0f\xa5\x01", CODE, 0) == 1);
	EXPECT(TRANSLATED("\x66\x0f\xa5\x01", CODE, X86_TRANSLATE_RESULTS) == 0);
	EXPECT(TRANSLATED("\xeb\x10", X86_MEM_USER_END - 8, 0) == 0);
	EXPECT(TRANSLATED("\x74\xf0", 0, 0) == 0);

	boot_cpu_data.features &= 1 << X86_FEATURE_LAHF_LM | 1 << X86_FEATURE_AVX2;
	for (unsigned int i = 0; i < ARRAY_SIZE(optional); i++)
		EXPECT(!make_block((const u8 *)optional[i], strlen(optional[i]), CODE,
				   0)->nr_insns);
	boot_cpu_data.features = 0;
	EXPECT(TRANSLATED("\xd1\xe0", CODE, 0) == 0);
}
