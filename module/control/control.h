/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops tracing. Functions sleep, and take the control lock. */
#ifndef ITRACE_CONTROL_H
#define ITRACE_CONTROL_H

#include "control/target.h"
#include "stream/stream.h"

int itrace_control_init(void);
/* Every stream must have been disabled. */
void itrace_control_exit(void);

/* Unlocking stops the hooks if nothing needs them. */
void itrace_control_lock(void);
void itrace_control_unlock(void);

int itrace_enable(struct itrace_stream *stream, struct itrace_targets *targets);
void itrace_disable(struct itrace_stream *stream, struct itrace_targets *targets);
/* NULL is every stream. The threads run freely soon, even if the lock cannot be had. */
void itrace_disable_all(struct itrace_stream *stream);
/* The same, for the stream's watchdog. */
void itrace_disable_if_due(struct itrace_stream *stream);

struct itrace_client *itrace_add_client(struct itrace_stream *stream);

int itrace_set(struct itrace_stream *stream, enum itrace_setting setting, unsigned int value);
int itrace_set_duration(struct itrace_stream *stream, u64 ms);
int itrace_resize(struct itrace_stream *stream, unsigned int size_kb);

extern const struct itrace_channel_ops itrace_control_channel_ops;

#endif /* ITRACE_CONTROL_H */
