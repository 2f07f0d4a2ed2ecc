// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/keys.h"
#include "analysis/profile/probe.h"
#include "lib/read/setting.h"

void situation_clear(struct situation *now)
{
	names_clear(&now->names);
	variables_destroy(now->variables);
}

static struct key_value sym_value(struct situation *now, const struct key *key)
{
	return name_value(&now->names, now->site->key.symbol ? now->site->key.symbol->name : UNKNOWN);
}

static struct key_value own_sym_value(struct situation *now, const struct key *key)
{
	return now->site->outer ? name_value(&now->names, INLINED_CALL) : sym_value(now, key);
}

#define KEY(text, key_basis, key_traits, function) \
	{ .name = text, .basis = key_basis, .traits = key_traits, .value = function }

const struct key key_own_sym = KEY("sym", BY_CODE, KEY_NEEDS_SYMBOLS, own_sym_value);

static struct key_value function_value(struct situation *now, const struct key *key)
{
	const struct site *site = now->site;
	const struct itrace_function *function = site->outer ? site->outer->call->function :
							       site->function;

	if (!function)
		return name_value(&now->names, UNKNOWN);
	return name_value(&now->names, now->mangled ? function->linkage_name : function->name);
}

static struct key_value object_value(struct situation *now, const struct key *key)
{
	return name_value(&now->names, now->site->key.object ? now->site->key.object->path : UNKNOWN);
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
	struct key_value value = name_value(&now->names, text ?: UNKNOWN);

	free(text);
	return value;
}

static struct key_value file_value(struct situation *now, const struct key *key)
{
	const struct itrace_line *line = line_now(now);

	return name_value(&now->names, line ? line->file : UNKNOWN);
}

static struct key_value described_value(struct situation *now, bool by_class)
{
	struct itrace_description description = { .size = sizeof(description) };

	if (now->site->call)
		return name_value(&now->names, INLINED_CALL);
	if (!now->site->insn || itrace_describe(now->site->insn, &description))
		return name_value(&now->names, UNKNOWN);
	return name_value(&now->names, by_class ? itrace_category_name(description.category) :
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
	return name_value(&now->names, *now->thread->name ? now->thread->name : UNKNOWN);
}

static struct key_value syscall_value(struct situation *now, const struct key *key)
{
	return name_value(&now->names, now->syscall ?: "[user]");
}

static struct key_value tag_value(struct situation *now, const struct key *key)
{
	return number_value(now->thread->tag, false);
}

static struct key_value window_value(struct situation *now, const struct key *key)
{
	uint64_t number = reader_window(now->reader);

	return number ? number_value(number, false) : unknown_value();
}

static struct key_value probed_value(struct situation *now, const struct key *key)
{
	return now->probed->of[key->index];
}

/* What --watch has recorded is known even where the trace's accesses would not tell it. */
static struct key_value var_value(struct situation *now, const struct key *key)
{
	struct variable *watched = variables_find(now->variables, key->argument);
	const struct variable_value *value = watched ? variable_in(watched, now->thread->pid) : NULL;

	if (!value || !value->known)
		return probed_value(now, key);
	return number_value(value->value, value->is_signed);
}

static struct key_value data_value(struct situation *now, const struct key *key)
{
	return name_value(&now->names, now->data ?: NO_DATA);
}

static struct key_value alloc_value(struct situation *now, const struct key *key)
{
	return name_value(&now->names, now->allocation ?: NO_DATA);
}

static bool parse_probed(struct key *key, const char *text)
{
	static const struct key keys[] = {
		{ .name = "var:", .value = var_value, .probe = &global_probe },
		{ .name = "local:", .value = probed_value, .probe = &local_probe },
		{ .name = "reg:", .value = probed_value, .probe = &register_probe },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		size_t prefix = strlen(keys[i].name);

		if (strncasecmp(text, keys[i].name, prefix) != 0 || !text[prefix])
			continue;
		*key = keys[i];
		key->name = text;
		key->basis = BY_THREAD;
		key->argument = text + prefix;
		return true;
	}
	return false;
}

bool key_parse(struct key *key, const char *text)
{
	static const struct key keys[] = {
		KEY("sym", BY_CODE, KEY_NEEDS_SYMBOLS | KEY_IS_MANGLED, sym_value),
		KEY("function", BY_CODE, KEY_NEEDS_STACKS | KEY_NAMES_INLINED, function_value),
		KEY("line", BY_CODE, KEY_NEEDS_LINES, line_value),
		KEY("file", BY_CODE, KEY_NEEDS_LINES, file_value),
		KEY("object", BY_CODE, 0, object_value),
		KEY("class", BY_CODE, 0, class_value),
		KEY("mnemonic", BY_CODE, 0, mnemonic_value),
		KEY("pid", BY_THREAD, 0, pid_value),
		KEY("tid", BY_THREAD, 0, tid_value),
		KEY("comm", BY_THREAD, 0, comm_value),
		KEY("tag", BY_THREAD, 0, tag_value),
		KEY("window", BY_THREAD, KEY_NEEDS_WINDOWS, window_value),
		KEY("syscall", BY_THREAD, KEY_COUNTS_SYSCALLS, syscall_value),
		KEY("data", BY_ACCESS, KEY_NEEDS_SPACES | KEY_IS_MANGLED, data_value),
		KEY("alloc", BY_ACCESS, KEY_NEEDS_HEAP, alloc_value),
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		*key = keys[i];
		if (!strcasecmp(key->name, text))
			return true;
	}
	return parse_probed(key, text);
}
