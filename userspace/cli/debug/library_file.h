/* SPDX-License-Identifier: GPL-2.0 */
/* The file that gdb gets for a library. */
#ifndef CLI_DEBUG_LIBRARY_FILE_H
#define CLI_DEBUG_LIBRARY_FILE_H

#include "cli/debug/libraries.h"

/*
 * Fills in all that follows from @library's object and image. Without the object's own file it
 * takes its debug file, or else makes one from the trace's symbols. The path is text that can go
 * to a terminal, and between single quotes in XML. @number is one that no other library has.
 */
void library_find_file(struct library *library, const struct debuggee *debuggee, size_t number);

/* A name from a trace, for between single quotes in XML */
void print_xml_name(FILE *out, const char *name);

#endif
