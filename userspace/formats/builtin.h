/* SPDX-License-Identifier: GPL-2.0 */
/* The formats that are part of the command. Like plug-ins, they use only the public headers. */
#ifndef FORMATS_BUILTIN_H
#define FORMATS_BUILTIN_H

#include <errno.h>
#include <stdlib.h>

#include <itrace/plugin.h>

extern const struct itrace_format format_text;
extern const struct itrace_format format_jsonl;
extern const struct itrace_format format_perf;
extern const struct itrace_format format_callgrind;
extern const struct itrace_format format_pprof;
extern const struct itrace_format format_bolt;
extern const struct itrace_format format_llvm_profgen;
extern const struct itrace_format format_autofdo;
extern const struct itrace_format format_mca;
extern const struct itrace_format format_chrome;
extern const struct itrace_format format_folded;
extern const struct itrace_format format_lcov;
extern const struct itrace_format format_drcov;
extern const struct itrace_format format_drmemtrace;
extern const struct itrace_format format_champsim;
extern const struct itrace_format format_dinero;
extern const struct itrace_format format_bbv;
extern const struct itrace_format format_qtrace;

/* That format writes nothing to the stream, but files into this folder. */
void drmemtrace_set_folder(int folder);

/* Ends with NULL. */
extern const struct itrace_format *const builtin_formats[];

#endif
