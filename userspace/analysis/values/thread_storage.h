/* SPDX-License-Identifier: GPL-2.0 */
/* Where an x86-64 object's thread-local variables are, as far as its file tells. */
#ifndef ANALYSIS_VALUES_THREAD_STORAGE_H
#define ANALYSIS_VALUES_THREAD_STORAGE_H

#include "analysis/values/expression.h"

struct thread_storage thread_storage_of(Elf *elf);

#endif
