// SPDX-License-Identifier: LGPL-2.1
/* Takes typed names apart. Most of their punctuation can also be a part of a name. */
#include <ctype.h>

#include "lib/symbols/name.h"

#define IDENTIFIER_LETTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define HEX_DIGITS		"0123456789abcdefABCDEF"
#define BLANKS			" \t\r\n"
#define INLINED_SUFFIX		"_[i]"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool comes_after(const char *start, const char *at, const char *word)
{
	return (size_t)(at - start) >= strlen(word) && starts_with(at - strlen(word), word);
}

static bool is_one_of(char letter, const char *letters)
{
	return letter && strchr(letters, letter);
}

/* Whether the "<" or ">" at @at is a part of an arrow, or of an operator's own name */
static bool is_sign(const char *start, const char *at)
{
	static const char *const signs[] = {
		"operator<", "operator<<", "operator<=>", "operator>", "operator>>", "->",
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (comes_after(start, at + 1, signs[i]))
			return true;
	}
	return false;
}

/* The depth of brackets after the letter @at. D's !("a < b") has only one pair. */
static int depth_after(const char *start, const char *at, int depth)
{
	bool is_quoted = false;

	if (is_one_of(*at, "<>")) {
		for (const char *letter = start; depth && letter < at; letter++)
			is_quoted ^= *letter == '"';
		if (is_quoted || is_sign(start, at))
			return depth;
	}
	return MAX(depth + is_one_of(*at, "<([{") - is_one_of(*at, ">)]}"), 0);
}

static bool ends_item(const char *start, const char *at, int depth)
{
	if (*at != ',')
		return !*at || *at == '\n';
	return !depth && !(comes_after(start, at, "operator") && (!at[1] || strchr("(<,", at[1])));
}

char *name_list_next(const char **list)
{
	const char *start = *list + strspn(*list, "," BLANKS), *end = start;

	for (int depth = 0; !ends_item(start, end, depth); end++)
		depth = depth_after(start, end, depth);
	*list = end;
	while (end > start && is_one_of(end[-1], BLANKS))
		end--;
	return strndup(start, end - start);
}

const char *name_object_part(const char *text)
{
	const char *at = strchr(text, '@');

	if (at && starts_with(at, STUB_SUFFIX) && strchr("@+", at[strlen(STUB_SUFFIX)]))
		return strchr(at + 1, '@');
	return at;
}

/* "char*)", "Box<T>**," and "void (*)(int)" */
static bool is_pointer(const char *start, const char *star)
{
	const char *before = star, *after = star + strspn(star, "* ");

	while (before > start && is_one_of(before[-1], "* "))
		before--;
	if (comes_after(start, before, "("))
		return starts_with(after, ")(");
	return before > start && is_one_of(before[-1], IDENTIFIER_LETTERS ">]:") &&
	       (is_one_of(*after, ",)>&(") || starts_with(after, "const"));
}

/* V8 marks optimised code, as in "JS:*spin app.js:3". */
static bool is_tier_mark(const char *start, const char *star)
{
	return comes_after(start, star, ":") && !comes_after(start, star, "::") &&
	       strchr(star, ' ') && !strchr(star + 1, '*');
}

static bool is_wildcard(const char *start, const char *at, int depth)
{
	if (*at == '[')
		return at[1] != ']' && at[1 + strspn(at + 1, IDENTIFIER_LETTERS "!^-")] == ']';
	if (*at != '*')
		return *at == '?' || *at == '\\';
	/* The second is Go's "main.(*cart).add". */
	return !comes_after(start, at, "operator") &&
	       !(comes_after(start, at, ".(") && at[1] != ')') &&
	       !(depth && is_pointer(start, at)) && !is_tier_mark(start, at);
}

/* Sets the glob if there is a wildcard, and escapes what only looks like one. */
static int parse_glob(struct wanted_name *wanted, const char *name)
{
	char *glob = calloc(2, strlen(name) + 1), *to = glob;
	bool any = false;
	int depth = 0;

	if (!glob)
		return out_of_memory();
	for (const char *at = name; *at; at++) {
		if (is_wildcard(name, at, depth))
			any = true;
		else if (is_one_of(*at, "*["))
			*to++ = '\\';
		if (*at == '\\' && at[1])
			*to++ = *at++;
		*to++ = *at;
		depth = depth_after(name, at, depth);
	}
	if (any)
		wanted->glob = glob;
	else
		free(glob);
	return 0;
}

