// SPDX-License-Identifier: GPL-2.0
/* Works out from Zydis's operands what the decoder should say, and compares. */

#include <errno.h>
#include <fnmatch.h>
#include <asm/processor.h>

#include "arch/x86/compile/plan.h"
#include "zydis.h"

/* The only instructions whose accesses may be unknown, beside XOP ones. */
static const char *const unknown_families[] = {
	"?(f)xsave*", "?(f)xrstor*",
	"v4f*", "vp4dp*", "v@(gather|scatter)pf*",				/* Xeon Phi */
	"tileload*", "tilestore*", "??tilecfg",					/* AMX */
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

/* A reader is not expected to know what these write, though they read only integers. */
static const char *const not_replayed[] = {
	"bs[fr]", "[lt]zcnt", "lahf", "rd*", "xgetbv", NULL,
};

unsigned long results_checked, lane_forms_checked[X86_LANES_INDEXED + 1];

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

/* Zydis has these since 4.1. The module need only say that it does not know them. */
static bool is_recent(const struct subject *s)
{
	return !fnmatch("@(AVX_IFMA|AVX_NE_CONVERT|AVX_VNNI_INT*|RAO_INT|SHA512|SM[34]|AMX_FP16)",
			ZydisISASetGetString(s->insn.meta.isa_set), FNM_EXTMATCH);
}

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

bool zydis_is_privileged(const u8 *code, unsigned int size)
{
	struct subject s;

	return decode(code, size, true, &s) && s.insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
}

/* Remembers the answers, as matching is slow. */
static bool in_family(const struct subject *s, const char *const *patterns)
{
	static signed char answers[3][ZYDIS_MNEMONIC_MAX_VALUE + 1];
	signed char *answer = &answers[(patterns == hints) + 2 * (patterns == not_replayed)]
				      [s->insn.mnemonic];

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

static bool is_vector(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31;
}

static u64 value_of(const struct subject *s, ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_NONE || is_vector(reg))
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

/* Zydis 4.0 takes "no base" for r13d, and drops the displacement. */
static bool has_false_base(const struct subject *s, const ZydisDecodedOperandMem *mem)
{
	return mem->base == ZYDIS_REGISTER_R13D && s->insn.raw.modrm.mod == 0;
}

/* @index is the lane's, if the index register is a vector. */
static u64 address_of(const struct subject *s, const ZydisDecodedOperand *operand, u64 index)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	int base = ZydisRegisterGetId(mem->base), segment = mem->segment - ZYDIS_REGISTER_ES;
	bool stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
		     (base == X86_RSP || base == X86_RBP);
	u64 addr = value_of(s, mem->base) + (value_of(s, mem->index) + index) * mem->scale +
		   mem->disp.value + adjustment(s, operand, stack);

	if (has_false_base(s, mem))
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
				address_of(s, operand, 0), size_of(s, operand), flags,
			};
	}
}

static void expect_same(const struct subject *s, const struct itrace_accesses *got,
			const struct itrace_accesses *expected)
{
	if (got->count != expected->count) {
		MISMATCH(s, "%u accesses, not %u", got->count, expected->count);
		return;
	}
	for (unsigned int i = 0; i < got->count; i++) {
		const struct itrace_access *a = &got->list[i], *b = &expected->list[i];

		if (a->addr != b->addr || a->size != b->size || a->flags != b->flags)
			MISMATCH(s, "access is %llx+%llu/%u, not %llx+%llu/%u", a->addr, a->size,
				 a->flags, b->addr, b->size, b->flags);
	}
}

static bool suppresses_faults(const struct subject *s)
{
	/* The manual has these in class E4NF, and Zydis 4.0 in E4. */
	if (IS(s, VDBPSADBW) || IS(s, VCVTNE2PS2BF16) || IS(s, VGF2P8AFFINEQB) ||
	    IS(s, VGF2P8AFFINEINVQB))
		return false;

	switch (s->insn.meta.exception_class) {
	case ZYDIS_EXCEPTION_CLASS_E1NF: case ZYDIS_EXCEPTION_CLASS_E2NF:
	case ZYDIS_EXCEPTION_CLASS_E3NF: case ZYDIS_EXCEPTION_CLASS_E4NF:
	case ZYDIS_EXCEPTION_CLASS_E5NF: case ZYDIS_EXCEPTION_CLASS_E6NF:
	case ZYDIS_EXCEPTION_CLASS_E9NF: case ZYDIS_EXCEPTION_CLASS_E10NF:
	case ZYDIS_EXCEPTION_CLASS_E11NF:
		return false;
	default:
		return true;
	}
}

