// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <math.h>

#include "analysis/values/die.h"
#include "analysis/values/expression.h"

#define STACK_MAX	32
/* These bound the loops and the recursion that a damaged file could cause. */
#define STEPS_MAX	4096
#define NESTING_MAX	4

struct value {
	uint64_t bits;		/* extended to 64 as @encoding has it */
	uint8_t size;
	uint8_t encoding;	/* DW_ATE_*, or 0 for a plain word */
};

/* What the operations so far describe */
enum outcome { ADDRESS, IN_REGISTER, COMPUTED, IMPLICIT, GONE, UNKNOWN };

struct evaluation {
	const struct expression *expression;
	const struct setting *setting;
	const struct moment *moment;
	unsigned int nesting;

	enum outcome outcome;
	uint64_t register_number;
	Dwarf_Block implicit;
	size_t depth;
	struct value stack[STACK_MAX];
};

static bool evaluate(const struct expression *expression, const struct evaluation *outer,
		     const struct moment *moment, struct value *value);

static bool is_signed(struct value value)
{
	return value.encoding == DW_ATE_signed || value.encoding == DW_ATE_signed_char;
}

/* Gives @bits the type of @like. */
static bool push_as(struct evaluation *at, uint64_t bits, struct value like)
{
	unsigned int spare = 64 - 8 * like.size;

	if (at->depth == STACK_MAX)
		return false;
	like.bits = is_signed(like) ? (uint64_t)((int64_t)(bits << spare) >> spare) :
				      bits << spare >> spare;
	at->stack[at->depth++] = like;
	return true;
}

static bool push(struct evaluation *at, uint64_t bits)
{
	return push_as(at, bits, (struct value){ .size = sizeof(bits) });
}

static bool pop(struct evaluation *at, struct value *value)
{
	if (!at->depth)
		return false;
	*value = at->stack[--at->depth];
	return true;
}

static double real_of(struct value value)
{
	union { uint64_t bits; double real; } wide = { value.bits };
	union { uint32_t bits; float real; } narrow = { value.bits };

	if (value.encoding != DW_ATE_float)
		return is_signed(value) ? (double)(int64_t)value.bits : (double)value.bits;
	return value.size == sizeof(float) ? narrow.real : wide.real;
}

static bool push_real(struct evaluation *at, double real, struct value like)
{
	union { double real; uint64_t bits; } wide = { real };
	union { float real; uint32_t bits; } narrow = { real };

	return push_as(at, like.size == sizeof(float) ? narrow.bits : wide.bits, like);
}

/* The base type that @op names. False for those of over 8 bytes. */
static bool type_named_by(const struct evaluation *at, const Dwarf_Op *op, struct value *like)
{
	Dwarf_Attribute attribute = at->expression->attribute;
	uint64_t size = 0, encoding = 0;
	Dwarf_Die die;

	if (!attribute.cu || dwarf_getlocation_die(&attribute, op, &die))
		return false;
	die_number(&die, DW_AT_byte_size, &size);
	die_number(&die, DW_AT_encoding, &encoding);
	*like = (struct value){ .size = size, .encoding = encoding };
	return size && size <= sizeof(like->bits);
}

static bool read_register(const struct itrace_regs *regs, uint64_t number, size_t size,
			  uint64_t *bits)
{
	struct itrace_reg reg;

	if (!regs || !itrace_dwarf_reg(number, &reg) || (reg.is_vector && !regs->vectors))
		return false;
	reg.size = size;
	return itrace_reg_value(regs, &reg, bits);
}

static bool push_register(struct evaluation *at, uint64_t number, uint64_t offset)
{
	uint64_t bits;

	return read_register(at->moment->regs, number, sizeof(bits), &bits) && push(at, bits + offset);
}

static bool read_memory(const struct moment *moment, uint64_t address, size_t size, uint64_t *bits)
{
	bool known[sizeof(*bits)];

	*bits = 0;
	if (!moment->memory.read || !size || size > sizeof(*bits))
		return false;
	moment->memory.read(moment->memory.context, address, size, (uint8_t *)bits, known);
	*bits = le64toh(*bits);
	return !memchr(known, 0, size);
}

static bool dereference(struct evaluation *at, size_t size, struct value like)
{
	struct value address;
	uint64_t bits;

	return pop(at, &address) && read_memory(at->moment, address.bits, size, &bits) &&
	       push_as(at, bits, like);
}

static bool push_result(struct evaluation *at, const struct expression *expression, uint64_t offset)
{
	struct value value;

	return evaluate(expression, at, at->moment, &value) && push(at, value.bits + offset);
}

