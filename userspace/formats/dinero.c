// SPDX-License-Identifier: GPL-2.0
/* The extended din format of Dinero IV: a line for each fetch, load and store. */
#include "formats/builtin.h"
#include "formats/print.h"

/* Dinero keeps a size in 16 bits. Pieces end at multiples of this, so no cache line is in two. */
#define PIECE	0x8000

static void print_reference(FILE *out, char type, uint64_t address, uint64_t size)
{
	putc_unlocked(type, out);
	putc_unlocked(' ', out);
	print_hex(out, address);
	putc_unlocked(' ', out);
	print_hex(out, size);
	putc_unlocked('\n', out);
}

static void print_access(FILE *out, const struct itrace_access *access)
{
	uint64_t address = access->address, left = access->size;

	while (left && !ferror_unlocked(out)) {
		uint64_t size = left > PIECE ? PIECE - address % PIECE : left;

		print_reference(out, access->store ? 'w' : 'r', address, size);
		address += size;
		left -= size;
	}
}

static int dinero_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	if (event->type != ITRACE_EVENT_INSN)
		return 0;
	print_reference(conversion->out, 'i', event->insn.code->ip, event->insn.code->length);
	for (size_t i = 0; i < event->insn.access_count; i++)
		print_access(conversion->out, &event->insn.accesses[i]);
	return 0;
}

const struct itrace_format format_dinero = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_ACCESSES,
	.name = "dinero",
	.summary = "fetches, loads and stores, for dineroIV -informat D",
	.event = dinero_event,
};
