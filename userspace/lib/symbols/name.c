// SPDX-License-Identifier: LGPL-2.1
#include <fnmatch.h>

#include "lib/symbols/demangle.h"
#include "lib/symbols/name.h"

#define IDENTIFIER_LETTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

char *symbol_plain_name(const struct symbol *symbol, bool parameters)
{
	/* Go has dots within its names, but a clone's suffix is one of these or a number. */
	static const char *const suffixes[] = {
		".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".localalias",
	};
	char *name = strdup(symbol->name), *plain, *suffix;

	if (!name)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		suffix = strstr(name, suffixes[i]);
		if (suffix)
			*suffix = '\0';
	}
	suffix = strrchr(name, '.');
	if (suffix && !symbol_is_code(symbol) && !suffix[1 + strspn(suffix + 1, "0123456789")])
		*suffix = '\0';

	plain = demangle(name, parameters);
	if (!plain)
		return name;
	free(name);
	return plain;
}

/* Rust's newer names have "<Type>::method" for "Type::method". Blanks the brackets. */
static void unwrap_type(char *name)
{
	char *end = name;

	if (*name != '<')
		return;
	for (int depth = 1; depth && *++end; depth += (*end == '<') - (*end == '>')) {
		if (depth == 1 && !strncmp(end, " as ", 4))
			return;
	}
	if (*end)
		*name = *end = ' ';
}

char *simplify_name(char *name)
{
	static const char anonymous[] = "(anonymous namespace)::", tag[] = "[abi:";
	char *to = name;

	unwrap_type(name);
	for (const char *from = name; *from; ) {
		if (!strncmp(from, anonymous, strlen(anonymous)))
			from += strlen(anonymous);
		else if (!strncmp(from, tag, strlen(tag)) && strchr(from, ']'))
			from = strchr(from, ']') + 1;
		else if (!strncmp(from, "::<", 3))
			from += 2;
		else if (*from == ' ')
			from++;
		else
			*to++ = *from++;
	}
	*to = '\0';
	return name;
}

int wanted_name_parse(struct wanted_name *wanted, const char *text)
{
	const char *colon = strchr(text, ':');
	bool has_source = colon && colon[1] != ':' && memchr(text, '.', colon - text);

	*wanted = (struct wanted_name){ .text = strdup(text) };
	if (has_source) {
		wanted->source = strndup(text, colon - text);
		text = colon + 1;
	}
	wanted->name = strdup(strncmp(text, "::", 2) ? text : text + 2);
	if (wanted->name) {
		text = simplify_name(wanted->name);
		/* Operators and parts of the standard library are mangled as abbreviations. */
		if (!strncmp(text, "std::", 5) || !strncmp(text, "operator", 8))
			text = "";
		wanted->identifier = strndup(text, strspn(text, IDENTIFIER_LETTERS));
	}
	if (wanted->text && wanted->identifier && (wanted->source || !has_source))
		return 0;
	wanted_name_destroy(wanted);
	return out_of_memory();
}

void wanted_name_destroy(struct wanted_name *wanted)
{
	free(wanted->text);
	free(wanted->source);
	free(wanted->name);
	free(wanted->identifier);
	*wanted = (struct wanted_name){};
}

/* Returns what follows the template arguments at @name, or NULL if they do not end. */
static const char *skip_arguments(const char *name)
{
	int depth = 0;

	do {
		depth += (*name == '<') - (*name == '>');
	} while (*++name && depth);
	return depth ? NULL : name;
}

/* "f" also means "f<int>", "a::f" also "a<int>::f", and "f(int)" also "f(int) const". */
static bool names_agree(const char *name, const char *wanted)
{
	for (;; name++, wanted++) {
		if (*name == '<' && *wanted != '<')
			name = skip_arguments(name);
		if (!name)
			return false;
		if (!*wanted)
			return !*name || (wanted[-1] == ')' && !strcmp(name, "const"));
		if (*name != *wanted)
			return false;
	}
}

bool source_name_is(const char *name, const struct wanted_name *wanted)
{
	char *simple = strdup(name);
	bool same = simple && *wanted->name && names_agree(simplify_name(simple), wanted->name);

	free(simple);
	return same;
}

static bool has_plain_name(const struct symbol *symbol, const struct wanted_name *wanted,
			   bool parameters)
{
	char *name = symbol_plain_name(symbol, parameters);
	bool same = name && source_name_is(name, wanted);

	free(name);
	return same;
}

bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted)
{
	if (!*wanted->name || !strstr(symbol->name, wanted->identifier) ||
	    (wanted->source &&
	     (!symbol->source || strcmp(symbol->source, basename(wanted->source)) != 0)))
		return false;
	return !strcmp(symbol->name, wanted->name) || has_plain_name(symbol, wanted, false) ||
	       (strchr(wanted->name, '(') && has_plain_name(symbol, wanted, true));
}

/* The compiler's copies and parts of a function, such as "f.cold", go by its name too. */
static bool text_matches(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);

	return (!strncmp(pattern, name, length) && strchr("(.", name[length])) ||
	       !fnmatch(pattern, name, 0);
}

bool symbol_fits(const struct symbol *symbol, const char *demangled,
		 const struct wanted_name *wanted)
{
	return text_matches(wanted->text, symbol->name) || text_matches(wanted->text, demangled) ||
	       symbol_is(symbol, wanted);
}
