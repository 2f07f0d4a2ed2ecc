// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "resolve/rule.h"

static const char *const option_names[] = {
	[ACTION_FUNCTION] = "--function",
	[ACTION_START] = "--start",
	[ACTION_STOP] = "--stop",
	[ACTION_MARKER] = "--sdt",
	[ACTION_INCLUDE] = "--range",
	[ACTION_EXCLUDE] = "--exclude",
	[ACTION_WATCH] = "--watch",
};

static char *trimmed(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return need(strndup(text, length));
}

static bool take_prefix(struct rule *rule, const char *prefix)
{
	/* "addr::parse" is in a namespace. */
	bool found = !strncasecmp(rule->name, prefix, strlen(prefix)) &&
		     (rule->name[strlen(prefix)] != ':' || rule->name[strlen(prefix) + 1] == ':');

	if (found)
		rule->name += strlen(prefix);
	return found;
}

/* Returns what follows a hexadecimal number, or NULL. */
static const char *take_address(const char *text, uint64_t *address)
{
	char *end;

	errno = 0;
	*address = strtoull(text, &end, 16);
	return isxdigit((unsigned char)*text) && !errno ? end : NULL;
}

static void parse_address(struct rule *rule)
{
	const char *end = take_address(rule->name, &rule->start);

	if (!end || *end)
		usage_error("%s: an address is hexadecimal, as addr:0x401136", rule->text);
	rule->subject = SUBJECT_ADDRESS;
}

static void parse_marker(struct rule *rule)
{
	const char *colon = strchr(rule->name, ':');

	if (colon ? colon == rule->name || !colon[1] : !is_glob(rule->name))
		usage_error("%s: a marker is PROVIDER:NAME; 'itrace sdt list' shows them",
			    rule->text);
	rule->subject = SUBJECT_MARKER;
	rule->open |= is_glob(rule->name);
}

static void parse_event(struct rule *rule)
{
	if (take_prefix(rule, "sdt:"))
		parse_marker(rule);
	else if (take_prefix(rule, "addr:") || !strncmp(rule->name, "0x", 2))
		parse_address(rule);
	else if (!take_prefix(rule, "sym:") && rule->action != ACTION_FUNCTION)
		usage_error("%s: an event is sym:NAME, sdt:PROVIDER:NAME, addr:0x... or app",
			    rule->text);
}

static void parse_range(struct rule *rule)
{
	const char *dash = take_address(rule->name, &rule->start);
	const char *end = dash && *dash == '-' ? take_address(dash + 1, &rule->end) : NULL;

	if (take_prefix(rule, "sym:"))
		return;
	if (end && !*end) {
		if (rule->start >= rule->end)
			usage_error("%s: END must be above START, and is not in the range",
				    rule->text);
		rule->subject = SUBJECT_ADDRESS;
	} else if (rule->object) {
		rule->subject = *rule->name ? SUBJECT_FUNCTION : SUBJECT_OBJECT;
	} else if (*rule->name == '/' || !strncmp(rule->name, "./", 2)) {
		rule->subject = SUBJECT_OBJECT;
		rule->object = rule->name;
		rule->open = true;
	} else {
		rule->subject = SUBJECT_FUNCTION_OR_OBJECT;
	}
}

static struct rule *add_rule(struct vector *rules, enum action action, const char *value)
{
	struct rule *rule = append(rules, struct rule);
	/* A path may have an "@" of its own. */
	const char *at = *value == '/' || *value == '.' ? NULL : name_object_part(value);

	rule->action = action;
	rule->text = text_of("%s %s", option_names[action] ?: "", value);
	rule->name = trimmed(value, at ? (size_t)(at - value) : strlen(value));
	if (at) {
		at += strspn(at, "@");
		rule->object = trimmed(at, strlen(at));
		rule->open = true;
		if (!*rule->object)
			usage_error("%s: an object's path or name must follow the @", rule->text);
	}
	return rule;
}

/* The program may be exec'd, or call them in a library that it loads. */
static struct rule *add_app_marker(struct vector *rules, enum action action, const char *value,
				   const char *marker)
{
	struct rule *rule = add_rule(rules, action, value);

	rule->subject = SUBJECT_MARKER;
	free(rule->name);
	rule->name = text_of("itrace:%s", marker);
	rule->open = true;
	return rule;
}

void rules_add_tags(struct vector *rules)
{
	struct rule *rule = add_app_marker(rules, ACTION_TAG, "", "tag");

	free(rule->text);
	rule->text = text_of("itrace_tag()");
	rule->optional = true;
}

/* A trace knows a variable by its name alone. */
static void check_watch(const struct vector *rules, const struct rule *rule)
{
	const struct rule *other;

	for_each_item(other, rules) {
		if (other->action == ACTION_WATCH && !strcmp(other->name, rule->name) &&
		    strcmp(other->object ?: "", rule->object ?: "") != 0)
			usage_error("%s: only one variable of that name can be watched", rule->text);
	}
}

static void parse_one(struct vector *rules, enum action action, const char *value)
{
	bool is_app = !strncasecmp(value, "app", 3) && (!value[3] || value[3] == '@');
	struct rule *rule;

	if (is_app && (action == ACTION_START || action == ACTION_STOP)) {
		if (action == ACTION_START)
			add_app_marker(rules, ACTION_START, value, "start");
		add_app_marker(rules, ACTION_STOP, value, "stop")->optional = action == ACTION_START;
		return;
	}
	rule = add_rule(rules, action, value);
	if (action == ACTION_WATCH) {
		rule->subject = SUBJECT_VARIABLE;
		check_watch(rules, rule);
	} else if (action == ACTION_MARKER) {
		take_prefix(rule, "sdt:");
		parse_marker(rule);
	} else if (rule_is_range(rule)) {
		parse_range(rule);
	} else {
		parse_event(rule);
	}
	if (!*rule->name && rule->subject != SUBJECT_OBJECT)
		usage_error("%s: the name is missing", rule->text);
	check(wanted_name_parse(&rule->wanted, rule->name));
}

void rules_parse(struct vector *rules, enum action action, const char *value)
{
	size_t before = rules->count;

	while (*value) {
		char *item = need(name_list_next(&value));

		if (*item)
			parse_one(rules, action, item);
		free(item);
	}
	if (rules->count == before)
		usage_error("%s was given an empty list", option_names[action]);
}
