// SPDX-License-Identifier: GPL-2.0

#include "arch/x86/user.h"
#include "plan.h"

/* A map and an opcode in one number. */
#define KEY(insn)	((insn)->map << 8 | (insn)->opcode)

static unsigned int digit(const struct x86_insn *insn)
{
	return insn->reg & 7;
}

/*
 * Not what enters the kernel or may be emulated by it or by a hypervisor, nor what
 * changes the terms on which a copy runs, nor what shows where the x87 last ran.
 */
static bool legacy_allowed(const struct x86_insn *insn)
{
	switch (KEY(insn)) {
	case 0x06c ... 0x06f: case 0x0e4 ... 0x0e7: case 0x0ec ... 0x0ef:	/* ports */
	case 0x08e: case 0x1a0: case 0x1a1: case 0x1a8: case 0x1a9:		/* segments */
	case 0x1b2: case 0x1b4: case 0x1b5:
	case 0x0f4: case 0x0fa: case 0x0fb: case 0x100: case 0x102 ... 0x10b:	/* system */
	case 0x120 ... 0x123: case 0x130 ... 0x137: case 0x1a2: case 0x1aa: case 0x1b9: case 0x1ff:
	case 0x280 ... 0x282: case 0x2f8:
		return false;
	case 0x0c6: case 0x0c7: case 0x08f:	/* xabort, xbegin */
		return !digit(insn);
	case 0x0c8:				/* enter, if nested */
		return !(insn->imm >> 16 & 31);
	case 0x0d9: case 0x0dd:			/* the x87's environment */
		return !insn->memory || (digit(insn) != 4 && digit(insn) != 6);
	case 0x1f7:				/* maskmovq: reading its mask changes the x87 */
		return insn->prefix;
	case 0x101:				/* xgetbv, rdpkru */
		return !insn->memory && !insn->prefix &&
		       ((digit(insn) == 2 && insn->rm % 8 == 0) ||
			(digit(insn) == 5 && insn->rm % 8 == 6));
	case 0x1ae:				/* fences, rdfsbase, rdgsbase */
		return insn->memory ||
		       (insn->prefix == X86_PREFIX_F3 ? digit(insn) < 2 : !insn->prefix);
	case 0x1c7:				/* senduipi */
		return insn->memory || insn->prefix != X86_PREFIX_F3 || digit(insn) == 7;
	default:
		return true;
	}
}

static bool may_be_locked(const struct x86_insn *insn)
{
	if (insn->use != (X86_USE_LOAD | X86_USE_STORE))
		return false;
	switch (KEY(insn)) {
	case 0x0c0: case 0x0c1: case 0x0d0 ... 0x0d3:
	case 0x1a4: case 0x1a5: case 0x1ac: case 0x1ad:
		return false;	/* shifts */
	default:
		return true;
	}
}

static bool allowed(const struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;
	bool fixed = x86_has_fixed_address(insn);

	switch (insn->action) {
	case X86_DO_UNKNOWN: case X86_DO_SYSCALL: case X86_DO_TRAP: case X86_DO_POPF:
	case X86_DO_JUMP_FAR: case X86_DO_CALL_FAR: case X86_DO_RETURN_FAR: case X86_DO_IRET:
		return false;
	case X86_DO_JUMP: case X86_DO_JUMP_CONDITIONAL: case X86_DO_CALL:
		/* The branch itself would fault. */
		if (plan->end + insn->imm >= X86_MEM_USER_END)
			return false;
		break;
	}
	if (insn->use & X86_USE_UNKNOWN || (insn->lock && !may_be_locked(insn)) ||
	    (itrace_kind_is_branch(insn->kind) && insn->operand_size != 8) ||
	    (insn->encoding == X86_LEGACY && !legacy_allowed(insn)))
		return false;

	/* No compiler writes these, and each would need code of its own. */
	if (insn->special == X86_SPECIAL_REP &&
	    (insn->address_size != 8 || insn->segment >= X86_FS))
		return false;
	if (insn->address_size != 8 && insn->segment >= X86_FS)
		return false;
	return fixed ? !x86_names_high_byte(insn) : insn->disp < S32_MAX - 2 * ITRACE_VALUE_MAX;
}

