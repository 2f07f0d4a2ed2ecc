/* SPDX-License-Identifier: GPL-2.0 */
/* The trace file, written by the library, whose names clash with the module's. */
#ifndef FILE_H
#define FILE_H

#include <linux/types.h>
#include <time.h>

void file_open(int fd);
void file_write(const void *chunk, size_t size);
void file_close(void);
/* The CPU time that those have taken. */
double file_seconds(void);

u64 nanoseconds(clockid_t clock);

#endif