static struct x86_lanes evex_lanes(const struct subject *s, const ZydisDecodedOperand *memory)
{
	static const u8 repeats[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
		[ZYDIS_BROADCAST_MODE_1_TO_2] = 2, 4, 8, 16, 32, 64,
		[ZYDIS_BROADCAST_MODE_2_TO_4] = 4, 8, 16,
		[ZYDIS_BROADCAST_MODE_4_TO_8] = 8, 16,
		[ZYDIS_BROADCAST_MODE_8_TO_16] = 16,
	};
	bool packed = strstr(s->name, "compress") || strstr(s->name, "expand");
	struct x86_lanes lanes = {
		.kind = packed ? X86_LANES_PACKED : X86_LANES_MASKED,
		.count = repeats[s->insn.avx.broadcast.mode] ?: memory->element_count,
		.element_size = memory->element_size / 8,
		.mask = s->insn.raw.evex.aaa,
	};

	if (!lanes.mask ||
	    (memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !suppresses_faults(s)))
		return (struct x86_lanes) {};
	return lanes;
}

static struct x86_lanes expected_lanes(const struct subject *s, const ZydisDecodedOperand *memory)
{
	struct x86_lanes lanes = {};

	if (s->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
		lanes = evex_lanes(s, memory);
	} else if (strstr(s->name, "maskmov") || memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		bool gather = memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB;

		lanes.kind = X86_LANES_MASKED;
		lanes.element_size = memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ? 1 :
				     memory->element_size / 8;
		lanes.count = memory->size / 8 / lanes.element_size;
		lanes.mask_file = IS(s, MASKMOVQ) ? X86_MASK_MMX : X86_MASK_VECTOR;
		lanes.mask = ZydisRegisterGetId(s->operands[gather ? 2 : 1].reg.value);
	}
	if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		lanes.kind = X86_LANES_INDEXED;
		lanes.index = ZydisRegisterGetId(memory->mem.index);
		lanes.index_size = strstr(s->name, "erq") ? 8 : 4;
		lanes.count = s->insn.avx.vector_length / 8 /
			      (lanes.index_size > lanes.element_size ? 8 : lanes.element_size);
	}
	return lanes;
}

/* Lane by lane, as the manual's pseudocode goes. */
static void list_lanes(const struct subject *s, const ZydisDecodedOperand *memory,
		       const struct x86_lanes *lanes, u64 mask, const u64 *indices,
		       struct itrace_accesses *out)
{
	unsigned int size = lanes->element_size, elements = memory->size / 8 / size, packed = 0;
	u8 flags = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ITRACE_ACCESS_STORE : 0;
	bool active[64] = {};

	out->count = 0;
	for (unsigned int i = 0; i < lanes->count; i++) {
		if (!(mask >> i & 1))
			continue;
		if (lanes->kind == X86_LANES_INDEXED) {
			s64 index = lanes->index_size == 8 ? (s64)indices[i] : ((s32 *)indices)[i];

			out->list[out->count++] = (struct itrace_access) {
				address_of(s, memory, index), size, flags,
			};
		} else {
			active[lanes->kind == X86_LANES_PACKED ? packed++ : i % elements] = true;
		}
	}
	for (unsigned int i = 0; i < elements; i++) {
		u64 addr = address_of(s, memory, 0) + i * size;

		if (active[i] && i && active[i - 1])
			out->list[out->count - 1].size += size;
		else if (active[i])
			out->list[out->count++] = (struct itrace_access) {
				s->long_mode ? addr : (u32)addr, size, flags,
			};
	}
}

static u64 random_mask(void)
{
	switch (random_below(6)) {
	case 0:
		return -(u64)random_below(2);
	case 1:
		return 0x5555555555555555ULL << random_below(2);
	case 2:
		return random_bits() & random_bits() & random_bits();
	case 3:
		return random_operand();
	default:
		return random_bits();
	}
}

static bool is_interpreted(const struct subject *s)
{
	static struct itrace_draft draft;

	x86_translate(s->code, s->insn.length, 0, 0, &draft);
	return draft.nr_insns;
}

