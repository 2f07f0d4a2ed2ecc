// SPDX-License-Identifier: LGPL-2.1
/* Replay's inner loop, with the ops that most code consists of. */
#include "lib/replay/execute.h"

static inline void keep_carry(struct machine *machine, bool carry)
{
	if (machine->carries >> 63 != carry)
		machine->carries ^= UINT64_C(3) << 62;
}

static inline uint64_t logical(struct machine *machine, const struct op *op, uint64_t result)
{
	set_status(machine, op, result, false, false);
	return result;
}

static inline __attribute__((always_inline)) enum outcome
execute(struct machine *machine, const struct op *op, const struct itrace_access *access)
{
	uint64_t a, b, result;
	bool carry;

	machine->slots[SLOT_LOADED] = access->value;
	machine->slots[SLOT_IMMEDIATE] = op->immediate;
	a = machine->slots[op->a] >> op->a_shift;
	b = machine->slots[op->b] >> op->b_shift;
	machine->unknown = (machine->unknown & ~op->writes) | op->undefined;

	switch (op->code) {
	case OP_NOTHING:
		return OUTCOME_KNOWN;
	case OP_MOVE:
		result = a;
		break;
	case OP_MOVE_ON_STACK:
		machine->slots[ITRACE_X86_RSP] += op->stack_change;
		result = a;
		break;
	case OP_ZERO_EXTEND:
		result = cut(a, op->source_spare_bits);
		break;
	case OP_SIGN_EXTEND:
		result = extend(a, op->source_spare_bits);
		break;
	case OP_LEA:
		result = wrap_address(&op->memory, unwrapped_offset(machine, &op->memory));
		break;
	case OP_ADD:
		result = add(machine, op, a, b, false);
		break;
	case OP_ADC:
		result = add(machine, op, a, b, carry_flag(machine));
		break;
	case OP_SUB:
		result = subtract(machine, op, a, b, false);
		break;
	case OP_SBB:
		result = subtract(machine, op, a, b, carry_flag(machine));
		break;
	case OP_INC:
		carry = carry_flag(machine);
		result = add(machine, op, a, 1, false);
		keep_carry(machine, carry);
		break;
	case OP_DEC:
		carry = carry_flag(machine);
		result = subtract(machine, op, a, 1, false);
		keep_carry(machine, carry);
		break;
	case OP_AND:
		result = logical(machine, op, a & b);
		break;
	case OP_OR:
		result = logical(machine, op, a | b);
		break;
	case OP_XOR:
		/* not is this with all ones, and leaves the flags. */
		result = op->undefined ? logical(machine, op, a ^ b) : a ^ b;
		break;
	case OP_SET:
		result = condition_holds(machine, op->condition);
		break;
	case OP_CMOV:
		result = condition_holds(machine, op->condition) ? b : a;
		break;
	case OP_SHL ... OP_RORX:
		return execute_shift(machine, op, a, b);
	case OP_IMUL ... OP_ADOX:
		return execute_arithmetic(machine, op, a, b);
	case OP_BT ... OP_PEXT:
		execute_bits(machine, op, a, b);
		return OUTCOME_KNOWN;
	case OP_VECTOR_COPY ... OP_VECTOR_OTHER:
		execute_vector(machine, op, access);
		return OUTCOME_KNOWN;
	default:
		execute_special(machine, op, a, b);
		return OUTCOME_KNOWN;
	}
	put(machine, op, result);
	return OUTCOME_KNOWN;
}

const struct op *replay_quickly(struct machine *machine, const struct op *op, const struct op *end,
				const struct itrace_access *accesses)
{
	for (; op < end && !(machine->unknown & op->needs); op++) {
		if (execute(machine, op, &accesses[op->load]) != OUTCOME_KNOWN)
			machine->unknown |= op->may_write;
	}
	return op;
}

static enum outcome execute_with_evidence(struct machine *machine, const struct op *op,
					  const struct evidence *evidence)
{
	const struct itrace_access *load = op->load_size ? first_access(evidence, false) : NULL;

	if (op->code == OP_OTHER || machine->unknown & op->needs & ~PART_EVIDENCE ||
	    (op->load_size && !(load && load->bytes && load->size >= op->load_size))) {
		/* A push or pop moves the stack pointer whatever it carries. */
		machine->slots[ITRACE_X86_RSP] += op->stack_change;
		return OUTCOME_UNKNOWN;
	}
	if (op->code < OP_VECTOR_COPY)
		return execute(machine, op, load ?: &(struct itrace_access){});
	machine->unknown &= ~op->writes;
	if (op->code == OP_CMPXCHG_PAIR)
		return execute_cmpxchg_pair(machine, op, evidence);
	if (op->code >= OP_MOVS && op->code <= OP_SCAS)
		return execute_string(machine, op, evidence);
	return OUTCOME_KNOWN;
}

enum outcome replay_predict(struct machine *machine, const struct op *op,
			    const struct evidence *evidence)
{
	enum outcome outcome;

	/* A stepped instruction's value may be that of another thread's store. */
	if (op_changes_vectors(op))
		execute_vector(machine, op, evidence->stepped ? NULL :
					    first_access(evidence, op->code == OP_VECTOR_STORE));
	outcome = execute_with_evidence(machine, op, evidence);
	if (outcome != OUTCOME_KNOWN)
		machine->unknown |= op->may_write;
	return outcome;
}
