// SPDX-License-Identifier: GPL-2.0
/* As ptrace.c, for random programs, which fault and have handlers. */
/* selftest: x86 long on=6.12 intel */
#define RANDOM_PROGRAMS
#include "ptrace.c"
