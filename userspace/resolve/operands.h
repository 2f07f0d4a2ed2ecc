/* SPDX-License-Identifier: GPL-2.0 */
/* The operands of SDT notes, which are in each architecture's assembly language. */
#ifndef RESOLVE_OPERANDS_H
#define RESOLVE_OPERANDS_H

#include <regex.h>

#include "resolve/markers.h"

struct operand_syntax {
	/* Writes @text, of the marker at @site, for the module. Returns NULL, or why it cannot. */
	const char *(*rewrite)(FILE *out, struct image *image, uint64_t site, const char *text);
	/* A whole argument that can never be read */
	const char *unreadable;
};

extern const struct operand_syntax operands_x86, operands_arm64, operands_ppc64;

struct operand_form {
	const char *pattern;	/* an extended regular expression */
	bool compiled;
	regex_t regex;
};

bool operand_has_form(const char *text, struct operand_form *form);

#endif