static bool operand_of(const struct evaluation *at, const Dwarf_Op *op, Dwarf_Attribute *operand)
{
	Dwarf_Attribute attribute = at->expression->attribute;

	return attribute.cu && !dwarf_getlocation_attr(&attribute, op, operand);
}

/* From the table of addresses, in which DWARF 5 also keeps thread-local offsets */
static bool push_indexed(struct evaluation *at, const Dwarf_Op *op, uint64_t bias)
{
	Dwarf_Attribute operand;
	uint64_t bits;

	return operand_of(at, op, &operand) &&
	       (!dwarf_formaddr(&operand, &bits) || !dwarf_formudata(&operand, &bits)) &&
	       push(at, bits + bias);
}

static bool push_entry_value(struct evaluation *at, const Dwarf_Op *op)
{
	const struct moment entry = { .regs = at->moment->entry, .bias = at->moment->bias };
	struct expression inner = {};
	struct value value;

	return operand_of(at, op, &inner.attribute) &&
	       !dwarf_getlocation(&inner.attribute, (Dwarf_Op **)&inner.ops, &inner.count) &&
	       evaluate(&inner, at, &entry, &value) && push_as(at, value.bits, value);
}

static bool push_typed_constant(struct evaluation *at, const Dwarf_Op *op)
{
	Dwarf_Attribute operand;
	struct value like;
	Dwarf_Block block;
	uint64_t bits = 0;

	if (!type_named_by(at, op, &like) || !operand_of(at, op, &operand) ||
	    dwarf_formblock(&operand, &block) || block.length != like.size)
		return false;
	memcpy(&bits, block.data, like.size);
	return push_as(at, le64toh(bits), like);
}

static bool push_thread_local(struct evaluation *at)
{
	const struct thread_storage *storage = &at->setting->thread_storage;
	const struct itrace_reg base = { .number = ITRACE_X86_FS_BASE, .size = sizeof(uint64_t) };
	uint64_t pointer, word = 0;
	struct value offset;

	if (!pop(at, &offset))
		return false;
	/* In split DWARF, gcc gives an address for the offset. */
	if (offset.bits >= storage->size)
		offset.bits -= storage->address;
	return offset.bits < storage->size && itrace_reg_value(at->moment->regs, &base, &pointer) &&
	       (!storage->slot ||
		read_memory(at->moment, storage->slot + at->moment->bias, sizeof(word), &word)) &&
	       push(at, pointer + storage->offset + word + offset.bits);
}

static bool convert(struct evaluation *at, const Dwarf_Op *op, bool keeps_bits)
{
	struct value value, like = { .size = sizeof(like.bits) };
	double real;

	if (!pop(at, &value) || (op->number && !type_named_by(at, op, &like)))
		return false;
	if (keeps_bits || (like.encoding != DW_ATE_float && value.encoding != DW_ATE_float))
		return push_as(at, value.bits, like);
	real = real_of(value);
	if (like.encoding == DW_ATE_float)
		return push_real(at, real, like);
	return fabs(real) < 0x1p63 && push_as(at, (int64_t)real, like);
}

static bool apply_unary(struct evaluation *at, const Dwarf_Op *op)
{
	struct value value;
	uint64_t sign;

	if (!pop(at, &value))
		return false;
	sign = UINT64_C(1) << (8 * value.size - 1);
	if (op->atom == DW_OP_plus_uconst)
		return push_as(at, value.bits + op->number, value);
	if (op->atom == DW_OP_not)
		return push_as(at, ~value.bits, value);
	if (value.encoding == DW_ATE_float)
		return push_as(at, op->atom == DW_OP_neg ? value.bits ^ sign : value.bits & ~sign,
			       value);
	return push_as(at, op->atom == DW_OP_neg || (int64_t)value.bits < 0 ? -value.bits : value.bits,
		       value);
}

static bool push_comparison(struct evaluation *at, uint8_t atom, bool is_less, bool is_equal,
			    bool is_greater)
{
	switch (atom) {
	case DW_OP_eq:
		return push(at, is_equal);
	case DW_OP_ne:
		return push(at, !is_equal);
	case DW_OP_lt:
	case DW_OP_le:
		return push(at, is_less || (is_equal && atom == DW_OP_le));
	case DW_OP_gt:
	case DW_OP_ge:
		return push(at, is_greater || (is_equal && atom == DW_OP_ge));
	default:
		return false;
	}
}

