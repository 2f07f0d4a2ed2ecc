// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>

#include "lib/replay/accesses.h"
#include "lib/replay/check.h"
#include "processor.h"
#include "trial.h"

#define FAILURES_SHOWN	25
#define TRAP_FLAG	0x100
#define FIXED_FLAGS	0x202
#define window		((uint8_t *)WINDOW)

struct trial {
	struct checker checker;
	struct tally *tally;
	struct itrace_insn insn;
	struct decoded decoded;
	struct op op;
	struct state before, after;
	uint8_t memory[WINDOW_SIZE];	/* as it was before */
	struct itrace_access accesses[PREDICTED_MAX];
	struct evidence evidence;
};

static uint64_t random_state;
static struct state start;

uint64_t random_bits(void)
{
	random_state ^= random_state << 13;
	random_state ^= random_state >> 7;
	random_state ^= random_state << 17;
	return random_state * 0x9e3779b97f4a7c15 >> 32 | random_state << 32;
}

uint64_t random_operand(void)
{
	uint64_t bits = random_bits(), near = random_bits() % 3 - 1;
	unsigned int width = 8 << random_bits() % 4;

	switch (random_bits() % 8) {
	case 0:
		return near;
	case 1:
		return bits % 70;
	case 2:
		return (UINT64_C(1) << (width - 1)) + near;
	case 3:
		return (bits << (width - 1) << 1) + near;
	case 4:
		return (int64_t)bits >> random_bits() % 64;
	default:
		return bits;
	}
}

void trials_start(uint64_t seed)
{
	random_state = 2 * seed + 1;
	start = processor_start();
	for (size_t i = 0; i < sizeof(start.vectors); i++)
		start.vectors[i / YMM_SIZE][i % YMM_SIZE] = random_bits();
	for (size_t i = 0; i < WINDOW_SIZE; i++)
		window[i] = random_bits();
}

static void __printf(2, 3) complain(struct trial *trial, const char *format, ...)
{
	va_list args;

	if (trial->tally->failures++ >= FAILURES_SHOWN)
		return;
	printf("# %s", ZydisMnemonicGetString(trial->decoded.insn.mnemonic));
	for (unsigned int i = 0; i < trial->insn.length; i++)
		printf(" %02x", trial->insn.bytes[i]);
	printf(": ");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\n");
}

static void disagree(struct checker *checker, const struct disagreement *found)
{
	complain((struct trial *)checker, "subject %d is %#" PRIx64 " and not %#" PRIx64,
		 found->subject, found->recorded, found->replayed);
}

static bool is_safe(const struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];

	switch (decoded->insn.meta.category) {
	case ZYDIS_CATEGORY_SYSTEM: case ZYDIS_CATEGORY_SYSCALL: case ZYDIS_CATEGORY_SYSRET:
	case ZYDIS_CATEGORY_INTERRUPT: case ZYDIS_CATEGORY_IO: case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SEGOP:
		return false;
	default:
		break;
	}
	if (decoded->insn.operand_count && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    ZydisRegisterGetClass(first->reg.value) == ZYDIS_REGCLASS_SEGMENT)
		return false;
	switch (decoded->insn.meta.isa_ext) {
	case ZYDIS_ISA_EXT_BASE: case ZYDIS_ISA_EXT_LONGMODE: case ZYDIS_ISA_EXT_BMI1:
	case ZYDIS_ISA_EXT_BMI2: case ZYDIS_ISA_EXT_ADOX_ADCX: case ZYDIS_ISA_EXT_MOVBE:
	case ZYDIS_ISA_EXT_LZCNT: case ZYDIS_ISA_EXT_X87: case ZYDIS_ISA_EXT_MMX:
	case ZYDIS_ISA_EXT_SSE: case ZYDIS_ISA_EXT_SSE2: case ZYDIS_ISA_EXT_SSE3:
	case ZYDIS_ISA_EXT_SSSE3: case ZYDIS_ISA_EXT_SSE4: case ZYDIS_ISA_EXT_AES:
	case ZYDIS_ISA_EXT_AVX: case ZYDIS_ISA_EXT_AVX2: case ZYDIS_ISA_EXT_FMA:
	case ZYDIS_ISA_EXT_F16C: case ZYDIS_ISA_EXT_SHA:
		return true;
	default:
		return false;
	}
}

