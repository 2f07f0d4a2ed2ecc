/* SPDX-License-Identifier: LGPL-2.1 */
/* Threads that digest a trace ahead of its reader. What it gets does not depend on their number. */
#ifndef LIB_DECODE_CREW_H
#define LIB_DECODE_CREW_H

#include "lib/decode/digest.h"

/* Before the merge has begun. It does nothing where nothing would be gained. */
int crew_start(struct decoder *decoder, enum digest_kind kind, bool with_threads);
/* If there is one. The merge must not go on afterwards. */
void crew_stop(struct decoder *decoder);

#endif
