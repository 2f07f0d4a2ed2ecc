/* SPDX-License-Identifier: GPL-2.0 */
/* On the host, an index that would need clamping is a bug. */
#ifndef SHIM_LINUX_NOSPEC_H
#define SHIM_LINUX_NOSPEC_H

#include <assert.h>

#define array_index_nospec(index, size) (assert((index) < (size)), (index))

#endif
