/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread wrote to standard error around a crash, as far as the trace knows the bytes. */
#ifndef ANALYSIS_CRASH_LAST_WORDS_H
#define ANALYSIS_CRASH_LAST_WORDS_H

#include "analysis/origin/stage.h"

/* Both give a text to free, which may be empty: the last writes before @at, or the first after. */
char *words_before(struct stage *stage, struct instant at);
char *words_after(struct stage *stage, struct instant at);

#endif