/* Returns whether the instruction has lanes, by either account. */
static bool check_lanes(const struct subject *s, const struct x86_insn *insn,
			const struct x86_regs *regs)
{
	const ZydisDecodedOperand *memory = s->operands;
	const struct x86_lanes *got = &insn->lanes;
	struct itrace_accesses listed, expected;
	struct x86_lanes lanes = {};
	u64 mask, indices[8];

	while (memory < s->operands + s->insn.operand_count &&
	       memory->type != ZYDIS_OPERAND_TYPE_MEMORY)
		memory++;
	if (memory < s->operands + s->insn.operand_count && !in_family(s, unknown_families))
		lanes = expected_lanes(s, memory);
	if (memcmp(got, &lanes, sizeof(lanes))) {
		MISMATCH(s, "lanes %u: %u of %u by %u/%u at %u/%u, not %u: %u of %u by %u/%u at %u/%u",
			 got->kind, got->count, got->element_size, got->mask_file, got->mask,
			 got->index, got->index_size, lanes.kind, lanes.count, lanes.element_size,
			 lanes.mask_file, lanes.mask, lanes.index, lanes.index_size);
		return true;
	}
	if (!lanes.kind)
		return false;
	if (s->long_mode && is_interpreted(s))
		MISMATCH(s, "the interpreter takes it");

	mask = random_mask();
	for (unsigned int i = 0; i < ARRAY_SIZE(indices); i++)
		indices[i] = random_operand();
	x86_lane_accesses(insn, x86_effective_address(insn, regs), regs->seg_base[insn->segment],
			  mask, indices, &listed);
	list_lanes(s, memory, &lanes, mask, indices, &expected);
	EXPECT(!listed.unknown);
	expect_same(s, &listed, &expected);
	lane_forms_checked[lanes.kind]++;
	return true;
}

static void check_accesses(const struct subject *s, const struct x86_insn *insn)
{
	struct itrace_accesses got, expected;
	struct x86_regs regs = s->regs;

	for (unsigned int i = 0; i < X86_NR_SEGMENTS; i++)
		if (!(x86_segments_used(insn) & 1 << i))
			regs.seg_base[i] = 0;
	x86_accesses(insn, &regs, &got);
	if (x86_may_access(insn) != (got.count || got.unknown))
		MISMATCH(s, "x86_may_access() disagrees");
	if (check_lanes(s, insn, &regs)) {
		if (!got.unknown || got.count)
			MISMATCH(s, "accesses are given without the mask");
		return;
	}
	if (IS(s, ENTER) && s->insn.raw.imm[1].value.u % 32)
		return;		/* Zydis ignores nesting, so the processor judges that */
	if (got.unknown) {
		if (insn->encoding != X86_XOP && !in_family(s, unknown_families) && !is_recent(s))
			MISMATCH(s, "accesses are unknown");
		return;
	}

	expected.count = 0;
	if (!in_family(s, hints)) {
		add_expected(s, 0, &expected);
		add_expected(s, ITRACE_ACCESS_STORE, &expected);
	}
	expect_same(s, &got, &expected);
}

static const ZydisDecodedOperand *encoded_in(const struct subject *s, ZydisOperandEncoding where)
{
	for (unsigned int i = 0; i < s->insn.operand_count; i++)
		if (s->operands[i].encoding == where)
			return &s->operands[i];
	return NULL;
}

static bool check_fields(const struct subject *s, const struct x86_insn *insn)
{
	const ZydisDecodedOperand *reg = encoded_in(s, ZYDIS_OPERAND_ENCODING_MODRM_REG);
	const ZydisDecodedInstructionRaw *raw = &s->insn.raw;
	/* The opcode of 3DNow! comes last, like an immediate. */
	unsigned int imm_size = (raw->imm[0].size + raw->imm[1].size) / 8 +
				(s->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW);

	if (insn->modrm_at != (s->insn.attributes & ZYDIS_ATTRIB_HAS_MODRM ? raw->modrm.offset : 0))
		MISMATCH(s, "ModRM at %u", insn->modrm_at);
	else if (insn->imm_size != imm_size)
		MISMATCH(s, "%u bytes of immediate, not %u", insn->imm_size, imm_size);
	else if (reg && is_vector(reg->reg.value) &&
		 insn->vector_reg != ZydisRegisterGetId(reg->reg.value))
		MISMATCH(s, "vector register %u", insn->vector_reg);
	else
		return true;
	return false;
}

