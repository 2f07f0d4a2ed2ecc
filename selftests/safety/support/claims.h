/* SPDX-License-Identifier: GPL-2.0 */
/* Judges the programs of workloads/hazards by what they say of themselves. */
#ifndef CLAIMS_H
#define CLAIMS_H

#include <stdbool.h>

/* The names of all hazards, ending with NULL. */
char **hazard_names(void);
/* Whether it is about compiled code, and so for the fast engine alone. */
bool hazard_is_hot(const char *name);
/* The hazard passes untraced and traced, sees the same both times, and its claims hold. */
bool hazard_holds(const char *name, const char *engine);

#endif
