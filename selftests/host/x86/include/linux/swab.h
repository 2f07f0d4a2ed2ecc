/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's name for a byte swap. */
#ifndef SHIM_LINUX_SWAB_H
#define SHIM_LINUX_SWAB_H

#define swab64(x)	__builtin_bswap64(x)

#endif