static uint64_t random_address(void)
{
	return WINDOW + WINDOW_SIZE / 2 + random_bits() % 256 / 32 * 32 +
	       (random_bits() % 4 ? 0 : random_bits() % 32);
}

/* Also aims an operand that has no base register. */
static bool decode(struct trial *trial, const uint8_t *code)
{
	const ZydisDecodedInstruction *insn = &trial->decoded.insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, ITRACE_INSN_MAX, &trial->decoded.insn,
					       trial->decoded.operands)) || !is_safe(&trial->decoded))
		return false;
	trial->insn = (struct itrace_insn){ .machine = EM_X86_64, .length = insn->length, .ip = CODE };
	memcpy(trial->insn.bytes, code, insn->length);
	for (unsigned int i = 0; i < insn->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &trial->decoded.operands[i];
		ZydisRegister base = operand->mem.base;
		uint64_t displacement = random_address() - (base ? CODE + insn->length : 0);

		if (operand->mem.segment == ZYDIS_REGISTER_GS)
			displacement -= start.values[ITRACE_X86_GS_BASE];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (!base || ZydisRegisterGetClass(base) == ZYDIS_REGCLASS_IP))
			memcpy(trial->insn.bytes + insn->raw.disp.offset, &displacement,
			       insn->raw.disp.size / 8);
	}
	op_translate(&trial->op, &trial->insn);
	return trial->op.branch != BRANCH_UNKNOWN;
}

static void aim(struct trial *trial)
{
	const struct op *op = &trial->op;
	const struct memory *memory = &op->memory;
	uint64_t *values = trial->before.values;
	uint64_t base = memory->segment < ITRACE_X86_REGISTERS ? values[memory->segment] : 0;
	uint64_t spare = memory->narrow ? random_bits() << 32 : 0;

	if (op->stack_access) {
		values[ITRACE_X86_RSP] = random_address();
		values[ITRACE_X86_RBP] = random_address();
	}
	if (op->code >= OP_MOVS && op->code <= OP_SCAS) {
		values[ITRACE_X86_RSI] = random_address() - base - WINDOW_SIZE / 4 + spare;
		values[ITRACE_X86_RDI] = random_address() + spare;
		values[ITRACE_X86_RCX] = random_bits() % 6 + spare;
	}
	if (op->branch == BRANCH_INDIRECT && op->b < ITRACE_X86_FLAGS)
		values[op->b] = random_address();
	if (!memory->use)
		return;
	if (memory->use & MEMORY_BIT_STRING)
		values[op->b] = random_bits() % 2048 - 1024;
	if (memory->index != SLOT_ZERO && !(memory->use & MEMORY_BYTE_INDEX))
		values[memory->index] = 32 * (random_bits() % 3 - 1);
	if (memory->base != SLOT_ZERO)
		values[memory->base] = random_address() - memory->displacement - base + spare;
}

static void load_machine(struct machine *machine, struct itrace_vector *vectors,
			 const struct state *state)
{
	struct register_list list = { .listed = ALL_REGISTERS };

	*machine = (struct machine){ .vectors = vectors };
	machine_forget(machine);
	memcpy(list.values, state->values, sizeof(list.values));
	machine_take_list(machine, &list);
	for (size_t i = 0; i < YMM_COUNT; i++) {
		memcpy(vectors[i].bytes, state->vectors[i], YMM_SIZE);
		vectors[i].known = UINT32_MAX;
	}
}

/* Replay says where they are. If it is wrong, the values that the processor met were others. */
static bool list_accesses(struct trial *trial)
{
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
	struct predicted_access list[PREDICTED_MAX];
	struct machine machine;
	int count;

	load_machine(&machine, vectors, &trial->before);
	count = predict_accesses(&machine, &trial->op, &trial->evidence, list);
	for (int i = 0; i < count; i++) {
		uint64_t offset = list[i].address - WINDOW;

		if (list[i].size > ITRACE_VALUE_MAX || offset > WINDOW_SIZE - ITRACE_VALUE_MAX)
			return false;
		trial->accesses[i] = (struct itrace_access){
			.address = list[i].address,
			.size = list[i].size,
			.bytes = (list[i].store ? window : trial->memory) + offset,
			.store = list[i].store,
		};
	}
	trial->evidence.access_count = count;
	return count >= 0;
}

