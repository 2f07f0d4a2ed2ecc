/* SPDX-License-Identifier: GPL-2.0 */
/* The "events" file: a group's triggers, and the uprobes for those that suit one. */
#ifndef ITRACE_TRIGGERS_H
#define ITRACE_TRIGGERS_H

#include <linux/seq_buf.h>

#include "trigger/trigger.h"

/* In a group. Those of inlined copies are counted apart, as one name may stand for many. */
#define ITRACE_TRIGGERS_MAX	1024
#define ITRACE_INLINE_TRIGGERS_MAX	8192

/* Takes the control lock, once the file has been read. */
int itrace_triggers_add(struct itrace_group *group, char *line);
/* Under the control lock. */
void itrace_triggers_clear(struct itrace_group *group);
void itrace_triggers_show(struct itrace_group *group, struct seq_buf *text);
void itrace_triggers_show_unreached(struct itrace_group *group, struct seq_buf *text);
/* Puts each group's breakpoints into the processes that it traces now, and no others. */
void itrace_triggers_refresh(void);

#endif /* ITRACE_TRIGGERS_H */
