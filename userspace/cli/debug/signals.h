/* SPDX-License-Identifier: GPL-2.0 */
/* Signals, by their numbers on x86 Linux whatever the reading machine. */
#ifndef CLI_DEBUG_SIGNALS_H
#define CLI_DEBUG_SIGNALS_H

#include <stdint.h>

#define X86_SIGKILL	9
/* The protocol has numbers of its own, all below this. */
#define GDB_SIGNALS	256
#define GDB_SIGINT	2
#define GDB_SIGTRAP	5

uint8_t signal_for_gdb(int64_t number);

#endif