static bool combine_reals(struct evaluation *at, uint8_t atom, struct value like, double a, double b)
{
	switch (atom) {
	case DW_OP_plus:
		return push_real(at, a + b, like);
	case DW_OP_minus:
		return push_real(at, a - b, like);
	case DW_OP_mul:
		return push_real(at, a * b, like);
	case DW_OP_div:
		return push_real(at, a / b, like);
	default:
		return push_comparison(at, atom, b > a, a == b, a > b);
	}
}

/* A plain word has a sign in comparisons and divisions, but not in remainders. */
static bool combine_integers(struct evaluation *at, uint8_t atom, struct value like, uint64_t a,
			     uint64_t b)
{
	bool has_sign = is_signed(like) || (!like.encoding && atom != DW_OP_mod);
	unsigned int spare = 64 - 8 * like.size;
	bool is_less = has_sign ? (int64_t)a < (int64_t)b : a < b;

	switch (atom) {
	case DW_OP_plus:
		return push_as(at, a + b, like);
	case DW_OP_minus:
		return push_as(at, a - b, like);
	case DW_OP_mul:
		return push_as(at, a * b, like);
	case DW_OP_div:
		return b && push_as(at, !has_sign ? a / b : b == UINT64_MAX ? -a :
					(uint64_t)((int64_t)a / (int64_t)b), like);
	case DW_OP_mod:
		return b && push_as(at, !has_sign ? a % b : b == UINT64_MAX ? 0 :
					(uint64_t)((int64_t)a % (int64_t)b), like);
	case DW_OP_and:
		return push_as(at, a & b, like);
	case DW_OP_or:
		return push_as(at, a | b, like);
	case DW_OP_xor:
		return push_as(at, a ^ b, like);
	case DW_OP_shl:
		return push_as(at, b < 64 ? a << b : 0, like);
	case DW_OP_shr:
		return push_as(at, b < 64 ? a << spare >> spare >> b : 0, like);
	case DW_OP_shra:
		return push_as(at, (int64_t)(a << spare) >> spare >> MIN(b, 63), like);
	default:
		return push_comparison(at, atom, is_less, a == b, !is_less && a != b);
	}
}

static bool apply_binary(struct evaluation *at, uint8_t atom)
{
	struct value left, right;

	if (!pop(at, &right) || !pop(at, &left))
		return false;
	if (left.encoding == DW_ATE_float)
		return combine_reals(at, atom, left, real_of(left), real_of(right));
	return combine_integers(at, atom, left, left.bits, right.bits);
}

static bool pick(struct evaluation *at, uint64_t index)
{
	return index < at->depth &&
	       push_as(at, at->stack[at->depth - 1 - index].bits, at->stack[at->depth - 1 - index]);
}

/* The top goes under the next @count - 1. */
static bool rotate(struct evaluation *at, size_t count)
{
	struct value *lowest, top;

	if (at->depth < count)
		return false;
	lowest = &at->stack[at->depth - count];
	top = lowest[count - 1];
	memmove(lowest + 1, lowest, (count - 1) * sizeof(top));
	*lowest = top;
	return true;
}

static bool conclude(struct evaluation *at, enum outcome kind, uint64_t register_number)
{
	at->outcome = kind;
	at->register_number = register_number;
	return true;
}

