// SPDX-License-Identifier: GPL-2.0
/* Works out from Zydis's operands what the decoder should say, and compares. */

#include <errno.h>
#include <fnmatch.h>
#include <asm/processor.h>

#include "zydis.h"

/* The only instructions whose accesses may be unknown, beside masked and XOP ones. */
static const char *const unknown_families[] = {
	"v*gather*", "v*scatter*", "*maskmov*", "v?(p)compress*", "v?(p)expand*",
	"?(f)xsave*", "?(f)xrstor*",
	"v4f*", "vp4dp*", "tileload*", "tilestore*", "??tilecfg",		/* Xeon Phi, AMX */
	"aes*kl", "enqcmd*", "movdir64b", "clzero", "ptwrite", "encl?", "uiret",
	"wr?(u)ss?", "incssp?", "rstorssp", "saveprevssp", "???ssbsy",		/* shadow stacks */
	"vmread", "vmwrite", "vmptr??", "vmclear", "vmxon", "invept", "inv@(vp|pc)id", "seamcall",
	"xstore", "xcrypt*", "xsha*", "montmul",				/* PadLock */
	NULL,
};

/* Zydis gives these a memory operand, but they move no data. */
static const char *const hints[] = {
	"nop", "prefetch*", "clflush*", "clwb", "cldemote", "invlpg*", "ud?", "?(u)monitor*", NULL,
};

struct subject {
	const u8 *code;
	bool long_mode;
	const char *name;
	struct x86_regs regs;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

#define IS(subject, name)	((subject)->insn.mnemonic == ZYDIS_MNEMONIC_##name)
#define MISMATCH(s, format, ...) \
	fail((s)->code, (s)->insn.length, "%s, %d-bit: " format, (s)->name, \
	     (s)->long_mode ? 64 : 32, ##__VA_ARGS__)

/* Decodes as the vendor in boot_cpu_data does. */
static bool decode(const u8 *code, unsigned int size, bool long_mode, struct subject *s)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 long_mode ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 long_mode ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, false);
	/* With CET it takes a 32-bit branch's DS override for notrack. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_CET, long_mode);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_AMD_BRANCHES,
			       boot_cpu_data.x86_vendor == X86_VENDOR_AMD);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &s->insn, s->operands)))
		return false;
	/* Knights Corner had an instruction set of its own. */
	return s->insn.meta.isa_ext < ZYDIS_ISA_EXT_KNC ||
	       s->insn.meta.isa_ext > ZYDIS_ISA_EXT_KNCV;
}

ZydisMnemonic zydis_mnemonic(const u8 *code, unsigned int size)
{
	struct subject s;

	return decode(code, size, true, &s) ? s.insn.mnemonic : ZYDIS_MNEMONIC_INVALID;
}

/* Remembers the answers, as matching is slow. */
static bool in_family(const struct subject *s, const char *const *patterns)
{
	static signed char answers[2][ZYDIS_MNEMONIC_MAX_VALUE + 1];
	signed char *answer = &answers[patterns == hints][s->insn.mnemonic];

	if (!*answer) {
		while (*patterns && fnmatch(*patterns, s->name, FNM_EXTMATCH))
			patterns++;
		*answer = *patterns ? 1 : -1;
	}
	return *answer > 0;
}

static enum itrace_insn_kind expected_kind(const struct subject *s)
{
	bool relative = s->insn.raw.imm[0].is_relative;

	if (IS(s, SYSCALL) || IS(s, SYSENTER) ||
	    (IS(s, INT) && (u8)s->insn.raw.imm[0].value.u == 0x80))
		return ITRACE_INSN_SYSCALL;
	if (IS(s, CALL))
		return relative ? ITRACE_INSN_CALL : ITRACE_INSN_CALL_INDIRECT;
	if (IS(s, JMP))
		return relative ? ITRACE_INSN_JUMP : ITRACE_INSN_JUMP_INDIRECT;
	if (s->insn.meta.category == ZYDIS_CATEGORY_RET)
		return ITRACE_INSN_RETURN;
	return relative ? ITRACE_INSN_JUMP_CONDITIONAL : ITRACE_INSN_OTHER;
}

static enum x86_special expected_special(const struct subject *s)
{
	const ZyanU64 rep = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;

	if (!strncmp(s->name, "pushf", 5))
		return X86_SPECIAL_PUSHF;
	if (!strncmp(s->name, "popf", 4) || !strncmp(s->name, "iret", 4))
		return X86_SPECIAL_POPF;
	if (IS(s, INT3) || IS(s, INT1) || (IS(s, INT) && expected_kind(s) != ITRACE_INSN_SYSCALL))
		return X86_SPECIAL_TRAP;
	if (s->insn.attributes & rep && s->insn.meta.category != ZYDIS_CATEGORY_PADLOCK)
		return X86_SPECIAL_REP;
	return X86_SPECIAL_NONE;
}

static u64 value_of(const struct subject *s, ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_NONE)
		return 0;
	if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
		return s->regs.ip + s->insn.length;
	return s->regs.gpr[ZydisRegisterGetId(reg) % X86_NR_GPRS];
}

/* Follows the manuals where Zydis 4.0 does not. */
static unsigned int size_of(const struct subject *s, const ZydisDecodedOperand *operand)
{
	if (!strncmp(s->name, "iret", 4))
		return (s->long_mode ? 5 : 3) * s->insn.operand_width / 8;
	if (boot_cpu_data.x86_vendor != X86_VENDOR_AMD)
		return IS(s, MOVSXD) && s->insn.operand_width == 16 ? 2 : operand->size / 8;

	/* Of AMD's differences, it knows only the relative branches. */
	if (s->insn.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR && !s->insn.raw.rex.W &&
	    memchr(s->code, 0x66, s->insn.raw.prefix_count))
		return 2;
	if (operand->size == 80 && (IS(s, CALL) || IS(s, JMP) || IS(s, LSS) || IS(s, LFS) ||
				    IS(s, LGS)))
		return 6;
	return operand->size / 8;
}

