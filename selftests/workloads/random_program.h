/* SPDX-License-Identifier: GPL-2.0 */
/* What the random programs share with the test that compares their traces. */
#ifndef RANDOM_PROGRAM_H
#define RANDOM_PROGRAM_H

#include <stdint.h>

#define RANDOM_CODE		0x10000000UL
#define RANDOM_CODE_SIZE	0x2000UL

static inline uint64_t random_digest(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 29;
}

#endif
