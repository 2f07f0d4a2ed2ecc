// SPDX-License-Identifier: GPL-2.0
#include "formats/builtin.h"

const struct itrace_format *const builtin_formats[] = {
	&format_text,
	&format_jsonl,
	&format_perf,
	&format_callgrind,
	&format_pprof,
	&format_bolt,
	&format_llvm_profgen,
	&format_autofdo,
	&format_mca,
	&format_chrome,
	&format_folded,
	&format_lcov,
	&format_drcov,
	&format_drmemtrace,
	&format_champsim,
	&format_dinero,
	&format_bbv,
	&format_qtrace,
	NULL
};