/* The part of an address that Zydis leaves to the manual. */
static u64 adjustment(const struct subject *s, const ZydisDecodedOperand *operand, bool stack)
{
	if (stack && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return -(u64)size_of(s, operand);
	if (stack)
		return 0;
	if (IS(s, XLAT))
		return s->regs.gpr[X86_RAX] & 0xff;
	if (IS(s, POP) && ZydisRegisterGetId(operand->mem.base) == X86_RSP)
		return operand->size / 8;
	if (s->insn.meta.category == ZYDIS_CATEGORY_BITBYTE && s->name[0] == 'b' &&
	    s->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
		s64 bit = x86_sign_extend(value_of(s, s->operands[1].reg.value), operand->size / 8);

		return (bit - (bit & (operand->size - 1))) / 8;
	}
	return 0;
}

static u64 address_of(const struct subject *s, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	int base = ZydisRegisterGetId(mem->base), segment = mem->segment - ZYDIS_REGISTER_ES;
	bool stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
		     (base == X86_RSP || base == X86_RBP);
	u64 addr = value_of(s, mem->base) + value_of(s, mem->index) * mem->scale + mem->disp.value +
		   adjustment(s, operand, stack);

	/* Zydis 4.0 takes "no base" for r13d, and drops the displacement. */
	if (mem->base == ZYDIS_REGISTER_R13D && s->insn.raw.modrm.mod == 0)
		addr += s->insn.raw.disp.value - mem->disp.value - value_of(s, mem->base);
	if (!stack)
		addr &= x86_size_mask(s->insn.address_width / 8);
	if (!s->long_mode || segment >= X86_FS)
		addr += s->regs.seg_base[segment];
	return s->long_mode ? addr : (u32)addr;
}

static void add_expected(const struct subject *s, u8 flags, struct itrace_accesses *out)
{
	unsigned int actions = flags ? ZYDIS_OPERAND_ACTION_MASK_WRITE :
				       ZYDIS_OPERAND_ACTION_MASK_READ;

	for (unsigned int i = 0; i < s->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &s->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions & actions &&
		    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			out->list[out->count++] = (struct itrace_access) {
				address_of(s, operand), size_of(s, operand), flags,
			};
	}
}

static void check_accesses(const struct subject *s, const struct x86_insn *insn)
{
	bool masked = s->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && s->insn.raw.evex.aaa &&
		      s->insn.raw.modrm.mod != 3;
	struct itrace_accesses got, expected;
	struct x86_regs regs = s->regs;

	for (unsigned int i = 0; i < X86_NR_SEGMENTS; i++)
		if (!(x86_segments_used(insn) & 1 << i))
			regs.seg_base[i] = 0;
	x86_accesses(insn, &regs, &got);
	if (IS(s, ENTER) && s->insn.raw.imm[1].value.u % 32)
		return;		/* Zydis ignores nesting, so the processor judges that */
	if (got.unknown) {
		if (!masked && insn->encoding != X86_XOP && !in_family(s, unknown_families))
			MISMATCH(s, "accesses are unknown");
		return;
	}

	expected.count = 0;
	if (!in_family(s, hints)) {
		add_expected(s, 0, &expected);
		add_expected(s, ITRACE_ACCESS_STORE, &expected);
	}
	if (masked || got.count != expected.count) {
		MISMATCH(s, "%u accesses, not %u%s", got.count, expected.count,
			 masked ? " masked ones" : "");
		return;
	}
	for (unsigned int i = 0; i < got.count; i++) {
		const struct itrace_access *a = &got.list[i], *b = &expected.list[i];

		if (a->addr != b->addr || a->size != b->size || a->flags != b->flags)
			MISMATCH(s, "access is %llx+%llu/%u, not %llx+%llu/%u", a->addr, a->size,
				 a->flags, b->addr, b->size, b->flags);
	}
}

unsigned int check_decoding(const u8 *code, unsigned int size, bool long_mode)
{
	struct x86_insn insn;
	struct subject s;
	u64 bits = random_bits();
	int error;

	if (!decode(code, size, long_mode, &s))
		return 0;
	s.code = code;
	s.long_mode = long_mode;
	s.name = ZydisMnemonicGetString(s.insn.mnemonic);
	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		s.regs.gpr[i] = bits *= 0x9e3779b97f4a7c15;
	for (unsigned int i = 0; i < X86_NR_SEGMENTS; i++)
		s.regs.seg_base[i] = bits *= 0x9e3779b97f4a7c15;
	s.regs.gpr[X86_RCX] |= 1;	/* so that a rep has an iteration */
	s.regs.ip = random_bits();
	s.regs.flags = random_bits();

	if (x86_decode(code, random_below(s.insn.length), long_mode, &insn) != -EAGAIN)
		MISMATCH(&s, "no -EAGAIN when cut short");
	error = x86_decode(code, size, long_mode, &insn);
	if (error || insn.size != s.insn.length)
		MISMATCH(&s, "error %d, length %u", error, insn.size);
	else if (insn.kind != expected_kind(&s) || insn.special != expected_special(&s))
		MISMATCH(&s, "kind %u, special %u", insn.kind, insn.special);
	else
		check_accesses(&s, &insn);
	return s.insn.length;
}
