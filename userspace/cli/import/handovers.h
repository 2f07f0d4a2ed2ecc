/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which thread had a CPU when. The trace's time lags a little, so a thread's
 * turn is taken to begin as soon as the one before it has left.
 */
#ifndef CLI_IMPORT_HANDOVERS_H
#define CLI_IMPORT_HANDOVERS_H

#include "cli/import/capture.h"

/* Takes in any record that names its CPU. */
void handovers_take(struct capture *capture, const struct perf_record *record);
/* Records are missing since the CPU's last, and switches may be among them. */
void handovers_lose(struct queue *queue);
/* After its last record */
void handovers_end(struct queue *queue);

#endif
