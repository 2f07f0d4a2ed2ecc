// SPDX-License-Identifier: GPL-2.0

#include "engine/checkpoint.h"

void itrace_checkpoint(struct itrace_task *thread, struct itrace_output *out,
		       const struct itrace_checkpoint *point)
{
	struct itrace_writer *writer = out->writer;

	itrace_output_foresee(out, ITRACE_LOOKAHEAD, 1);
	if (!itrace_checkpoint_reasons(out))
		return;
	if ((point->ip != ITRACE_IP_UNKNOWN && !itrace_record_resume(out, point->ip)) ||
	    !itrace_output_room(out, ITRACE_CONTEXT_MAX))
		return;

	itrace_record_stamp(out, point->ran ? point->ran->began : itrace_now(), 0);
	itrace_record_registers(out, point->registers, true);
	writer->missed = 0;
	writer->checkpoint_span = out->span;
}
