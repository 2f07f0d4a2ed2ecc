// SPDX-License-Identifier: GPL-2.0
#define SECOND_UNIT
#include "folded_in.c"
