// SPDX-License-Identifier: GPL-2.0
/*
 * Every family of load and store has its address, size and value. What the
 * processor changed in memory must agree with the table too.
 */
#include "support/power.h"

#define SLOT	512
#define BASE	256	/* r3 points this far into the case's slot, and r4 is 19 */

enum { LOADS = 1, STORES = 2 };
enum { POWER10 = 1 };

struct known {
	const char *text;
	void (*run)(uint8_t *base, long index);
	const void *ip;
	long offset, size, does, needs;
};

#define CASE(setup, instruction, offset, size, does, needs)				\
	asm(".pushsection .rodata; 1: .asciz \"" instruction "\"; .popsection\n"	\
	    ".pushsection .text; .machine push; .machine power10; .balign 64\n"	\
	    "2: li 6, -0x1234; li 7, 0x567; mtvsrdd 0, 6, 7; xxlnor 1, 0, 0\n"		\
	    "xxlor 32, 0, 0\n" setup "\n"						\
	    "3: " instruction "; blr; .machine pop; .popsection\n"			\
	    ".pushsection knowns, \"aw\"; .balign 8\n"					\
	    ".quad 1b, 2b, 3b, " #offset ", " #size ", " #does ", " #needs "\n.popsection")

#define NONE(instruction)			CASE("", instruction, 0, 0, 0, 0)
#define LOAD(instruction, offset, size)		CASE("", instruction, offset, size, 1, 0)
#define STORE(instruction, offset, size)	CASE("", instruction, offset, size, 2, 0)
#define LOAD_10(instruction, offset, size)	CASE("", instruction, offset, size, 1, 1)
#define STORE_10(instruction, offset, size)	CASE("", instruction, offset, size, 2, 1)

LOAD("lbz 6, -1(3)", -1, 1);
LOAD("lha 6, 3(3)", 3, 2);
LOAD("lwa 6, -8(3)", -8, 4);
LOAD("ld 3, 8(3)", 8, 8);
LOAD("ldu 6, 16(3)", 16, 8);
LOAD("lhzux 6, 3, 4", 19, 2);
LOAD("lwzx 4, 3, 4", 19, 4);
LOAD("lhbrx 6, 3, 4", 19, 2);
LOAD("ldbrx 6, 0, 3", 0, 8);
LOAD("lq 6, 32(3)", 32, 16);
STORE("stb 6, 5(3)", 5, 1);
STORE("sthu 6, -2(3)", -2, 2);
STORE("stdu 3, -32(3)", -32, 8);
STORE("stwx 6, 3, 4", 19, 4);
STORE("stwbrx 6, 3, 4", 19, 4);
STORE("stq 6, -16(3)", -16, 16);

LOAD("lfs 0, 4(3)", 4, 4);
LOAD("lfdu 0, 8(3)", 8, 8);
LOAD("lfiwax 0, 0, 3", 0, 4);
LOAD(".machine power6; lfdp 0, 16(3)", 16, 16);
STORE("stfs 1, 4(3)", 4, 4);
STORE("stfdx 0, 3, 4", 19, 8);
STORE("stfiwx 0, 0, 3", 0, 4);

/* These ignore the low bits of the address. */
LOAD("lvx 0, 3, 4", 16, 16);
LOAD("lvebx 0, 3, 4", 19, 1);
LOAD("lvehx 0, 3, 4", 18, 2);
STORE("stvx 0, 3, 4", 16, 16);
STORE("stvewx 0, 3, 4", 16, 4);
STORE("dcbz 3, 4", 0, 128);

LOAD("lxvd2x 0, 3, 4", 19, 16);
LOAD("lxvdsx 0, 3, 4", 19, 8);
LOAD("lxv 0, -16(3)", -16, 16);
LOAD("lxsibzx 0, 3, 4", 19, 1);
LOAD("lxsd 0, 4(3)", 4, 8);
STORE("stxvw4x 0, 3, 4", 19, 16);
STORE("stxv 32, 48(3)", 48, 16);
STORE("stxsihx 0, 3, 4", 19, 2);
CASE("li 5, 5; sldi 5, 5, 56", "lxvl 0, 3, 5", 0, 5, 1, 0);
CASE("li 5, 99; sldi 5, 5, 56", "lxvll 0, 3, 5", 0, 16, 1, 0);
CASE("li 5, 11; sldi 5, 5, 56", "stxvl 0, 3, 5", 0, 11, 2, 0);
NONE("stxvl 0, 3, 4");

LOAD("lbarx 6, 3, 4", 19, 1);
LOAD("lqarx 6, 0, 3", 0, 16);
CASE("lharx 8, 0, 3", "sthcx. 6, 0, 3", 0, 2, 2, 0);
CASE("lqarx 8, 0, 3", "stqcx. 6, 0, 3", 0, 16, 2, 0);
NONE("stdcx. 6, 0, 3");
CASE("", "lwat 6, 3, 0", 0, 4, 3, 0);
CASE("", "stdat 6, 3, 1", 0, 8, 3, 0);

NONE("dcbt 3, 4");
NONE("dcbst 3, 4");
NONE("lvsl 0, 3, 4");

LOAD_10("pld 6, -200(3)", -200, 8);
LOAD_10("plha 6, 1(3)", 1, 2);
LOAD_10("lxvp 0, 32(3)", 32, 32);
LOAD_10("lxvrwx 0, 3, 4", 19, 4);
STORE_10("pstw 6, 7(3)", 7, 4);
STORE_10("pstxvp 0, 1(3)", 1, 32);
STORE_10("stxvrhx 0, 3, 4", 19, 2);

extern const struct known __start_knowns[], __stop_knowns[];

#define NR_KNOWNS (((uintptr_t)__stop_knowns - (uintptr_t)__start_knowns) / sizeof(struct known))

#define for_each_known(known)								\
	for (const struct known *known = __start_knowns; known < __start_knowns + NR_KNOWNS; known++) \
		if (!(known->needs & ~abilities))

static uint8_t (*slots)[SLOT];
static long abilities;

static void run_all(void)
{
	for_each_known(known)
		known->run(slots[known - __start_knowns] + BASE, 19);
}

static bool is(const struct itrace_access *access, const uint8_t *at, size_t size, bool store,
	       const uint8_t *value)
{
	return access->address == (uintptr_t)at && access->size == size && access->store == store &&
	       (size > ITRACE_VALUE_MAX ? !access->bytes :
					  access->bytes && !memcmp(access->bytes, value, size));
}

ENGINE_FIXTURE(accesses);

TEST_F(accesses, are_those_of_the_table)
{
	size_t count = NR_KNOWNS;
	struct itrace_reader *reader;
	uint8_t pattern[SLOT];

	for (int i = 0; i < SLOT; i++)
		pattern[i] = 0x81 + 7 * i;
	abilities = is_power10() ? POWER10 : 0;
	slots = shared(count * SLOT);
	for (size_t i = 0; i < count; i++)
		memcpy(slots[i], pattern, SLOT);
	reader = trace_open(subject_run(self->group, run_all));

	for_each_known(known) {
		const struct itrace_event *event = next_at(reader, known->ip);
		const struct itrace_access *access = event->insn.accesses;
		uint8_t *slot = slots[known - __start_knowns];
		const uint8_t *before = pattern + BASE + known->offset;
		uint8_t *at = slot + BASE + known->offset;
		bool right = !event->insn.accesses_unknown &&
			     event->insn.access_count == __builtin_popcount(known->does);

		if (known->does & LOADS)
			right = right && is(access++, at, known->size, false, before);
		if (known->does & STORES) {
			right = right && is(access, at, known->size, true, at) &&
				memcmp(at, before, known->size);
			memcpy(at, before, known->size);
		}
		EXPECT_TRUE(right && !memcmp(slot, pattern, SLOT))
			TH_LOG("%s", known->text);
	}
	EXPECT_EQ(0, trace_finish(reader).lost);
}

TEST_HARNESS_MAIN
