/* SPDX-License-Identifier: GPL-2.0 */
/* For arguments without side effects. */
#ifndef SHIM_LINUX_MINMAX_H
#define SHIM_LINUX_MINMAX_H

#define max(a, b)	((a) > (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define min(a, b)	((a) < (b) ? (a) : (b))

#endif