static unsigned int high_bit(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_R8 && reg <= ZYDIS_REGISTER_R15 ? 1 << ZydisRegisterGetId(reg) :
								       0;
}

/* Whether x86_high_gprs() must have no bit to spare. */
static bool is_ordinary_vector(const struct subject *s, const struct x86_insn *insn)
{
	if (insn->encoding == X86_XOP || s->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
	    s->insn.meta.isa_ext == ZYDIS_ISA_EXT_SSE4A || in_family(s, unknown_families) ||
	    s->insn.meta.category == ZYDIS_CATEGORY_KEYLOCKER)
		return false;
	for (unsigned int i = 0; i < s->insn.operand_count; i++) {
		ZydisRegister reg = s->operands[i].reg.value;

		if (s->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ((reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ZMM31) ||
		     ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK))
			return insn->modrm_at;
	}
	return false;
}

static bool check_gprs(const struct subject *s, const struct x86_insn *insn)
{
	unsigned int used = 0, got = x86_high_gprs(insn);

	for (unsigned int i = 0; i < s->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &s->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			used |= high_bit(operand->reg.value);
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		used |= high_bit(operand->mem.index);
		if (!has_false_base(s, &operand->mem))
			used |= high_bit(operand->mem.base);
	}
	if (got == used || (!(used & ~got) && (!is_ordinary_vector(s, insn) || is_recent(s))))
		return true;
	MISMATCH(s, "high registers %#x, not %#x", got, used);
	return false;
}

static bool is_gpr(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15;
}

static bool is_integer_state(ZydisRegister reg)
{
	return is_gpr(reg) || ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS ||
	       ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_IP;
}

static bool is_replayed(const struct subject *s, const struct x86_insn *insn)
{
	if (in_family(s, not_replayed) ||
	    (s->insn.operand_width == 16 && (IS(s, BSWAP) || IS(s, SHLD) || IS(s, SHRD))) ||
	    (insn->special == X86_SPECIAL_REP && strncmp(s->name, "movs", 4) &&
	     strncmp(s->name, "stos", 4)))
		return false;
	for (unsigned int i = 0; i < s->insn.operand_count; i++)
		if (s->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    !is_integer_state(s->operands[i].reg.value))
			return false;

	switch (s->insn.meta.isa_ext) {
	case ZYDIS_ISA_EXT_BASE: case ZYDIS_ISA_EXT_LONGMODE: case ZYDIS_ISA_EXT_BMI1:
	case ZYDIS_ISA_EXT_BMI2: case ZYDIS_ISA_EXT_ADOX_ADCX: case ZYDIS_ISA_EXT_MOVBE:
		return true;
	default:
		return IS(s, CRC32) || IS(s, POPCNT);
	}
}

/* As x86_result() would put all that the instruction writes. */
static unsigned int written(const struct subject *s)
{
	const ZydisAccessedFlags *flags = s->insn.cpu_flags;
	unsigned int result = 0;

	for (unsigned int i = 0; i < s->insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &s->operands[i];
		ZydisRegister reg = operand->reg.value;

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || !is_gpr(reg) ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (result)
			return X86_RESULT_ALL;
		reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
		result = ITRACE_RESULT_REGISTER | ZydisRegisterGetId(reg);
	}
	return result | (flags->modified | flags->set_0 | flags->set_1 | flags->undefined ?
			 ITRACE_RESULT_FLAGS : 0);
}

/* Whatever runs without a step has its results logged, or can be replayed. */
static void check_result(const struct subject *s, const struct x86_insn *insn)
{
	unsigned int got = x86_result(insn), wanted = is_replayed(s, insn) ? 0 : written(s);
	struct x86_plan plan = { .insn = *insn, .end = 1ULL << 40 };

	if (s->insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
	    (!x86_plan(&plan, false) && (got == wanted || !is_interpreted(s))))
		return;
	results_checked += !!got;
	/* To log all is never wrong, but slow. */
	if (got == X86_RESULT_ALL ? !wanted && !is_recent(s) && !in_family(s, unknown_families) :
				    got != wanted)
		MISMATCH(s, "result %#x, not %#x", got, wanted);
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
	else if (check_fields(&s, &insn) && check_gprs(&s, &insn))
		check_accesses(&s, &insn);
	if (!error && long_mode)
		check_result(&s, &insn);
	return s.insn.length;
}
