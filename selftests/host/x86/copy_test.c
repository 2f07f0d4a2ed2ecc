// SPDX-License-Identifier: GPL-2.0
/* Generates instructions and blocks for compiled copies and the processor to agree on. */

#include <stdio.h>

#include "compiled/area.h"
#include "copy_judge.h"
#include "zydis.h"

#define ROOM		24
#define POOL		8192
#define WITH_VALUES	(ITRACE_CHUNK_ACCESSES | ITRACE_CHUNK_VALUES)

/* All that is never compiled, besides what is privileged. */
static const char *const exceptions[] = {
	" syscall sysenter int int1 int3 iret iretd iretq uiret senduipi clui stui testui ",
	" ud0 ud1 ud2 in insb insw insd out outsb outsw outsd cli sti popf popfq ",
	" cpuid rdtsc rdtscp rdpmc rdpru sgdt sidt sldt smsw str lar lsl verr verw ",
	" lss lfs lgs wrfsbase wrgsbase wrpkru xbegin xend xabort xtest xsusldtrk xresldtrk ",
	" fldenv fnstenv frstor fnsave fxsave fxsave64 fxrstor fxrstor64 xsave xsave64 xsavec ",
	" xsavec64 xsaveopt xsaveopt64 xrstor xrstor64 ",
	" serialize monitor mwait monitorx mwaitx umonitor umwait tpause clzero mcommit ",
	" enclu encls enclv enqcmd movdir64b maskmovq ptwrite getsec rsm vmcall vmmcall vmfunc ",
	" v4fmaddps v4fnmaddps vp4dpwssd vp4dpwssds vscatterpf1qpd ",
	" vmload vmrun vmsave ",
	" clgi stgi skinit lgdt enqcmds ldtilecfg sttilecfg tileloadd tileloaddt1 tilestored ",
	" aesdec128kl aesdec256kl aesdecwide128kl aesdecwide256kl ",
	" aesenc128kl aesenc256kl aesencwide128kl aesencwide256kl ",
	" incsspd incsspq saveprevssp rstorssp wrssd wrssq v4fmaddss v4fnmaddss ",
	" xstore xcrypt_ecb xcrypt_cbc xcrypt_ctr xcrypt_cfb xcrypt_ofb xsha1 xsha256 montmul ",
	/* Zydis has these since 4.1. */
	" aadd aand aor axor pcommit vbcstnebf162ps vbcstnesh2ps ",
	" vcvtneebf162ps vcvtneeph2ps vcvtneobf162ps vcvtneoph2ps ",
};

static struct { bool seen, compiled, completed, invalid; } mnemonics[ZYDIS_MNEMONIC_MAX_VALUE + 1];
static struct form { u8 size, code[ITRACE_INSN_MAX]; } pool[POOL];
static bool only_listing;
static unsigned long pooled, completions, faults, interruptions, results, registers, times;

static unsigned int random_options(void)
{
	static const unsigned int modes[] = { 0, ITRACE_CHUNK_ACCESSES };
	unsigned int options = random_below(4) ? WITH_VALUES : modes[random_below(2)];

	if (options == WITH_VALUES && !random_below(24))
		options |= ITRACE_COPY_REGISTERS;
	return options | (random_below(16) ? 0 : ITRACE_COPY_BOUNDED) |
	       (random_below(4) ? ITRACE_COPY_TIMED : 0) |
	       (random_below(16) ? 0 : ITRACE_COPY_GUARDED);
}

static struct verdict try(const struct whole_state *state, unsigned int size)
{
	struct verdict verdict = judge_copies(state, size, random_options());

	completions += verdict.completed;
	faults += verdict.signal && verdict.signal != SIGILL;
	interruptions += verdict.interruptions;
	results += verdict.results;
	registers += verdict.registers;
	times += verdict.times;
	return verdict;
}

static void aim(const u8 *code, const struct x86_insn *insn, struct x86_regs *regs)
{
	if (insn->special == X86_SPECIAL_REP)
		regs->gpr[X86_RCX] = random_below(2) ? random_below(12) : random_below(80);
	/* rdpkru faults otherwise. */
	if (insn->map == X86_MAP_0F && insn->opcode == 0x01)
		regs->gpr[X86_RCX] = 0;
	if (insn->action == X86_DO_BIT_TEST && insn->reg != insn->base && random_below(4))
		regs->gpr[insn->reg] = random_below(2000) - 1000ULL;
	if (!insn->lanes.kind) {
		aim_accesses(code, insn->size, regs);
	} else if (insn->base != X86_NO_GPR) {
		if (insn->index != X86_NO_GPR)
			regs->gpr[insn->index] = random_below(8);
		regs->gpr[insn->base] += random_address() - x86_effective_address(insn, regs);
	}
}

