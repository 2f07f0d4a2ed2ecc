/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel module: whether it is loaded, what is installed, and loading it. */
#ifndef CLI_COMMON_MODULE_H
#define CLI_COMMON_MODULE_H

#include <stdbool.h>

/* The functions that return text return it in new memory. */

/* The first line of a file, or NULL if it cannot be read */
char *first_line(const char *path);

bool module_is_loaded(void);
/* "unknown" if the module does not say */
char *module_loaded_version(void);
/* A field of modinfo(8), or NULL if no module is installed for the running kernel */
char *module_installed_field(const char *field);
/* Loads the module if need be, or dies. Call it before SIGCHLD is taken. */
void module_require(void);

#endif
