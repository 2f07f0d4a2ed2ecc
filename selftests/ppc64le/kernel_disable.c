// SPDX-License-Identifier: GPL-2.0
#include "../kernel/disable.c"
