// SPDX-License-Identifier: GPL-2.0
/* replay_test [SEED [ROUNDS]]: goes through the opcode maps with random prefixes and operands. */
#include "trial.h"

/* Each must have run, and have left nothing unknown but the flags that are undefined. */
static const char *const replayed[] = {
	" adc adcx add adox and andn bextr blsi blsmsk blsr bt btc btr bts bzhi call cbw cdq cdqe clc ",
	" cld cmc cmovb cmovbe cmovl cmovle cmovnb cmovnbe cmovnl cmovnle cmovno cmovnp cmovns cmovnz ",
	" cmovo cmovp cmovs cmovz cmp cmpxchg cmpxchg16b cmpxchg8b cqo crc32 cwd cwde dec div enter idiv ",
	" imul inc jb jbe jecxz jl jle jmp jnb jnbe jnl jnle jno jnp jns jnz jo jp jrcxz js jz lea leave ",
	" loop loope loopne movbe movnti movsx movsxd movzx mul mulx neg nop not or pdep pext pop ",
	" popcnt popf popfq push pushf pushfq rcl rcr ret rol ror rorx sahf sar sarx sbb setb setbe setl ",
	" setle setnb setnbe setnl setnle setno setnp setns setnz seto setp sets setz shl shlx shr shrx ",
	" stc std sub test xadd xchg xlat xor ",
	" movaps movups movdqa movdqu movss movhps movlps movhlps movlhps pinsrq vmovdqu vmovaps vmovss ",
	" vmovsd vmovhpd vinserti128 vextracti128 vpbroadcastb vpbroadcastq vzeroupper vzeroall ",
	NULL
};
/* Likewise, but for a few of their forms */
static const char *const mostly_replayed[] = {
	" mov bswap shld shrd cmpsb cmpsw cmpsq lodsb lodsw lodsd lodsq movsb movsw movsd movsq scasb scasw ",
	" scasd scasq stosb stosw stosd stosq movq vmovq ",
	NULL
};

static bool one_in(unsigned int count)
{
	return random_bits() % count == 0;
}

static uint8_t *put_prefixes(uint8_t *code)
{
	if (one_in(10))
		*code++ = 0x64 + one_in(2);
	if (one_in(10))
		*code++ = 0x67;
	return code;
}

static void finish(uint8_t *code, uint8_t *next, unsigned int reg, struct tally *tally)
{
	uint64_t tail[] = { random_operand(), random_operand() };

	*next++ = (random_bits() & 0xc7) | reg << 3 | (one_in(3) ? 0xc0 : 0);
	memcpy(next, tail, sizeof(tail));
	try_encoding(code, tally);
}

static void try_legacy(unsigned int map, uint8_t opcode, unsigned int reg, struct tally *tally)
{
	uint8_t code[32], *next = put_prefixes(code);

	if (one_in(20))
		*next++ = 0xf0;
	if (one_in(map > 1 ? 2 : 4))
		*next++ = 0x66;
	if (one_in(4))
		*next++ = 0xf2 + one_in(2);
	if (one_in(2))
		*next++ = 0x40 + random_bits() % 16;
	if (map)
		*next++ = 0x0f;
	if (map > 1)
		*next++ = map == 2 ? 0x38 : 0x3a;
	*next++ = opcode;
	finish(code, next, reg, tally);
}

static void try_vex(unsigned int map, uint8_t opcode, unsigned int reg, struct tally *tally)
{
	uint8_t code[32], *next = put_prefixes(code);

	*next++ = 0xc4;
	*next++ = (random_bits() & 0xe0) | map;
	/* Many have no second source, and must say so. */
	*next++ = random_bits() | (one_in(2) ? 0x78 : 0);
	*next++ = opcode;
	finish(code, next, reg, tally);
}

static void go_through_maps(struct tally *tally)
{
	for (unsigned int i = 0; i < 256 * 8; i++) {
		uint8_t opcode = i / 8;

		for (unsigned int map = 0; map < 4; map++) {
			/* The integer instructions of the later maps are at their ends. */
			unsigned int times = !map ? 4 : map > 1 && opcode >= 0xf0 ? 8 : 2;

			/* Few of the forms of cmpxchg16b are valid. */
			if (map == 1 && opcode == 0xc7)
				times = 32;
			while (times--) {
				try_legacy(map, opcode, i % 8, tally);
				if (map)
					try_vex(map, opcode, i % 8, tally);
			}
		}
	}
}

static bool is_listed(const char *const *list, const char *name)
{
	char word[32];

	snprintf(word, sizeof(word), " %s ", name);
	while (*list && !strstr(*list, word))
		list++;
	return *list;
}

static bool all_are_replayed(const struct tally *tally)
{
	bool all = true;

	for (unsigned int i = 1; i <= ZYDIS_MNEMONIC_MAX_VALUE; i++) {
		const char *name = ZydisMnemonicGetString(i);
		unsigned long least = is_listed(replayed, name) ? tally->completed[i] :
								  tally->completed[i] / 2;

		if ((is_listed(replayed, name) || is_listed(mostly_replayed, name)) &&
		    tally->exact[i] < MAX(least, 1)) {
			printf("# %s is exact in %lu of %lu\n", name, tally->exact[i], tally->completed[i]);
			all = false;
		}
	}
	return all;
}

int main(int argc, char **argv)
{
	static struct tally tally;
	unsigned long completed = 0;
	bool all;

	printf("TAP version 13\n1..2\n");
	if (!__builtin_cpu_supports("x86-64-v3") || !__builtin_cpu_supports("adx")) {
		printf("ok 1 replay_is_never_wrong # SKIP the processor lacks AVX2 or ADX\n"
		       "ok 2 replay_knows_what_is_defined # SKIP likewise\n");
		return 0;
	}
	trials_start(argc > 1 ? strtoull(argv[1], NULL, 0) : 1);
	for (long rounds = argc > 2 ? strtol(argv[2], NULL, 0) : 16; rounds > 0; rounds--)
		go_through_maps(&tally);
	for (size_t i = 0; i < ARRAY_SIZE(tally.completed); i++)
		completed += tally.completed[i];
	printf("# %lu instructions ran\n", completed);
	printf("%sok 1 replay_is_never_wrong\n", tally.failures ? "not " : "");
	all = all_are_replayed(&tally);
	printf("%sok 2 replay_knows_what_is_defined\n", all ? "" : "not ");
	return tally.failures || !all;
}
