/* SPDX-License-Identifier: GPL-2.0 */
/* Where an image's instructions begin. */
#ifndef RESOLVE_BOUNDARY_H
#define RESOLVE_BOUNDARY_H

#include "resolve/image.h"

/* Whether it is in an executable segment, and in no section of data there */
bool is_code(const struct image *image, uint64_t address);
/* Of the instruction that holds @address */
uint64_t instruction_start(struct image *image, uint64_t address);

#endif