static struct x86_operand in_segment(const struct x86_insn *insn, struct x86_operand operand)
{
	operand.segment = insn->segment >= X86_FS ? insn->segment : 0;
	operand.narrow = insn->address_size != 8;
	return operand;
}

struct x86_operand x86_explicit_operand(const struct x86_insn *insn)
{
	return in_segment(insn, (struct x86_operand) {
		.disp = x86_has_fixed_address(insn) ? 0 : insn->disp,
		.base = insn->base,
		.index = insn->index,
		.scale = insn->index == X86_NO_GPR ? 0 : insn->scale,
	});
}

static void add_site(struct x86_plan *plan, struct x86_operand operand, unsigned int size,
		     bool store, bool explicit)
{
	plan->sites[plan->nr_sites++ % ITRACE_INSN_SITES] = (struct x86_planned_site) {
		.operand = operand, .explicit = explicit, .size = size, .store = store,
	};
}

static void add_stack_site(struct x86_plan *plan, unsigned int base, bool store)
{
	int size = plan->insn.operand_size;

	add_site(plan, x86_at(base, store ? -size : 0), size, store, false);
}

static void add_string_sites(struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;
	struct x86_operand source = in_segment(insn, x86_at(X86_RSI, 0)), target = source;
	unsigned int action = insn->action;

	target.base = X86_RDI;
	target.segment = 0;
	if (action != X86_DO_STOS && action != X86_DO_SCAS)
		add_site(plan, source, insn->memory_size, false, false);
	if (action != X86_DO_LODS)
		add_site(plan, target, insn->memory_size,
			 action == X86_DO_MOVS || action == X86_DO_STOS, false);
}

/* In the order of x86_accesses(). */
static void add_sites(struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;
	struct x86_operand operand = x86_explicit_operand(insn);

	if (insn->action == X86_DO_POP) {
		add_stack_site(plan, X86_RSP, false);
		if (insn->base == X86_RSP)
			operand.disp += insn->operand_size;
	}
	if (insn->use & X86_USE_LOAD || insn->action == X86_DO_XLAT)
		add_site(plan, operand, insn->use ? insn->memory_size : 1, false, true);
	if (insn->use & X86_USE_STORE)
		add_site(plan, operand, insn->memory_size, true, true);

	switch (insn->action) {
	case X86_DO_PUSH: case X86_DO_PUSHF: case X86_DO_ENTER: case X86_DO_CALL:
	case X86_DO_CALL_INDIRECT:
		add_stack_site(plan, X86_RSP, true);
		break;
	case X86_DO_RETURN:
		add_stack_site(plan, X86_RSP, false);
		break;
	case X86_DO_LEAVE:
		add_stack_site(plan, X86_RBP, false);
		break;
	case X86_DO_MOVS ... X86_DO_SCAS:
		add_string_sites(plan);
		break;
	}
}

/* Whether the lanes of memory are just those of the register. */
static bool moves_vector(const struct x86_insn *insn)
{
	if (insn->lanes.kind == X86_LANES_INDEXED)
		return true;
	switch (KEY(insn)) {
	case 0x110: case 0x111: case 0x128: case 0x129: case 0x12b:
		return insn->prefix <= X86_PREFIX_66;
	case 0x16f: case 0x17f: case 0x1e7: case 0x1f0: case 0x1f7:
		return insn->prefix;
	case 0x22a:
		return insn->prefix == X86_PREFIX_66;
	case 0x22c ... 0x22f: case 0x28c: case 0x28e:
		return insn->encoding == X86_VEX;
	default:
		return false;
	}
}

