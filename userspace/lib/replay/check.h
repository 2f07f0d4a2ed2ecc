/* SPDX-License-Identifier: LGPL-2.1 */
/* Holds what a trace says of an instruction against what replay works out. */
#ifndef LIB_REPLAY_CHECK_H
#define LIB_REPLAY_CHECK_H

#include "lib/replay/machine.h"

enum subject {
	SUBJECT_ACCESS_COUNT,
	SUBJECT_ACCESS_SIZE,
	SUBJECT_ACCESS_KIND,	/* 1 for a store */
	SUBJECT_ADDRESS,
	SUBJECT_STORED,
	SUBJECT_NEXT_IP,
	SUBJECT_REGISTER,	/* after the instruction */
	SUBJECT_REPEATED,	/* a register in a list between instructions */
	SUBJECT_COMPLETION,	/* it must have faulted; there are no values */
};

struct disagreement {
	enum subject subject;
	unsigned int number;	/* of the register */
	uint64_t recorded;
	uint64_t replayed;
};

struct checker {
	void (*disagree)(struct checker *checker, const struct disagreement *disagreement);
	/* Whether the bytes of a stepped instruction's access could change as it ran */
	bool (*may_race)(struct checker *checker, const struct itrace_access *access);

	/* How many of each were compared */
	uint64_t addresses;
	uint64_t stored_values;
	uint64_t branches;
	uint64_t registers;
	/* Instructions */
	uint64_t replayed;
	uint64_t all_known;	/* before which every register was known, but for status flags */
	uint64_t raced;
};

/* As replay_carefully(). After a disagreement nothing is known, so that it brings no others. */
void check_instruction(struct checker *checker, struct machine *machine, const struct op *op,
		       uint64_t ip, const struct evidence *evidence);
void check_list(struct checker *checker, const struct machine *machine,
		const struct register_list *list);

#endif