/* Makes what is loaded interesting: at an edge, or equal to what it is compared with. */
static void fill_operands(struct trial *trial)
{
	const struct op *op = &trial->op;
	uint64_t *values = trial->before.values;

	for (unsigned int i = 0; i < trial->evidence.access_count; i++) {
		uint64_t words[2] = { random_operand(), random_operand() };

		if (random_bits() % 3 == 0) {
			words[0] = values[ITRACE_X86_RAX];
			words[1] = values[ITRACE_X86_RDX];
			if (op->code == OP_CMPXCHG_PAIR && op->spare_bits)
				words[0] = (uint32_t)words[0] | words[1] << 32;
		}
		if (op->branch)
			words[0] = random_address();
		if (op->code == OP_POPF)
			words[0] &= ~TRAP_FLAG;
		memcpy((void *)trial->accesses[i].address, words, sizeof(words));
	}
	memcpy(trial->memory, window, WINDOW_SIZE);
}

static void take_values(struct trial *trial)
{
	/* A comparison may have stopped early. */
	if (trial->op.code >= OP_CMPS && trial->op.code <= OP_SCAS && trial->op.condition) {
		trial->accesses[0].size = trial->op.memory.size *
			(uint32_t)(trial->before.values[ITRACE_X86_RCX] - trial->after.values[ITRACE_X86_RCX]);
		list_accesses(trial);
	}
	for (unsigned int i = 0; i < trial->evidence.access_count; i++) {
		struct itrace_access *access = &trial->accesses[i];

		if (trial->op.code == OP_PUSHF)
			((uint8_t *)access->address)[1] &= ~(TRAP_FLAG >> 8);
		memcpy(&access->value, access->bytes, MIN(access->size, sizeof(access->value)));
	}
	trial->evidence.next_ip = trial->after.values[ITRACE_X86_RIP];
}

static void expect_no_other_stores(struct trial *trial)
{
	uint8_t expected[WINDOW_SIZE];

	memcpy(expected, trial->memory, WINDOW_SIZE);
	for (unsigned int i = 0; i < trial->evidence.access_count; i++) {
		const struct itrace_access *access = &trial->accesses[i];

		if (access->store)
			memcpy(expected + (access->address - WINDOW), access->bytes, access->size);
	}
	if (memcmp(expected, window, WINDOW_SIZE) != 0)
		complain(trial, "it stored elsewhere");
}

/* Returns whether all is known but for flags. */
static bool expect_known_is_true(struct trial *trial, const struct machine *machine,
				 struct itrace_regs *regs, const char *how)
{
	bool vectors_known = true;

	machine_show(machine, 0, regs);
	for (unsigned int i = 0; i < ITRACE_X86_REGISTERS; i++) {
		uint64_t real = trial->after.values[i];

		if (i == ITRACE_X86_FLAGS)
			real &= ~regs->flags_unknown;
		if ((i == ITRACE_X86_FLAGS || regs->known >> i & 1) && regs->values[i] != real)
			complain(trial, "%s, %s is %#" PRIx64 " and not %#" PRIx64, how,
				 itrace_reg_name(i), regs->values[i], real);
	}
	for (unsigned int i = 0; i < YMM_COUNT; i++) {
		const struct itrace_vector *vector = &regs->vectors[i];

		vectors_known &= (uint32_t)vector->known == UINT32_MAX;
		if (!memcmp(vector->bytes, trial->after.vectors[i], YMM_SIZE))
			continue;
		for (unsigned int k = 0; k < YMM_SIZE; k++) {
			if (vector->known >> k & 1 && vector->bytes[k] != trial->after.vectors[i][k])
				complain(trial, "%s, byte %u of ymm%u is wrong", how, k, i);
		}
	}
	return vectors_known && regs->known == ALL_REGISTERS;
}