static bool is_random(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_RDRAND || mnemonic == ZYDIS_MNEMONIC_RDSEED ||
	       mnemonic == ZYDIS_MNEMONIC_RDPID || mnemonic == ZYDIS_MNEMONIC_XGETBV;
}

static void try_encoding(const u8 *code, unsigned int one_in)
{
	ZydisMnemonic mnemonic = zydis_mnemonic(code, ROOM);
	static struct whole_state state;
	struct verdict verdict;
	struct x86_insn insn;

	if (!mnemonic || x86_decode(code, ROOM, true, &insn))
		return;
	mnemonics[mnemonic].seen |= !zydis_is_privileged(code, ROOM);
	if (!compiles(code, insn.size))
		return;
	mnemonics[mnemonic].compiled = true;
	if (only_listing || is_random(mnemonic) || (mnemonics[mnemonic].invalid && random_below(16)) ||
	    (mnemonics[mnemonic].completed && !insn.lanes.kind &&
	     random_below(insn.memory ? one_in : 8 * one_in)))
		return;

	state.regs = processor_load(code, insn.size);
	randomize_extended(&state, insn.lanes.kind == X86_LANES_INDEXED);
	aim(code, &insn, &state.regs);
	verdict = try(&state, insn.size);
	mnemonics[mnemonic].invalid = verdict.signal == SIGILL && !mnemonics[mnemonic].completed;
	mnemonics[mnemonic].completed |= verdict.completed;
	if (verdict.completed && !insn.ip_relative && !itrace_kind_is_branch(insn.kind) &&
	    (!insn.memory || (insn.index == X86_NO_GPR && insn.base != X86_NO_GPR &&
			      insn.disp == (s8)insn.disp && insn.segment < X86_FS))) {
		struct form *form = &pool[pooled < POOL ? pooled : random_below(POOL)];

		pooled++;
		form->size = insn.size;
		memcpy(form->code, code, insn.size);
	}
}

/* Every opcode after @start, with every mod and digit. Of forms that have worked, @one_in. */
static void try_map(const void *start, unsigned int size, unsigned int one_in)
{
	u8 code[ROOM + 8];

	memcpy(code, start, size);
	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		code[size] = opcode;
		for (unsigned int modrm = 0; modrm < 256; modrm += 8) {
			/* Bochs takes EVEX's X for a fifth bit of a general register's number. */
			if (size > 1 && code[0] == 0x62)
				code[1] = ((const u8 *)start)[1] | (modrm >= 0xc0 ? 0x40 : 0);
			finish_encoding(code + size + 1, modrm | random_below(8));
			try_encoding(code, one_in);
		}
	}
}

static void try_legacy_maps(void)
{
	static const char *const prefixes[] = {
		"",	"\x66", "\xf2",	    "\xf3",	"\xf0",
		"\x67", "\x65", "\x66\xf3", "\x66\xf0", "\x65\xf0",
	};
	static const char *const maps[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	char start[8];

	for (unsigned int p = 0; p < ARRAY_SIZE(prefixes); p++)
		for (unsigned int round = 0; round < 3; round++)
			for (unsigned int m = 0; m < ARRAY_SIZE(maps); m++) {
				char rex[2] = { round ? 0x40 + 8 * (round - 1) + random_below(8) :
							0 };

				sprintf(start, "%s%s%s", prefixes[p], rex, maps[m]);
				try_map(start, strlen(start), strchr(prefixes[p], 0xf0) ? 2 : 8);
			}
}

static void try_vex_maps(void)
{
	for (u8 detail = 0; detail < 16; detail++) {
		u8 w = (detail & 8) << 4, tail = detail & 7;

		try_map((u8[]) { 0xc5, w | 0x78 | tail }, 2, 32);
		for (u8 map = 1; map <= 3; map++)
			for (unsigned int round = 0; round < 2; round++)
				try_map((u8[]){ 0xc4, random_below(8) << 5 | map,
						w | (round ? random_below(16) : 15) << 3 | tail },
					3, 16);
	}
}

static void try_evex_maps(void)
{
	for (u8 detail = 0; detail < 8; detail++)
		for (u8 map = 1; map <= 6; map++)
			for (unsigned int round = 0; map != 4 && round < 4; round++)
				try_map((u8[]) { 0x62, random_below(16) << 4 | map,
						 (detail & 4) << 5 | 4 | (detail & 3) |
						 (round & 1 ? random_below(16) : 15) << 3,
						 random_below(3) << 5 | !random_below(4) << 4 | 8 |
						 (round & 2 ? 1 + random_below(7) : 0) }, 4, 16);
}

static bool is_exception(const char *name)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (strstr(exceptions[i], name))
			return true;
	return false;
}

