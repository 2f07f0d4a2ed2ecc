/* SPDX-License-Identifier: GPL-2.0 */
/* Finds things in ELF files without libitrace. Addresses are as linked. */
#ifndef SCOPE_SYMBOLS_H
#define SCOPE_SYMBOLS_H

#include <stdint.h>

/* 0 if @name is NULL. */
uint64_t symbol_address(const char *path, const char *name);
uint64_t symbol_offset(const char *path, const char *name);
/* OFFSET@PATH, as the sysfs files want it. */
char *symbol_place(const char *path, const char *name);

/* The first site of the SDT marker @name, according to readelf. */
uint64_t marker_address(const char *path, const char *name);
uint64_t file_offset(const char *path, uint64_t address);

#endif
