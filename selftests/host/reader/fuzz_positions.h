/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_POSITIONS_H
#define FUZZ_POSITIONS_H

#include <itrace/itrace.h>

/* Seeks, cuts and repeat counts must agree with reading in sequence, or report damage. */
void check_positions(struct itrace_reader *reader);

#endif
