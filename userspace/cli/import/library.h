/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The makers' decoders are loaded when a trace needs one, so that no other command
 * does. Building needs only their headers, and goes on without them.
 */
#ifndef CLI_IMPORT_LIBRARY_H
#define CLI_IMPORT_LIBRARY_H

#include <dlfcn.h>

#include "support/list.h"

/* For a structure's member that points to the function of the same name */
#define LIBRARY_FUNCTION(name)		__typeof__(name) *name
#define library_bind(to, library, name)	((to).name = library_symbol(library, #name))

static inline void *library_open(const char *stem, int version, const char *purpose)
{
	char *name = text_of("%s.so.%d", stem, version);
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		die("%s needs %s, which cannot be loaded; install it (%s)", purpose, name, dlerror());
	free(name);
	return library;
}

static inline void *library_symbol(void *library, const char *name)
{
	void *symbol = dlsym(library, name);

	if (!symbol)
		die("%s", dlerror());
	return symbol;
}

#endif