static bool apply(struct evaluation *at, const Dwarf_Op *op)
{
	Dwarf_Attribute attribute;
	struct value like = { .size = sizeof(like.bits) };
	uint64_t bits;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(at, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(at, op->number);
	case DW_OP_addr:
		return push(at, op->number + at->moment->bias);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_indexed(at, op, at->moment->bias);
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		return push_indexed(at, op, 0);
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		return push_typed_constant(at, op);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(at, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(at, op->number, op->number2);
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		return type_named_by(at, op, &like) &&
		       read_register(at->moment->regs, op->number, like.size, &bits) &&
		       push_as(at, bits, like);
	case DW_OP_fbreg:
		return push_result(at, &at->setting->frame_base, op->number);
	case DW_OP_call_frame_cfa:
		return push_result(at, &at->setting->cfa, 0);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(at, op);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return push_thread_local(at);
	case DW_OP_deref:
		return dereference(at, like.size, like);
	case DW_OP_deref_size:
		return dereference(at, op->number, like);
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		return type_named_by(at, op, &like) && dereference(at, like.size, like);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return convert(at, op, false);
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		return convert(at, op, true);
	case DW_OP_dup:
	case DW_OP_over:
		return pick(at, op->atom == DW_OP_over);
	case DW_OP_pick:
		return pick(at, op->number);
	case DW_OP_drop:
		return pop(at, &like);
	case DW_OP_swap:
	case DW_OP_rot:
		return rotate(at, op->atom == DW_OP_swap ? 2 : 3);
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_plus_uconst:
		return apply_unary(at, op);
	case DW_OP_nop:
	case DW_OP_GNU_uninit:
		return true;
	case DW_OP_reg0 ... DW_OP_reg31:
		return conclude(at, IN_REGISTER, op->atom - DW_OP_reg0);
	case DW_OP_regx:
		return conclude(at, IN_REGISTER, op->number);
	case DW_OP_stack_value:
		return at->depth && conclude(at, COMPUTED, 0);
	case DW_OP_implicit_value:
		attribute = at->expression->attribute;
		return !dwarf_getlocation_implicit_value(&attribute, op, &at->implicit) &&
		       conclude(at, IMPLICIT, 0);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_GNU_parameter_ref:
	case DW_OP_GNU_variable_value:
		return conclude(at, GONE, 0);
	default:
		return apply_binary(at, op->atom);
	}
}

/* Where the skip or branch at @index leads */
static size_t target_of(const struct expression *expression, size_t index)
{
	const Dwarf_Op *op = &expression->ops[index];
	uint64_t offset = op->offset + 3 + (int16_t)op->number;

	for (index = 0; index < expression->count && expression->ops[index].offset != offset;)
		index++;
	return index;
}

static bool is_piece(const Dwarf_Op *op)
{
	return op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece;
}

/* Runs from the operation @next to the end of its piece, and returns that. */
static size_t run(struct evaluation *at, size_t next)
{
	const struct expression *expression = at->expression;
	struct value condition = {};
	size_t steps;

	at->outcome = ADDRESS;
	at->depth = 0;
	for (steps = 0; next < expression->count && !is_piece(&expression->ops[next]); steps++) {
		const Dwarf_Op *op = &expression->ops[next++];

		if (at->outcome >= GONE)
			continue;
		if (steps >= STEPS_MAX || (op->atom == DW_OP_bra ? !pop(at, &condition) :
					   op->atom != DW_OP_skip && !apply(at, op)))
			at->outcome = UNKNOWN;
		else if (op->atom == DW_OP_skip || (op->atom == DW_OP_bra && condition.bits))
			next = target_of(expression, next - 1);
	}
	if (at->outcome == ADDRESS && !at->depth)
		at->outcome = GONE;
	return next;
}

/* The stack is left as it is, which saves much of an evaluation's time. */
static void begin(struct evaluation *at, const struct expression *expression,
		  const struct setting *setting, const struct moment *moment, unsigned int nesting)
{
	at->expression = expression;
	at->setting = setting;
	at->moment = moment;
	at->nesting = nesting;
}

static bool finish_as_value(struct evaluation *at, struct value *value)
{
	run(at, 0);
	if (at->outcome == IN_REGISTER)
		return push_register(at, at->register_number, 0) && pop(at, value);
	return (at->outcome == ADDRESS || at->outcome == COMPUTED) && pop(at, value);
}

static bool evaluate(const struct expression *expression, const struct evaluation *outer,
		     const struct moment *moment, struct value *value)
{
	struct evaluation at;

	begin(&at, expression, outer->setting, moment, outer->nesting + 1);
	return at.nesting < NESTING_MAX && finish_as_value(&at, value);
}

bool expression_value(const struct expression *expression, const struct setting *setting,
		      const struct moment *moment, uint64_t *value)
{
	struct evaluation at;
	struct value result;

	begin(&at, expression, setting, moment, 0);
	if (!finish_as_value(&at, &result))
		return false;
	*value = result.bits;
	return true;
}

static uint32_t register_bit(uint64_t number)
{
	struct itrace_reg reg;

	if (!itrace_dwarf_reg(number, &reg))
		return 0;
	return reg.is_vector ? UINT32_MAX : 1U << reg.number;
}

static uint32_t registers_of(const Dwarf_Op *op, const struct setting *setting)
{
	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
		return register_bit(op->atom - DW_OP_reg0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_bit(op->atom - DW_OP_breg0);
	case DW_OP_regx:
	case DW_OP_bregx:
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		return register_bit(op->number);
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return 1U << ITRACE_X86_FS_BASE;
	case DW_OP_fbreg:
		return expression_registers(&setting->frame_base,
					    &(struct setting){ .cfa = setting->cfa });
	case DW_OP_call_frame_cfa:
		return expression_registers(&setting->cfa, &(struct setting){});
	default:
		return 0;
	}
}

uint32_t expression_registers(const struct expression *expression, const struct setting *setting)
{
	uint32_t registers = 0;

	for (size_t i = 0; i < expression->count; i++)
		registers |= registers_of(&expression->ops[i], setting);
	return registers;
}

/* When there is no room for more, the last one stands for all the rest. */
static struct fragment *add_fragment(struct datum *datum, enum fragment_kind kind, uint64_t size)
{
	struct fragment *fragment = &datum->fragments[MIN(datum->fragment_count, FRAGMENTS_MAX - 1)];

	if (datum->fragment_count == FRAGMENTS_MAX) {
		*fragment = (struct fragment){ .kind = FRAGMENT_UNKNOWN, .size = fragment->size + size };
		return fragment;
	}
	datum->fragment_count++;
	*fragment = (struct fragment){ .kind = kind, .size = size };
	return fragment;
}

static void hold_bytes(struct fragment *fragment, const void *bytes, size_t size, uint64_t known)
{
	size = MIN(size, FRAGMENT_BYTES);
	memcpy(fragment->bytes, bytes, size);
	fragment->known = known & ((1 << size) - 1);
}

static void hold_word(struct fragment *fragment, uint64_t word)
{
	word = htole64(word);
	hold_bytes(fragment, &word, MIN(fragment->size, sizeof(word)), UINT64_MAX);
}

void datum_add_bytes(struct datum *datum, const uint8_t *bytes, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += FRAGMENT_BYTES) {
		size_t part = MIN(size - done, FRAGMENT_BYTES);

		hold_bytes(add_fragment(datum, FRAGMENT_VALUE, part), bytes + done, part, UINT64_MAX);
	}
}

