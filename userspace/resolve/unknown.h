/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RESOLVE_UNKNOWN_H
#define RESOLVE_UNKNOWN_H

#include "resolve/rule.h"

/* Says that nothing among @everything answers to @rule, and what comes near. To be freed. */
char *explain_unknown(const struct rule *rule, const struct process *everything);

#endif
