/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_COMMON_SIZE_H
#define CLI_COMMON_SIZE_H

#include <stdint.h>

/* Bytes, as 4096, 512K or 1.5MiB. Anything else is a mistake in @option. */
uint64_t parse_size(const char *option, const char *text);

#endif