static bool moves_register(const struct x86_insn *insn)
{
	if (insn->encoding != X86_LEGACY || x86_names_high_byte(insn))
		return false;
	switch (KEY(insn)) {
	case 0x063: case 0x088 ... 0x08b: case 0x0a0 ... 0x0a3:
	case 0x1b6: case 0x1b7: case 0x1be: case 0x1bf: case 0x1c3:
		return insn->memory_size <= insn->operand_size;
	default:
		return false;
	}
}

/* The x87 and MMX change their own state, and vcvtps2ph changes MXCSR. */
static bool only_stores(const struct x86_insn *insn)
{
	switch (KEY(insn)) {
	case 0x17e: case 0x17f: case 0x1e7:
		return insn->prefix;
	case 0x31d:
		return false;
	default:
		return !x86_is_x87(insn);
	}
}

static enum x86_method modifying_method(const struct x86_insn *insn)
{
	switch (KEY(insn)) {
	case 0x1c7:
		return X86_SWAP_PAIR;
	case 0x086: case 0x087: case 0x1b0: case 0x1b1: case 0x1c0: case 0x1c1:
		return X86_SWAP_COPY;	/* they change a register too */
	default:
		return insn->lock ? X86_SWAP_COPY : X86_MODIFY_COPY;
	}
}

static enum x86_method operand_method(struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;
	bool stores = insn->use & X86_USE_STORE;

	plan->reg = insn->reg;
	if (!insn->use)
		return X86_AS_IS;
	if (stores && insn->use & X86_USE_LOAD)
		return modifying_method(insn);
	if (moves_register(insn))
		return stores ? X86_FROM_REGISTER : X86_TO_REGISTER;
	if (moves_vector(insn)) {
		plan->reg = insn->vector_reg;
		return stores ? X86_FROM_VECTOR : X86_TO_VECTOR;
	}
	if (!stores)
		return X86_LOAD_COPY;
	return only_stores(insn) ? X86_STORE_TWICE : X86_OBSERVE;
}

static enum x86_method method_of(struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;

	if (itrace_kind_is_branch(insn->kind))
		return X86_BRANCH;
	plan->reg = insn->rm;
	switch (insn->action) {
	case X86_DO_NOTHING: case X86_DO_BIT_TEST:
		return operand_method(plan);
	case X86_DO_PUSH:
		if (insn->memory)
			return X86_PUSH_COPY;
		return insn->imm_size ? X86_FROM_IMMEDIATE : X86_FROM_REGISTER;
	case X86_DO_POP:
		return insn->memory ? X86_OBSERVE : X86_TO_REGISTER;
	case X86_DO_ENTER: case X86_DO_LEAVE:
		plan->reg = X86_RBP;
		return insn->action == X86_DO_ENTER ? X86_FROM_REGISTER : X86_TO_REGISTER;
	case X86_DO_XLAT: case X86_DO_LODS:
		plan->reg = X86_RAX;
		return X86_TO_REGISTER;
	case X86_DO_STOS:
		plan->reg = X86_RAX;
		return X86_FROM_REGISTER;
	default:
		return X86_OBSERVE;
	}
}

bool x86_plan(struct x86_plan *plan, bool values)
{
	const struct x86_insn *insn = &plan->insn;

	/* The decoder names four at most, or else all. */
	plan->named = x86_high_gprs(insn);
	if (plan->named == X86_BORROWABLE || !allowed(plan))
		return false;
	plan->method = method_of(plan);
	plan->nr_sites = 0;
	plan->result = values ? x86_result(insn) : 0;
	plan->irregular = insn->special == X86_SPECIAL_REP || insn->lanes.kind;
	if (!plan->irregular)
		add_sites(plan);
	if (plan->result == X86_RESULT_ALL && !plan->nr_sites)
		plan->irregular = true;
	/* Only where the instruction comes last is there nothing but its result to log after it. */
	return !plan->result || insn->special == X86_SPECIAL_REP ||
	       (!insn->lanes.kind && (plan->method == X86_AS_IS || plan->method == X86_LOAD_COPY) &&
		(plan->irregular || plan->result != X86_RESULT_ALL));
}