/* Undoes what printing does: \xNN, and the mark of an inlined frame. */
static void unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (starts_with(from, "\\x") && strspn(from + 2, HEX_DIGITS) >= 2) {
			*to = strtoul((char[]){ from[2], from[3], '\0' }, NULL, 16);
			from += strlen("\\xNN");
		} else {
			*to = *from++;
		}
	}
	if (comes_after(text, to, INLINED_SUFFIX))
		to -= strlen(INLINED_SUFFIX);
	*to = '\0';
}

static bool take_number(struct wanted_name *wanted, const char *text)
{
	char *end;

	errno = 0;
	wanted->offset = strtoull(text, &end, 16);
	wanted->has_offset = isxdigit((unsigned char)*text) && !*end && !errno;
	return wanted->has_offset;
}

/* Cuts an offset off @text, or all of it if it is an address. */
static void take_offset(struct wanted_name *wanted, char *text)
{
	char *plus = strrchr(text, '+');

	if (starts_with(text, "addr:") ? take_number(wanted, text + strlen("addr:")) :
					 starts_with(text, "0x") && take_number(wanted, text))
		*text = '\0';
	else if (plus && starts_with(plus, "+0x") && take_number(wanted, plus + 1))
		*plus = '\0';
}

/* Others are abbreviated in mangled names, or made up by the demangler. */
static bool is_spelt_out(const char *word)
{
	static const char *const prefixes[] = {
		"std", "operator", "allocator", "basic_", "string", "istream", "ostream", "iostream",
		"this",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(word, prefixes[i]))
			return false;
	}
	return true;
}

/* The longest word of the path that @name begins with. It spares demangling most symbols. */
static char *find_identifier(const char *name)
{
	const char *best = name;
	size_t length, longest = 0;

	while ((length = strspn(name, IDENTIFIER_LETTERS)) && strchr(":.(<!", name[length])) {
		if (length > longest && is_spelt_out(name)) {
			best = name;
			longest = length;
		}
		name += length + strspn(name + length, ":.");
	}
	return strndup(best, longest);
}

/* Cuts up @text. */
static int parse_parts(struct wanted_name *wanted, char *text)
{
	char *at = (char *)name_object_part(text), *colon;

	if (at) {
		wanted->object = strdup(at + strspn(at, "@"));
		*at = '\0';
	}
	if (starts_with(text, "sym:") && !starts_with(text, "sym::"))
		text += strlen("sym:");
	take_offset(wanted, text);
	colon = strchr(text, ':');
	if (colon && colon[1] != ':' && memchr(text, '.', colon - text)) {
		wanted->source = strndup(text, colon - text);
		if (!wanted->source)
			return out_of_memory();
		text = colon + 1;
	}
	if (starts_with(text, "::"))
		text += 2;
	wanted->identifier = find_identifier(text);
	wanted->name = strdup(text);
	if (!wanted->identifier || !wanted->name || (at && !wanted->object))
		return out_of_memory();
	simplify_name(wanted->name);
	return parse_glob(wanted, text);
}

int wanted_name_parse(struct wanted_name *wanted, const char *text)
{
	char *parts = NULL;
	int err;

	*wanted = (struct wanted_name){ .text = strdup(text), .whole = strdup(text) };
	if (wanted->text && wanted->whole) {
		unescape(wanted->whole);
		parts = strdup(wanted->whole);
	}
	err = parts ? parse_parts(wanted, parts) : out_of_memory();
	free(parts);
	if (err)
		wanted_name_destroy(wanted);
	return err;
}

void wanted_name_destroy(struct wanted_name *wanted)
{
	free(wanted->text);
	free(wanted->whole);
	free(wanted->source);
	free(wanted->name);
	free(wanted->identifier);
	free(wanted->glob);
	free(wanted->object);
	*wanted = (struct wanted_name){};
}
