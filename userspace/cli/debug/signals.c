// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/signals.h"

#define FIRST_REAL_TIME	32
#define LAST_REAL_TIME	64
/* gdb added these at different times. */
#define GDB_SIG33	45
#define GDB_SIG32	77
#define GDB_SIG64	78
#define GDB_UNKNOWN	143

uint8_t signal_for_gdb(int64_t number)
{
	static const uint8_t classic[FIRST_REAL_TIME] = {
		/* none, HUP, INT, QUIT, ILL, TRAP, ABRT, BUS */
		0, 1, 2, 3, 4, 5, 6, 10,
		/* FPE, KILL, USR1, SEGV, USR2, PIPE, ALRM, TERM */
		8, 9, 30, 11, 31, 13, 14, 15,
		/* STKFLT, CHLD, CONT, STOP, TSTP, TTIN, TTOU, URG */
		GDB_UNKNOWN, 20, 19, 17, 18, 21, 22, 16,
		/* XCPU, XFSZ, VTALRM, PROF, WINCH, IO, PWR, SYS */
		24, 25, 26, 27, 28, 23, 32, 12,
	};

	if (number < 1 || number > LAST_REAL_TIME)
		return GDB_UNKNOWN;
	if (number < FIRST_REAL_TIME)
		return classic[number];
	if (number == FIRST_REAL_TIME)
		return GDB_SIG32;
	return number == LAST_REAL_TIME ? GDB_SIG64 : GDB_SIG33 + number - (FIRST_REAL_TIME + 1);
}
