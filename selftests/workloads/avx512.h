/* SPDX-License-Identifier: GPL-2.0 */
/* What the workload avx512 and its test agree on. */
#ifndef WORKLOAD_AVX512_H
#define WORKLOAD_AVX512_H

#define AVX512_DATA	0x10000000UL	/* a page whose first 128 bytes count from 0 */
#define AVX512_ROUNDS	256UL

#endif
