/* SPDX-License-Identifier: GPL-2.0 */
/* A process's mappings at one position, for telling pointers from other numbers. */
#ifndef ANALYSIS_ORIGIN_ATLAS_H
#define ANALYSIS_ORIGIN_ATLAS_H

#include "analysis/origin/slot.h"

/* Linux maps nothing below this by default, so a null pointer and an offset end up here. */
#define NULL_AREA	65536

struct atlas {
	struct vector mappings;	/* of struct itrace_mapping, by address */
};

/* Why a value is followed, which decides how far arithmetic is */
enum role {
	ROLE_VALUE,		/* only as far as it is a valid pointer */
	ROLE_BAD_POINTER,
	ROLE_BAD_OFFSET,	/* it has made a valid pointer invalid */
};

/* Returns false if the process may have other mappings too. */
bool atlas_take(struct atlas *atlas, struct itrace_history *history, uint32_t pid, uint64_t position);
void atlas_clear(struct atlas *atlas);

/* The first mapping that ends above @address, or NULL */
const struct itrace_mapping *atlas_from(const struct atlas *atlas, uint64_t address);
/* The one that holds it, or NULL */
const struct itrace_mapping *atlas_at(const struct atlas *atlas, uint64_t address);
/* Whether it is accessible, or within reach of a stack that grows */
bool atlas_is_pointer(const struct atlas *atlas, uint64_t address);

/*
 * Which of two @terms carries the value of their @sum: 0, 1, or -1 for neither. It may change
 * *@role to that of the term.
 */
int atlas_carrier(const struct atlas *atlas, enum role *role, uint64_t sum, const uint64_t terms[2]);

#endif
