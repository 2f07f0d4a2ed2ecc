// SPDX-License-Identifier: LGPL-2.1
/* Compares names with what was typed. */
#include <ctype.h>
#include <fnmatch.h>

#include "lib/symbols/demangle.h"
#include "lib/symbols/name.h"

/* Go has dots within its names, but a clone's suffix is one of these or a number. */
static bool is_clone_suffix(const char *word)
{
	/* Those that do not end in a dot are the processors of target_clones. */
	static const char *const words[] = {
		"cold.", "constprop.", "isra.", "part.", "lto_priv.", "llvm.", "localalias.",
		"_omp_fn.", "__uniq.", "specialized.", "abi0.", "default.", "arch_", "avx", "sse",
	};
	size_t length = strcspn(word, ".");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		size_t letters = strcspn(words[i], ".");

		if (!strncmp(word, words[i], letters) && (length == letters || !words[i][letters]))
			return true;
	}
	return length && strspn(word, "0123456789") == length;
}

static void cut_clone_suffix(char *name)
{
	/* Rust's older mangling has ".." for "::". */
	for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + strspn(dot, "."), '.')) {
		if (is_clone_suffix(dot + 1)) {
			*dot = '\0';
			return;
		}
	}
}

char *symbol_plain_name(const struct symbol *symbol, bool parameters)
{
	char *name = strdup(symbol->name), *plain;

	if (!name)
		return NULL;
	cut_clone_suffix(name);
	plain = demangle(name, parameters);
	if (!plain) {
		if (!parameters)
			cut_parameters(name);
		return name;
	}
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
	static const char unnamed[] = "{unnamed}::";
	char *to = name;

	unwrap_type(name);
	for (const char *from = name; *from; ) {
		if (!strncmp(from, anonymous, strlen(anonymous)))
			from += strlen(anonymous);
		else if (!strncmp(from, unnamed, strlen(unnamed)))
			from += strlen(unnamed);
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

/* Returns what follows the template arguments at @name, or NULL if they do not end. */
static const char *skip_arguments(const char *name)
{
	int depth = 0;

	do {
		depth += (*name == '<') - (*name == '>' && name[-1] != '-');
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

static bool fits_glob(const char *name, const struct wanted_name *wanted)
{
	return wanted->glob && !fnmatch(wanted->glob, name, 0);
}

/* Frees @name, which may be NULL. */
static bool take_name(char *name, const struct wanted_name *wanted)
{
	bool same = name && *wanted->name &&
		    (fits_glob(name, wanted) || names_agree(simplify_name(name), wanted->name) ||
		     fits_glob(name, wanted));

	free(name);
	return same;
}

bool source_name_is(const char *name, const struct wanted_name *wanted)
{
	return take_name(strdup(name), wanted);
}

bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted)
{
	const char *name = symbol->name;

	if (!strcmp(name, wanted->whole))
		return true;
	if (!strstr(name, wanted->identifier) ||
	    (wanted->source &&
	     (!symbol->source || strcmp(symbol->source, basename(wanted->source)) != 0)))
		return false;
	if (source_name_is(name, wanted) || take_name(symbol_plain_name(symbol, false), wanted))
		return true;
	/* The rest is slower, and only adds parameters and a clone's suffix. */
	if (!wanted->glob && !strchr(wanted->name, '('))
		return false;
	return take_name(symbol_plain_name(symbol, true), wanted) ||
	       (strchr(name, '.') && take_name(demangle(name, true), wanted));
}

/* "libc" is libc.so.6 or libc-2.31.so, but not libcrypt.so.1 or libc-client.so. */
static bool has_stem(const char *name, const char *stem)
{
	size_t length = strlen(stem);

	if (strncmp(name, stem, length) != 0)
		return false;
	name += length;
	return !*name || *name == '.' || (*name == '-' && isdigit((unsigned char)name[1])) ||
	       !strcmp(name, " (deleted)");
}

bool object_name_is(const char *path, const char *object)
{
	const char *name = strchr(object, '/') ? path : basename(path);

	return has_stem(name, object) || !fnmatch(object, name, 0);
}
