// SPDX-License-Identifier: LGPL-2.1
/* Follows bytes as they are moved about in the vector registers. Nothing is computed. */
#include <endian.h>

#include "lib/replay/execute.h"

/* vzeroupper and vzeroall leave the registers that only AVX-512 has. */
#define AVX_VECTORS	16
#define RT_SIGRETURN	15
#define X32_SYSCALL_BIT	0x40000000

/* Bytes, with a bit for each that is known */
struct source {
	const uint8_t *bytes;
	uint64_t known;
};

static const uint8_t zeros[sizeof(((struct itrace_vector *)NULL)->bytes)];

static uint64_t first_bytes(unsigned int count)
{
	return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline void copy_in(struct itrace_vector *to, unsigned int offset, struct source from,
		    unsigned int size)
{
	uint64_t mask = first_bytes(size) << offset;

	if (from.known)
		memmove(to->bytes + offset, from.bytes, size);
	to->known = (to->known & ~mask) | (from.known << offset & mask);
}

static void clear_from(struct itrace_vector *vector, unsigned int offset)
{
	memset(vector->bytes + offset, 0, sizeof(vector->bytes) - offset);
	vector->known |= ~first_bytes(offset);
}

static struct source value_of(const struct itrace_access *access, unsigned int size)
{
	if (!access || !access->bytes || access->size != size)
		return (struct source){ zeros, 0 };
	return (struct source){ access->bytes, UINT64_MAX };
}

static struct source register_at(const struct machine *machine, unsigned int number,
				 unsigned int offset)
{
	const struct itrace_vector *vector = machine->vectors + number % ITRACE_X86_VECTORS;

	if (number == VECTOR_OF_ZEROS)
		return (struct source){ zeros, UINT64_MAX };
	return (struct source){ vector->bytes + offset, vector->known >> offset };
}

static void move_bytes(struct machine *machine, const struct op *op, const struct itrace_access *access)
{
	const struct vector_move *move = &op->move;
	struct itrace_vector *to = &machine->vectors[move->to], held;
	uint64_t general = htole64(machine->slots[op->a]);
	struct source from;

	if (move->from == VECTOR_FROM_MEMORY)
		from = value_of(access, move->size);
	else if (move->from == VECTOR_FROM_GENERAL)
		from = (struct source){ (const uint8_t *)&general,
					machine->unknown & PART(op->a) ? 0 : UINT64_MAX };
	else
		from = register_at(machine, move->from, move->from_offset);

	if (op->code == OP_VECTOR_BROADCAST) {
		for (unsigned int offset = 0; offset < move->width; offset += move->size)
			copy_in(to, offset, from, move->size);
	} else {
		if (move->size < move->width) {
			from.bytes = memcpy(held.bytes, from.bytes, move->size);
			copy_in(to, 0, register_at(machine, move->base, 0), move->width);
		}
		copy_in(to, move->to_offset, from, move->size);
	}
	if (move->clears_rest)
		clear_from(to, move->width);
}

static bool may_return_from_signal(const struct machine *machine)
{
	uint32_t number = machine->slots[ITRACE_X86_RAX];

	return machine->unknown & PART(ITRACE_X86_RAX) || number == RT_SIGRETURN ||
	       number & X32_SYSCALL_BIT;
}

void execute_vector(struct machine *machine, const struct op *op, const struct itrace_access *access)
{
	const struct vector_move *move = &op->move;
	struct source stored;

	switch (op->code) {
	case OP_VECTOR_COPY:
	case OP_VECTOR_BROADCAST:
		move_bytes(machine, op, access);
		break;
	case OP_VECTOR_STORE:
		stored = value_of(access, move->size);
		if (stored.known)
			copy_in(&machine->vectors[move->from], move->from_offset, stored, move->size);
		break;
	case OP_VECTOR_ZERO_UPPER:
		for (unsigned int i = 0; i < AVX_VECTORS; i++)
			clear_from(&machine->vectors[i], move->to_offset);
		break;
	case OP_SYSCALL:
		if (op->vectors_spoiled || may_return_from_signal(machine))
			machine_forget_vectors(machine);
		break;
	default:
		for (uint32_t left = op->vectors_spoiled; left; left &= left - 1)
			machine->vectors[__builtin_ctz(left)].known &= ~first_bytes(move->width);
	}
}
