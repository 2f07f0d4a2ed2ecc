/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's stream, cut into chunks as the module does, and compressed by the library. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <signal.h>

#include "compiled/log.h"

extern struct totals {
	u64 instructions, compiled, stream_bytes;
} totals;

/* With an @fd of -1 it only counts. */
void output_open(int fd, unsigned int chunk_flags);
void output_close(int status);

/* @text may be NULL. */
void output_event(enum itrace_record_type type, const u64 *numbers, unsigned int count,
		  const char *text);
/* A record that has no time, and ends with @size @bytes. */
void output_untimed(enum itrace_record_type type, const u64 *numbers, unsigned int count,
		    const void *bytes, size_t size);
/* Records the process's name and program. */
void output_exec(void);
void output_signal(const siginfo_t *info, u64 handler);
void output_stamp(void);
/* Tells the reader what it lacks of them. */
void output_registers(const struct itrace_registers *now);
void output_step(const struct itrace_executed *insn);
/* Before the tracee is sent to the copies whose log comes next. */
void output_divert(void);
/* The sources of the area's copies are maps. */
void output_log(const struct itrace_area *area, const struct itrace_stop *stop);

#endif
