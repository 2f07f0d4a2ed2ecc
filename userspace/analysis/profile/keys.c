// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "analysis/profile/keys.h"

#define VARIABLE_KEY	"var:"

static int compare_strings(const void *left, const void *right)
{
	return strcmp(left, right);
}

struct key_value name_value(struct situation *now, const char *name)
{
	/* A pointer may be narrower than the number. */
	struct key_value value = { .kind = VALUE_NAME, .number = 0 };
	const char **found = tfind(name, &now->names, compare_strings);

	if (!found)
		found = need(tsearch(text_of("%s", name), &now->names, compare_strings));
	value.name = *found;
	return value;
}

void situation_clear(struct situation *now)
{
	tdestroy(now->names, free);
	variables_destroy(now->variables);
}

static struct key_value number_value(uint64_t number, bool is_signed)
{
	return (struct key_value){
		.kind = is_signed && (int64_t)number < 0 ? VALUE_SIGNED : VALUE_UNSIGNED,
		.number = number,
	};
}

static struct key_value sym_value(struct situation *now, const struct key *key)
{
	return name_value(now, now->site->key.symbol ? now->site->key.symbol->name : UNKNOWN);
}

static struct key_value own_sym_value(struct situation *now, const struct key *key)
{
	return now->site->outer ? name_value(now, INLINED_CALL) : sym_value(now, key);
}

const struct key key_own_sym = { "sym", BY_CODE, KEY_NEEDS_SYMBOLS, own_sym_value, NULL };

static struct key_value function_value(struct situation *now, const struct key *key)
{
	const struct site *site = now->site;
	const struct itrace_function *function = site->outer ? site->outer->call->function :
							       site->function;

	if (!function)
		return name_value(now, UNKNOWN);
	return name_value(now, now->mangled ? function->linkage_name : function->name);
}

static struct key_value object_value(struct situation *now, const struct key *key)
{
	return name_value(now, now->site->key.object ? now->site->key.object->path : UNKNOWN);
}

static const struct itrace_line *line_now(const struct situation *now)
{
	if (now->site->call)
		return now->site->call->line;
	return now->site->insn ? itrace_line_of(now->reader, now->site->insn) : NULL;
}

static struct key_value line_value(struct situation *now, const struct key *key)
{
	const struct itrace_line *line = line_now(now);
	char *text = line ? text_of("%s:%u", line->file, line->number) : NULL;
	struct key_value value = name_value(now, text ?: UNKNOWN);

	free(text);
	return value;
}

static struct key_value file_value(struct situation *now, const struct key *key)
{
	const struct itrace_line *line = line_now(now);

	return name_value(now, line ? line->file : UNKNOWN);
}

static struct key_value described_value(struct situation *now, bool by_class)
{
	struct itrace_description description = { .size = sizeof(description) };

	if (now->site->call)
		return name_value(now, INLINED_CALL);
	if (!now->site->insn || itrace_describe(now->site->insn, &description))
		return name_value(now, UNKNOWN);
	return name_value(now, by_class ? itrace_category_name(description.category) :
					  description.mnemonic);
}

static struct key_value class_value(struct situation *now, const struct key *key)
{
	return described_value(now, true);
}

static struct key_value mnemonic_value(struct situation *now, const struct key *key)
{
	return described_value(now, false);
}

static struct key_value pid_value(struct situation *now, const struct key *key)
{
	return number_value(now->thread->pid, false);
}

static struct key_value tid_value(struct situation *now, const struct key *key)
{
	return number_value(now->thread->tid, false);
}

static struct key_value comm_value(struct situation *now, const struct key *key)
{
	return name_value(now, *now->thread->name ? now->thread->name : UNKNOWN);
}

static struct key_value syscall_value(struct situation *now, const struct key *key)
{
	return name_value(now, now->syscall ?: "[user]");
}

static struct key_value tag_value(struct situation *now, const struct key *key)
{
	return number_value(now->thread->tag, false);
}

static struct key_value var_value(struct situation *now, const struct key *key)
{
	struct variable *variable = variables_find(now->variables, key->variable);
	const struct variable_value *value = variable ? variable_in(variable, now->thread->pid) :
							NULL;

	if (!value || !value->known)
		return (struct key_value){ .kind = VALUE_UNKNOWN };
	return number_value(value->value, value->is_signed);
}

bool key_parse(struct key *key, const char *text)
{
	static const struct key keys[] = {
		{ "sym", BY_CODE, KEY_NEEDS_SYMBOLS | KEY_IS_MANGLED, sym_value, NULL },
		{ "function", BY_CODE, KEY_NEEDS_STACKS | KEY_NAMES_INLINED, function_value, NULL },
		{ "line", BY_CODE, KEY_NEEDS_LINES, line_value, NULL },
		{ "file", BY_CODE, KEY_NEEDS_LINES, file_value, NULL },
		{ "object", BY_CODE, 0, object_value, NULL },
		{ "class", BY_CODE, 0, class_value, NULL },
		{ "mnemonic", BY_CODE, 0, mnemonic_value, NULL },
		{ "pid", BY_THREAD, 0, pid_value, NULL },
		{ "tid", BY_THREAD, 0, tid_value, NULL },
		{ "comm", BY_THREAD, 0, comm_value, NULL },
		{ "tag", BY_THREAD, 0, tag_value, NULL },
		{ "syscall", BY_THREAD, KEY_COUNTS_SYSCALLS, syscall_value, NULL },
		{ "data", BY_ACCESS, KEY_IS_MANGLED, NULL, NULL },
	};
	size_t prefix = strlen(VARIABLE_KEY);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		*key = keys[i];
		if (!strcasecmp(key->name, text))
			return true;
	}
	if (strncasecmp(text, VARIABLE_KEY, prefix) != 0 || !text[prefix])
		return false;
	*key = (struct key){ text, BY_THREAD, 0, var_value, text + prefix };
	return true;
}

int values_compare(const struct values *a, const struct values *b)
{
	int order = 0;

	for (size_t i = 0; i < KEYS_MAX && !order; i++) {
		const struct key_value *one = &a->of[i], *other = &b->of[i];

		if (one->kind == VALUE_NAME && one->name)
			order = strverscmp(one->name, other->name);
		else
			order = compare_numbers(one->kind, other->kind) ?:
				compare_numbers(one->number, other->number);
	}
	return order;
}
