// SPDX-License-Identifier: GPL-2.0
/* Usage: x86_test [SEED [PART-OF-A-TEST'S-NAME]]. Prints TAP. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <asm/processor-flags.h>

#include "test.h"

#define FAILURES_SHOWN	20

static const struct {
	const char *name;
	void (*run)(void);
	bool on_request;
} tests[] = {
	{ "cache: a block is a copy of its draft", test_cache_copies },
	{ "cache: keys and replacement", test_cache_keys },
	{ "cache: growing keeps the blocks", test_cache_growth },
	{ "cache: a full arena is emptied", test_cache_overflow },
	{ "decode: legacy opcode maps agree with Zydis", test_legacy_maps },
	{ "decode: VEX, EVEX and XOP maps agree with Zydis", test_vector_maps },
	{ "decode: masks, gathers and scatters agree with Zydis", test_lanes },
	{ "decode: every ModRM and SIB agrees with Zydis", test_addressing },
	{ "decode: random prefixes and bytes agree with Zydis", test_random_bytes },
	{ "decode: libc, libm and libcrypto agree with Zydis", test_libraries },
	{ "decode: nested enter stores where the processor does", test_nested_enter },
	{ "decode: 16-bit calls and returns suit this processor", test_narrow_branches },
	{ "interp: every encoding agrees with the processor", test_encodings },
	{ "interp: every immediate of a vector instruction", test_immediates },
	{ "interp: division at the edge of overflow", test_division },
	{ "interp: random blocks agree with the processor", test_blocks },
	{ "interp: what is left to the processor", test_refusals },
	{ "interp: rep agrees with the processor", test_rep },
	{ "interp: a flush of the TLB ends a chain and a rep", test_flushes },
	{ "chain: ends on each of its terms", test_chain_terms },
	{ "chain: never enters rewritten code", test_chain_rewritten },
	{ "compile: all but the listed mnemonics", test_what_is_compiled },
	{ "copy: every encoding, put back anywhere, agrees with the processor", test_copied_encodings },
	{ "evex: every encoding likewise", test_copied_evex, true },
	{ "copy: random blocks likewise", test_copied_blocks },
	{ "copy: linked blocks and gates likewise", test_copied_branches },
};

static unsigned long failures;
static const char *skipped;
static unsigned short random_state[3];

void fail(const u8 *code, unsigned int size, const char *format, ...)
{
	va_list arguments;

	if (failures++ >= FAILURES_SHOWN)
		return;
	printf("# ");
	for (unsigned int i = 0; i < size; i++)
		printf("%02x ", code[i]);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
}

void skip(const char *reason)
{
	skipped = reason;
}

u64 random_bits(void)
{
	u64 high = jrand48(random_state);

	return high << 32 | (u32)jrand48(random_state);
}

unsigned int random_below(unsigned int limit)
{
	return (u64)nrand48(random_state) * limit >> 31;
}

u64 random_operand(void)
{
	u64 mask = x86_size_mask(1 << random_below(4)), nudge = random_below(3) - 1ULL;
	u64 above = random_below(2) ? random_bits() & ~mask : 0;

	switch (random_below(8)) {
	case 0:
		return above | (nudge & mask);
	case 1:
		return above | (mask / 2 + 1 + nudge);
	case 2:
		return above | random_below(70);
	case 3:
		return -(u64)random_below(70);
	case 4:
		return (1ULL << random_below(64)) + nudge;
	case 5:
		return random_bits() & mask;
	default:
		return random_bits();
	}
}

void random_registers(struct x86_regs *regs)
{
	const u64 flags = X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF |
			  X86_EFLAGS_SF | X86_EFLAGS_DF | X86_EFLAGS_OF;

	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		regs->gpr[i] = i && !random_below(8) ? regs->gpr[random_below(i)] : random_operand();
	regs->flags = (random_bits() & flags) | X86_EFLAGS_IF | X86_EFLAGS_FIXED;
}

int main(int argc, char **argv)
{
	unsigned long seed = argc > 1 ? strtoul(argv[1], NULL, 0) : 1;
	unsigned int count = 0, failed = 0;

	setlinebuf(stdout);
	printf("TAP version 13\n# seed %lu\n", seed);
	for (unsigned int i = 0; i < ARRAY_SIZE(tests); i++) {
		if (argc > 2 ? !strstr(tests[i].name, argv[2]) : tests[i].on_request)
			continue;
		detect_processor();
		memcpy(random_state, &seed, sizeof(random_state));
		failures = 0;
		skipped = NULL;
		tests[i].run();
		if (failures)
			printf("# %lu failures\n", failures);
		printf("%s %u %s%s%s\n", failures ? "not ok" : "ok", ++count, tests[i].name,
		       skipped ? " # SKIP " : "", skipped ?: "");
		failed += !!failures;
	}
	printf("1..%u\n", count);
	return failed || !count;
}
