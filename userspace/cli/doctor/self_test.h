/* SPDX-License-Identifier: GPL-2.0 */
/* Holds the other engines against the trap engine, and so against this processor. */
#ifndef CLI_DOCTOR_SELF_TEST_H
#define CLI_DOCTOR_SELF_TEST_H

#include <stdint.h>

/* Prints its finding. Dies if it cannot trace. */
void self_test(void);

/* What is traced. Each call executes the same, and returns the same digest of its results. */
uint64_t exercise(void);

#endif
