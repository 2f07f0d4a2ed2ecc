/* SPDX-License-Identifier: GPL-2.0 */
/* gdb's monitor commands. */
#ifndef CLI_DEBUG_MONITOR_H
#define CLI_DEBUG_MONITOR_H

#include "cli/debug/server.h"

handler_t run_monitor_command;
/* For `debug`'s script: "none", or the thread to select after a goto, or "program" for another */
handler_t tell_jump;

#endif
