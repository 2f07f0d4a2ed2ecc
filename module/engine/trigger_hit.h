/* SPDX-License-Identifier: GPL-2.0 */
/* What happens when one of our uprobes is hit. */
#ifndef ITRACE_TRIGGER_HIT_H
#define ITRACE_TRIGGER_HIT_H

#include "trigger/trigger.h"

/*
 * The current task is at @trigger, before its instruction. Sleeps. Returns false
 * if the trigger's group does not trace it.
 */
bool itrace_trigger_hit(struct itrace_trigger *trigger, struct pt_regs *regs);

#endif /* ITRACE_TRIGGER_HIT_H */
