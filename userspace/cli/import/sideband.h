/* SPDX-License-Identifier: GPL-2.0 */
/* The records of threads' births, names and ends, of their mappings, and of the kernel's code. */
#ifndef CLI_IMPORT_SIDEBAND_H
#define CLI_IMPORT_SIDEBAND_H

#include "cli/import/capture.h"

/* Passes over other records. */
void sideband_take(struct capture *capture, struct perf_record *record);

#endif
