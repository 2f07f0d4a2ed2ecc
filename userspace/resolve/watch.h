/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a watched variable in images, and its address in each process. */
#ifndef RESOLVE_WATCH_H
#define RESOLVE_WATCH_H

#include "resolve/place.h"

enum match watch_match(const struct rule *rule, const struct loaded *loaded);
/* Notes the variable that matched. Returns 0, or a negative errno with itrace_error() set. */
int watch_bind(struct rule *rule, struct image *image);
/* Appends the line for a process, which may be a command that has no pid yet. */
void watch_place(struct vector *lines, const struct rule *rule, const struct process *process);

#endif
