/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops tracing. Functions sleep, and take the control lock. */
#ifndef ITRACE_CONTROL_H
#define ITRACE_CONTROL_H

#include "control/target.h"
#include "stream/stream.h"

int itrace_control_init(void);
/* Every group must have been disabled. */
void itrace_control_exit(void);

/* Unlocking stops the hooks if nothing needs them. */
void itrace_control_lock(void);
void itrace_control_unlock(void);

int itrace_enable(struct itrace_group *group, struct itrace_targets *targets);
void itrace_disable(struct itrace_group *group, struct itrace_targets *targets);
/* NULL is every group. The threads run freely soon, even if the lock cannot be had. */
void itrace_disable_all(struct itrace_group *group);
/* The same, for the group's watchdog. */
void itrace_disable_if_due(struct itrace_group *group);

struct itrace_client *itrace_add_client(struct itrace_group *group);

int itrace_set(struct itrace_group *group, enum itrace_setting setting, unsigned int value);
int itrace_set_duration(struct itrace_group *group, u64 ms);
int itrace_resize(struct itrace_group *group, unsigned int size_kb);

extern const struct itrace_channel_ops itrace_control_channel_ops;

#endif /* ITRACE_CONTROL_H */