/* Nothing runs, so the same encodings come up on every processor. */
void test_what_is_compiled(void)
{
	only_listing = true;
	try_legacy_maps();
	try_vex_maps();
	try_evex_maps();
	only_listing = false;
	for (unsigned int i = 1; i < ARRAY_SIZE(mnemonics); i++) {
		char name[32];

		snprintf(name, sizeof(name), " %s ", ZydisMnemonicGetString(i));
		if (mnemonics[i].seen && mnemonics[i].compiled == is_exception(name))
			fail(NULL, 0, "%sis%s compiled", name + 1,
			     mnemonics[i].compiled ? "" : " not");
	}
	memset(mnemonics, 0, sizeof(mnemonics));
}

static void expect_most_completed(void)
{
	unsigned int completed = 0, always_faulted = 0;

	stepping_done();
	for (unsigned int i = 1; i < ARRAY_SIZE(mnemonics); i++) {
		always_faulted += mnemonics[i].compiled && !mnemonics[i].completed &&
				  !mnemonics[i].invalid && !is_random(i);
		completed += mnemonics[i].completed;
	}
	printf("# %u mnemonics: %lu completed, %lu faulted, %lu interruptions\n", completed,
	       completions, faults, interruptions);
	EXPECT(faults > completions / 100 && always_faulted < completed / 50);
}

void test_copied_encodings(void)
{
	try_encoding((u8[ROOM]) { 0x0f, 0x01, 0xee }, 1);
	try_legacy_maps();
	try_vex_maps();
	expect_most_completed();
	EXPECT(results > 1000 && registers > 1000 && times > 1000);
}

void test_copied_evex(void)
{
	if (!__builtin_cpu_supports("avx512f")) {
		skip("the processor lacks AVX-512");
		return;
	}
	try_evex_maps();
	expect_most_completed();
}

static void point_into_window(struct whole_state *state)
{
	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		state->regs.gpr[i] = WINDOW + PAGE + 1024 + 64 * random_below(32);
	randomize_extended(state, false);
}

/* Between them they name r8 to r15 in every order, which is what moves the borrowed registers. */
void test_copied_blocks(void)
{
	static struct whole_state state;

	if (!pooled)
		try_legacy_maps();
	completions = 0;
	for (unsigned int round = 0; round < 1000; round++) {
		u8 code[ITRACE_BLOCK_CODE];
		unsigned int size = 0;

		while (size + ITRACE_INSN_MAX < sizeof(code) && (!size || random_below(24))) {
			const struct form *form =
				&pool[random_below(pooled < POOL ? pooled : POOL)];

			memcpy(code + size, form->code, form->size);
			size += form->size;
		}
		state.regs = processor_load(code, size);
		point_into_window(&state);
		try(&state, size);
	}
	stepping_done();
	printf("# %lu completed\n", completions);
	EXPECT(completions > 3000);
}

extern const u8 tour[], tour_size;
asm(".pushsection .rodata\n"
    "tour:	mov $2, %ecx\n"
    "1:		call 3f\n"
    "		lea 4f(%rip), %r11\n"
    "		push %r11\n"
    "		call *(%rsp)\n"
    "		loop 1b\n"
    "		jrcxz 2f\n"
    "		nop\n"
    "2:		lea 5f(%rip), %r10\n"
    "		cmp %r10, %r11\n"
    "		je 1b\n"
    "		jne 6f\n"
    "3:		incq (%r10)\n"
    "		ret\n"
    "4:		xchg %r11, (%r10)\n"
    "		ret $8\n"
    "6:		jmp *%r10\n"
    "5:		jmp 7f\n"
    "7:		mov $0x4141414141414141, %rax\n"
    "		push %rax\n"
    "		ret\n"
    "tour_size: .byte . - tour\n"
    ".popsection");

void test_copied_branches(void)
{
	static struct whole_state state;

	for (unsigned int options = 0; options < 2 * ITRACE_COPY_TIMED; options++) {
		struct verdict verdict;

		if ((options & WITH_VALUES) == ITRACE_CHUNK_VALUES)
			continue;
		state.regs = processor_load(tour, tour_size);
		point_into_window(&state);
		verdict = judge_copies(&state, tour_size, options);
		EXPECT(verdict.completed == 28 && verdict.signal == SIGSEGV);
	}
	stepping_done();
}
