// SPDX-License-Identifier: GPL-2.0

#include "stream/context.h"

void itrace_record_stamp(struct itrace_output *out, u64 time, u64 ended)
{
	struct itrace_writer *writer = out->writer;

	if (out->mode == ITRACE_MODE_COUNT || !itrace_output_room(out, ITRACE_STAMP_MAX))
		return;
	if (ended || time > out->encoder.stamp)
		itrace_output_stamp(out, time, ended);
	writer->stamped_chunk = writer->sequence;
}

void itrace_record_registers(struct itrace_output *out, const struct itrace_registers *now,
			     bool all)
{
	struct itrace_writer *writer = out->writer;

	if (!now->known || !itrace_output_has_values(out) ||
	    !itrace_output_room(out, ITRACE_REGISTERS_MAX)) {
		writer->registers.known = false;
		return;
	}
	if (itrace_put_registers(&out->encoder, &writer->registers, now,
				 all || itrace_registers_due(out))) {
		writer->listed_span = out->span;
		writer->listed_at = out->span_bytes;
	}
	writer->registers = *now;
}
