// SPDX-License-Identifier: GPL-2.0
/* What to tell the user about a name that was not found. */
#include "resolve/markers.h"
#include "resolve/place.h"
#include "resolve/suggest.h"
#include "resolve/unknown.h"

static const char *const nouns[] = {
	[SUBJECT_FUNCTION] = "function",
	[SUBJECT_FUNCTION_OR_OBJECT] = "function or object",
	[SUBJECT_MARKER] = "marker",
	[SUBJECT_ADDRESS] = "address",
	[SUBJECT_VARIABLE] = "variable",
};

/* With and without what follows the stem, as either may have been typed */
static void offer_object(struct suggestions *suggestions, const struct image *image)
{
	char *name = text_of("%s", image->soname ?: basename(image->path));

	if (!strchr(suggestions->typed, '.'))
		name[strcspn(name, ".")] = '\0';
	suggestions_offer(suggestions, name);
	free(name);
}

/* Returns whether the name exists as the other kind of symbol. */
static bool offer_symbols(struct suggestions *suggestions, const struct rule *rule,
			  struct image *image)
{
	bool mangled = !strncmp(rule->name, "_Z", 2), other_kind = false;
	const struct symbol *symbol;

	for_each_item(symbol, image_symbols(image)) {
		char *name;

		if (symbol_is_code(symbol) == (rule->subject == SUBJECT_VARIABLE)) {
			other_kind |= symbol_is(symbol, &rule->wanted);
			continue;
		}
		name = need(symbol_plain_name(symbol, strchr(rule->name, '(')));
		suggestions_offer(suggestions, mangled ? symbol->name : name);
		free(name);
	}
	return other_kind;
}

static bool offer_names(struct suggestions *suggestions, const struct rule *rule,
			struct image *image)
{
	const struct marker *marker;

	if (rule->subject == SUBJECT_FUNCTION_OR_OBJECT)
		offer_object(suggestions, image);
	if (rule->subject != SUBJECT_MARKER)
		return offer_symbols(suggestions, rule, image);
	for_each_item(marker, image_markers(image))
		suggestions_offer(suggestions, marker->name);
	return false;
}

static char *explain_object(const struct rule *rule, const struct process *everything)
{
	struct suggestions suggestions = { .typed = basename(rule->object) };
	const struct loaded *loaded;
	char *near, *text;

	for_each_item(loaded, &everything->objects)
		offer_object(&suggestions, loaded->image);
	near = suggestions_finish(&suggestions);
	text = text_of("%s was never loaded%s", rule->object, near);
	free(near);
	return text;
}

static const char *advice(const struct rule *rule, bool other_kind)
{
	if (other_kind)
		return rule->subject == SUBJECT_VARIABLE ? " (it is a function)" :
							   " (it is a variable)";
	if (rule->object || !strncmp(rule->name, "itrace:", strlen("itrace:")))
		return "";
	return " (add @OBJECT for one that is loaded or run later)";
}

char *explain_unknown(const struct rule *rule, const struct process *everything)
{
	struct suggestions suggestions = { .typed = rule->name };
	const struct loaded *loaded, *first = everything->objects.items;
	bool other_kind = false;
	char *near, *where, *text;

	if (rule->object && !rule->lacking)
		return explain_object(rule, everything);
	for_each_item(loaded, &everything->objects) {
		if (rule_concerns(rule, loaded->image))
			other_kind |= offer_names(&suggestions, rule, loaded->image);
	}
	if (rule->object)
		where = text_of("%s", is_glob(rule->object) ? rule->object : rule->lacking->path);
	else if (first)
		where = text_of("%s%s", first->image->path,
				everything->objects.count > 1 ? " or its libraries" : "");
	else
		where = text_of("any present process");

	near = suggestions_finish(&suggestions);
	text = text_of("there is no %s %s in %s%s%s", nouns[rule->subject], rule->name, where,
		       advice(rule, other_kind), near);
	free(near);
	free(where);
	return text;
}
