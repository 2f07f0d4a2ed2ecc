/* SPDX-License-Identifier: GPL-2.0 */
/* Whereabouts, for those in this layer who already have the variable. */
#ifndef ANALYSIS_VALUES_PLACE_H
#define ANALYSIS_VALUES_PLACE_H

#include "analysis/values/routine.h"

/* At the linked @address, which is in the extent of @nest */
const struct whereabouts *place_of_local(struct inspector *inspector, const struct nest *nest,
					 const struct local *local, uint64_t address);
/* Just after its function has returned */
const struct whereabouts *place_of_result(struct inspector *inspector, const struct local *result);
const struct whereabouts *place_of_global(struct inspector *inspector,
					  const struct debug_object *object, Dwarf_Die *die);

#endif
