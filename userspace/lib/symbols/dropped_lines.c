// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>

#include "lib/file/stream.h"
#include "lib/symbols/dropped_lines.h"

struct table_scan {
	struct cursor program;
	struct bytes operand_counts;	/* of the standard opcodes, from 1 */
};

/* Steps @tables past one table. */
static struct table_scan take_table(struct cursor *tables)
{
	uint64_t length = get_fixed(tables, 4), version;
	size_t offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	struct table_scan scan;
	struct cursor header;

	if (offset_size == 8)
		length = get_fixed(tables, 8);
	scan.program = cursor_over(get_bytes(tables, length));
	version = get_fixed(&scan.program, 2);
	/* The sizes of an address and of a segment */
	get_bytes(&scan.program, version >= 5 ? 2 : 0);
	header = cursor_over(get_bytes(&scan.program, get_fixed(&scan.program, offset_size)));
	/* What gives special opcodes their meaning */
	get_bytes(&header, version >= 4 ? 5 : 4);
	scan.operand_counts = get_bytes(&header, get_fixed(&header, 1) - 1);
	if (header.bad)
		cursor_reject(&scan.program);
	return scan;
}

/* Returns the next extended opcode with its operand, or nothing at the end. */
static struct cursor next_extended(struct table_scan *scan)
{
	while (scan->program.at < scan->program.end) {
		uint8_t opcode = *scan->program.at++;

		if (!opcode)
			return cursor_over(get_string(&scan->program));
		if (opcode > scan->operand_counts.size)
			continue;
		if (opcode == DW_LNS_fixed_advance_pc) {
			get_bytes(&scan->program, 2);
			continue;
		}
		for (int left = scan->operand_counts.data[opcode - 1]; left; left--)
			get_number(&scan->program);
	}
	return scan->program;
}

void dropped_lines_move(uint8_t *tables, size_t size,
			bool (*is_code)(const void *context, uint64_t address),
			const void *context)
{
	struct cursor left = cursor_over((struct bytes){ tables, size });

	while (left.at < left.end) {
		struct table_scan scan = take_table(&left);
		bool begun = false, dropped = false;

		while (scan.program.at < scan.program.end) {
			struct cursor operand = next_extended(&scan);
			uint64_t opcode = get_fixed(&operand, 1);
			size_t width = operand.end - operand.at;
			uint8_t *address = tables + (operand.at - tables);

			if (opcode == DW_LNE_end_sequence)
				begun = false;
			if (opcode != DW_LNE_set_address || (width != 4 && width != 8))
				continue;
			if (!begun)
				dropped = !is_code(context, get_fixed(&operand, width));
			begun = true;
			/* The top of 32 bits, or between user and kernel addresses */
			if (dropped) {
				memset(address, 0xff, width);
				address[width - 1] >>= width == 8;
			}
		}
	}
}
