/* SPDX-License-Identifier: GPL-2.0 */
/* An output file that takes the place of an earlier one only when it is told to. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

/*
 * Returns a descriptor, or dies. "-", devices and FIFOs are written directly.
 * Anything else is a new file of mode 0600 that is removed if the process ends
 * before output_commit(). There is one output at a time.
 */
int output_open(const char *path);
void output_commit(void);

#endif