/* Zydis has them from Intel's tables, but for what depends on a count. */
static uint64_t undefined_by_manual(const struct trial *trial)
{
	const ZydisDecodedInstruction *insn = &trial->decoded.insn;
	const ZydisDecodedOperand *last = &trial->decoded.operands[insn->operand_count_visible - 1];
	unsigned int width = trial->decoded.operands[0].size, count;
	uint64_t undefined = 0;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_SHL: case ZYDIS_MNEMONIC_SHR: case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SHLD: case ZYDIS_MNEMONIC_SHRD:
		undefined = FLAG_AF;
		break;
	case ZYDIS_MNEMONIC_ROL: case ZYDIS_MNEMONIC_ROR:
	case ZYDIS_MNEMONIC_RCL: case ZYDIS_MNEMONIC_RCR:
		break;
	/* Here the tables and the manual differ. */
	case ZYDIS_MNEMONIC_SBB:
		return 0;
	case ZYDIS_MNEMONIC_BEXTR:
		return FLAG_AF | FLAG_SF | FLAG_PF;
	default:
		return insn->cpu_flags->undefined;
	}
	count = last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? last->imm.value.u :
							     trial->before.values[ITRACE_X86_RCX];
	count %= width == 64 ? 64 : 32;
	if (count >= width && (insn->mnemonic == ZYDIS_MNEMONIC_SHL || insn->mnemonic == ZYDIS_MNEMONIC_SHR))
		undefined |= FLAG_CF;
	return count ? undefined | (count > 1 ? FLAG_OF : 0) : 0;
}

static void replay_knowing_all(struct trial *trial)
{
	ZydisMnemonic mnemonic = trial->decoded.insn.mnemonic;
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
	struct itrace_regs regs;
	struct machine machine;

	load_machine(&machine, vectors, &trial->before);
	check_instruction(&trial->checker, &machine, &trial->op, CODE, &trial->evidence);
	trial->tally->completed[mnemonic]++;
	if (!expect_known_is_true(trial, &machine, &regs, "with all known"))
		return;
	if (regs.flags_unknown == undefined_by_manual(trial))
		trial->tally->exact[mnemonic]++;
}

/* What is unknown has a wrong value. */
static void replay_knowing_less(struct trial *trial)
{
	uint32_t unknown = random_bits() & random_bits() & ALL_PARTS;
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
	struct itrace_regs regs;
	struct machine machine;
	struct op op = trial->op;

	load_machine(&machine, vectors, &trial->before);
	for (unsigned int i = 0; i < ITRACE_X86_REGISTERS; i++) {
		if (i != ITRACE_X86_FLAGS && unknown & PART(i))
			machine.slots[i] = random_operand();
	}
	machine.slots[ITRACE_X86_FLAGS] ^= random_bits() & flags_of_parts(unknown);
	machine.unknown |= unknown;
	for (unsigned int i = 0; i < YMM_COUNT; i++) {
		unsigned int byte = random_bits() % YMM_SIZE;

		vectors[i].bytes[byte]++;
		vectors[i].known &= ~(UINT64_C(1) << byte);
	}
	op_bind(&op, 0, trial->evidence.access_count ? trial->accesses[0].size : 0,
		trial->accesses[0].store, false);
	if (replay_quickly(&machine, &op, &op + 1, trial->accesses) == &op)
		replay_carefully(&machine, &op, &trial->evidence);
	expect_known_is_true(trial, &machine, &regs, "with some unknown");
}

static void expect_fault_foreseen(struct trial *trial)
{
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
	struct machine machine;

	load_machine(&machine, vectors, &trial->before);
	if (replay_predict(&machine, &trial->op, &trial->evidence) != OUTCOME_FAULT)
		complain(trial, "it faulted on the processor alone");
}

void try_encoding(const uint8_t code[ITRACE_INSN_MAX], struct tally *tally)
{
	static struct trial trial = { .checker.disagree = disagree };
	int signal;

	if (!decode(&trial, code))
		return;
	trial.tally = tally;
	trial.evidence = (struct evidence){ .accesses = trial.accesses };
	trial.before = start;
	for (unsigned int i = 0; i < ITRACE_X86_FLAGS; i++)
		trial.before.values[i] = i && random_bits() % 8 == 0 ? trial.before.values[0] :
								       random_operand();
	trial.before.values[ITRACE_X86_FLAGS] = FIXED_FLAGS | (random_bits() & (STATUS_FLAGS | FLAG_DF));
	aim(&trial);
	if (!list_accesses(&trial))
		return;
	fill_operands(&trial);
	memcpy((void *)CODE, trial.insn.bytes, sizeof(trial.insn.bytes));
	trial.after = trial.before;
	signal = processor_step(&trial.after);
	take_values(&trial);
	if (signal == SIGFPE && (trial.op.code == OP_DIV || trial.op.code == OP_IDIV))
		expect_fault_foreseen(&trial);
	if (signal)
		return;
	expect_no_other_stores(&trial);
	replay_knowing_all(&trial);
	replay_knowing_less(&trial);
}
