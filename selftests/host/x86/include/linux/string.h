/* SPDX-License-Identifier: GPL-2.0 */
/* The C library has the same functions. */
#ifndef SHIM_LINUX_STRING_H
#define SHIM_LINUX_STRING_H

#include <string.h>

#endif