static void add_register(struct datum *datum, const struct evaluation *at, uint64_t size)
{
	const struct itrace_regs *regs = at->moment->regs;
	struct fragment *fragment;
	struct itrace_reg reg;

	if (!itrace_dwarf_reg(at->register_number, &reg)) {
		add_fragment(datum, FRAGMENT_UNKNOWN, size);
		return;
	}
	fragment = add_fragment(datum, FRAGMENT_REGISTER, size);
	reg.size = MIN(size, reg.size);
	fragment->reg = reg;
	if (regs && reg.is_vector && regs->vectors)
		hold_bytes(fragment, regs->vectors[reg.number].bytes, reg.size,
			   regs->vectors[reg.number].known);
	else if (regs && !reg.is_vector && regs->known >> reg.number & 1)
		hold_word(fragment, regs->values[reg.number]);
}

static void add_outcome(struct datum *datum, const struct evaluation *at, uint64_t size)
{
	uint64_t top = at->depth ? at->stack[at->depth - 1].bits : 0;

	switch (at->outcome) {
	case ADDRESS:
		add_fragment(datum, FRAGMENT_MEMORY, size)->address = top;
		break;
	case IN_REGISTER:
		add_register(datum, at, size);
		break;
	case COMPUTED:
		hold_word(add_fragment(datum, FRAGMENT_VALUE, size), top);
		break;
	case IMPLICIT:
		datum_add_bytes(datum, at->implicit.data, MIN(size, at->implicit.length));
		if (size > at->implicit.length)
			add_fragment(datum, FRAGMENT_UNKNOWN, size - at->implicit.length);
		break;
	default:
		add_fragment(datum, at->outcome == GONE ? FRAGMENT_GONE : FRAGMENT_UNKNOWN, size);
	}
}

void expression_locate(const struct expression *expression, const struct setting *setting,
		       const struct moment *moment, struct datum *datum)
{
	uint64_t left = datum->type->size;
	struct evaluation at;

	begin(&at, expression, setting, moment, 0);
	datum->fragment_count = 0;
	for (size_t next = 0; next < expression->count; next++) {
		const Dwarf_Op *piece;
		uint64_t size = left;

		next = run(&at, next);
		piece = next < expression->count ? &expression->ops[next] : NULL;
		if (piece && piece->atom == DW_OP_bit_piece && (piece->number % 8 || piece->number2)) {
			add_fragment(datum, FRAGMENT_UNKNOWN, left);
			return;
		}
		if (piece)
			size = MIN(left, piece->atom == DW_OP_piece ? piece->number : piece->number / 8);
		add_outcome(datum, &at, size);
		left -= size;
	}
}
