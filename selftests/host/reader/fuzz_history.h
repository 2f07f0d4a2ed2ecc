/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_HISTORY_H
#define FUZZ_HISTORY_H

/*
 * The state at a position must be the same by reading in sequence, with an index, and with
 * one that is damaged at random by @seed. The trace's file must have a name, or none is kept.
 */
void check_history(const char *path, unsigned int seed);

#endif
