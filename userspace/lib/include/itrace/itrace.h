/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * libitrace: read traces, control the module and write recorded files.
 *
 * A function that fails returns a negative errno and leaves a sentence for the
 * user in itrace_error(). A handle is for one thread at a time, unless its
 * comment says otherwise. Structures that begin with @size may grow at the
 * end, and enumerations may gain values: pass over those that you do not know.
 *
 * Names (paths, thread names, symbols, and messages that quote them) come from
 * the traced program. They end with NUL and may hold any other byte.
 */
#ifndef ITRACE_ITRACE_H
#define ITRACE_ITRACE_H

#include <itrace/control.h>
#include <itrace/counters.h>
#include <itrace/data.h>
#include <itrace/describe.h>
#include <itrace/history.h>
#include <itrace/names.h>
#include <itrace/position.h>
#include <itrace/read.h>
#include <itrace/registers.h>
#include <itrace/select.h>
#include <itrace/source.h>
#include <itrace/stack.h>
#include <itrace/table.h>
#include <itrace/write.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why the calling thread's last failed call failed. */
const char *itrace_error(void);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_ITRACE_H */
