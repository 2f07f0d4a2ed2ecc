// SPDX-License-Identifier: GPL-2.0
/* Gives a marker's arguments the form that the module takes. */
#include <ctype.h>
#include <inttypes.h>

#include "resolve/operands.h"

bool operand_has_form(const char *text, struct operand_form *form)
{
	if (!form->compiled &&
	    regcomp(&form->regex, form->pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		need(NULL);
	form->compiled = true;
	return !regexec(&form->regex, text, 0, NULL, 0);
}

static const struct operand_syntax *syntax_of(const struct image *image)
{
	switch (image->header.e_machine) {
	case EM_AARCH64:
		return &operands_arm64;
	case EM_PPC64:
		return &operands_ppc64;
	default:
		return &operands_x86;
	}
}

/* SIZE@OPERAND. The oldest notes give no size, and the newest mark a float with "f". */
static const char *rewrite_argument(FILE *out, struct image *image, uint64_t site, const char *text)
{
	char *end;
	long size = strtol(text, &end, 10);

	end += end != text && *end == 'f';
	if (*end == '@')
		text = end + 1;
	else
		size = image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	if (size < -8 || size > 8 || !size || !powerof2(labs(size)))
		return "its size is not 1, 2, 4 or 8";
	fprintf(out, "%ld@", size);
	return syntax_of(image)->rewrite(out, image, site, text);
}

/* Copies the next argument, without the spaces that its brackets may hold. */
static bool take_argument(const char **text, char *argument)
{
	const char *at = *text + strspn(*text, " \t");
	bool bracketed = false;
	size_t length = 0;

	for (; *at && (bracketed || !isblank((unsigned char)*at)); at++) {
		bracketed = strchr("([", *at) || (bracketed && !strchr(")]", *at));
		if (!isblank((unsigned char)*at))
			argument[length++] = *at;
	}
	argument[length] = '\0';
	*text = at;
	return length;
}

char *marker_operands(struct image *image, const struct marker *marker)
{
	char *argument = text_of("%s", marker->arguments), *all = text_of("%s", "");
	const char *rest = marker->arguments;

	for (int number = 1; take_argument(&rest, argument); number++) {
		char *operand, *before = all;
		const char *problem;
		size_t size;
		FILE *out;

		if (number > MARKER_ARGUMENTS_MAX) {
			say("warning: only the first %d arguments of %s are recorded",
			    MARKER_ARGUMENTS_MAX, marker->name);
			break;
		}
		out = need(open_memstream(&operand, &size));
		problem = rewrite_argument(out, image, marker->address, argument);
		fclose(out);
		if (problem)
			say("warning: argument %d of %s at %#" PRIx64 " in %s, %s, is not recorded: %s",
			    number, marker->name, marker->address, image->path, argument, problem);
		all = text_of("%s %s", before, problem ? syntax_of(image)->unreadable : operand);
		free(before);
		free(operand);
	}
	free(argument);
	return all;
}
