// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tally.h"

#define UNKNOWN		"[unknown]"
#define USER_MODE	"[user]"

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

struct tally {
	struct itrace_reader *reader;
	struct key keys[TALLY_KEYS_MAX];
	size_t key_count;
	bool counts_calls;
	bool follows_variables;
	struct variable *variables;

	void *tree;		/* finds a row by its names' addresses, which is quick */
	struct row **rows;
	size_t row_count;
	struct row *last;

	const char **calls;	/* by thread: the system call that it made last */
	size_t call_count;
	void *numbered_calls;	/* names made up for calls that have none */
};

static struct key_value name_value(const char *name)
{
	/* Values are compared as numbers, and a pointer may be narrower. */
	struct key_value value = { .kind = VALUE_NAME, .number = 0 };

	value.name = name;
	return value;
}

static struct key_value number_value(uint64_t number, bool is_signed)
{
	return (struct key_value){
		.kind = is_signed && (int64_t)number < 0 ? VALUE_SIGNED : VALUE_UNSIGNED,
		.number = number,
	};
}

static struct key_value sym_value(struct tally *tally, const struct key *key,
				  const struct itrace_event *event)
{
	const struct itrace_symbol *symbol = NULL;

	if (event->type == ITRACE_EVENT_INSN)
		symbol = itrace_locate(tally->reader, event->insn.code)->symbol;
	return name_value(symbol ? symbol->name : UNKNOWN);
}

static struct key_value object_value(struct tally *tally, const struct key *key,
				     const struct itrace_event *event)
{
	const struct itrace_object *object = NULL;

	if (event->type == ITRACE_EVENT_INSN)
		object = itrace_locate(tally->reader, event->insn.code)->object;
	return name_value(object ? object->path : UNKNOWN);
}

static struct key_value pid_value(struct tally *tally, const struct key *key,
				  const struct itrace_event *event)
{
	return number_value(event->pid, false);
}

static struct key_value tid_value(struct tally *tally, const struct key *key,
				  const struct itrace_event *event)
{
	return number_value(event->tid, false);
}

static struct key_value syscall_value(struct tally *tally, const struct key *key,
				      const struct itrace_event *event)
{
	size_t thread = event->thread->index;
	const char *name = thread < tally->call_count ? tally->calls[thread] : NULL;

	if (event->type == ITRACE_EVENT_INSN && !(event->insn.code->flags & ITRACE_BLOCK_KERNEL))
		name = USER_MODE;
	return name_value(name ?: UNKNOWN);
}

static struct key_value tag_value(struct tally *tally, const struct key *key,
				  const struct itrace_event *event)
{
	return number_value(event->thread->tag, false);
}

static struct key_value var_value(struct tally *tally, const struct key *key,
				  const struct itrace_event *event)
{
	struct variable *variable = variables_find(tally->variables, key->variable);
	const struct variable_value *value = variable ? variable_in(variable, event->pid) : NULL;

	if (!value || !value->known)
		return (struct key_value){ .kind = VALUE_UNKNOWN };
	return number_value(value->value, value->is_signed);
}

bool key_parse(struct key *key, const char *text)
{
	static const struct key keys[] = {
		{ .name = "sym", .value = sym_value },
		{ .name = "object", .value = object_value },
		{ .name = "pid", .value = pid_value },
		{ .name = "tid", .value = tid_value },
		{ .name = "tag", .value = tag_value },
		{ .name = "syscall", .value = syscall_value, .counts_calls = true },
	};
	size_t prefix = strlen(VARIABLE_KEY);

	for (size_t i = 0; i < sizeof(keys) / sizeof(keys[0]); i++) {
		*key = keys[i];
		if (!strcasecmp(key->name, text))
			return true;
	}
	if (strncasecmp(text, VARIABLE_KEY, prefix) != 0 || !text[prefix])
		return false;
	*key = (struct key){ .name = text, .variable = text + prefix, .value = var_value };
	return true;
}

struct variable *tally_variables(const struct tally *tally)
{
	return tally->variables;
}

struct tally *tally_create(struct itrace_reader *reader, const struct key *keys, size_t count)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->reader = reader;
	tally->key_count = count;
	for (size_t i = 0; i < count; i++) {
		tally->keys[i] = keys[i];
		tally->counts_calls |= keys[i].counts_calls;
		tally->follows_variables |= !!keys[i].variable;
	}
	return tally;
}

void tally_destroy(struct tally *tally)
{
	tdestroy(tally->tree, free);
	tdestroy(tally->numbered_calls, free);
	variables_destroy(tally->variables);
	free(tally->rows);
	free(tally->calls);
	free(tally);
}

static int compare_identities(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < TALLY_KEYS_MAX && !order; i++)
		order = compare_numbers(a->values[i].number, b->values[i].number) ?:
			compare_numbers(a->values[i].kind, b->values[i].kind);
	return order;
}

static struct row *find_row(struct tally *tally, const struct key_value *values)
{
	struct row wanted = {}, *row, **found;
	size_t count = tally->row_count;

	memcpy(wanted.values, values, tally->key_count * sizeof(*values));
	found = tfind(&wanted, &tally->tree, compare_identities);
	if (found)
		return *found;

	/* The array is full at each power of two. */
	if (!(count & (count - 1))) {
		struct row **rows = reallocarray(tally->rows, 2 * count + 1, sizeof(struct row *));

		if (!rows)
			return NULL;
		tally->rows = rows;
	}
	row = malloc(sizeof(*row));
	if (!row)
		return NULL;
	*row = wanted;
	tally->rows[tally->row_count++] = row;
	return tsearch(row, &tally->tree, compare_identities) ? row : NULL;
}

static struct row *row_of(struct tally *tally, const struct itrace_event *event)
{
	struct key_value values[TALLY_KEYS_MAX];
	const struct row *last = tally->last;

	for (size_t i = 0; i < tally->key_count; i++) {
		values[i] = tally->keys[i].value(tally, &tally->keys[i], event);
		if (last && (last->values[i].kind != values[i].kind ||
			     last->values[i].number != values[i].number))
			last = NULL;
	}
	if (!last)
		tally->last = find_row(tally, values);
	return tally->last;
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* NULL if out of memory */
static const char *call_name(struct tally *tally, const struct itrace_event *event)
{
	const char *known = itrace_syscall_name(event->machine, event->syscall.compat,
						event->syscall.nr);
	char *name, **found;

	if (known)
		return known;
	if (asprintf(&name, "%" PRId64, event->syscall.nr) < 0)
		return NULL;
	found = tsearch(name, &tally->numbered_calls, compare_strings);
	if (!found || *found != name)
		free(name);
	return found ? *found : NULL;
}

static bool set_call(struct tally *tally, const struct itrace_thread *thread, const char *name)
{
	if (thread->index >= tally->call_count) {
		size_t count = 2 * thread->index + 1;
		const char **calls = reallocarray(tally->calls, count, sizeof(*calls));

		if (!calls)
			return false;
		while (tally->call_count < count)
			calls[tally->call_count++] = NULL;
		tally->calls = calls;
	}
	tally->calls[thread->index] = name;
	return true;
}

static bool add_call_event(struct tally *tally, const struct itrace_event *event)
{
	const char *name;
	struct row *row;

	/* After a gap the thread may be in some other call. */
	if (event->type == ITRACE_EVENT_LOST && event->thread &&
	    event->lost.reason != ITRACE_LOST_CHILD)
		return set_call(tally, event->thread, NULL);
	if (event->type != ITRACE_EVENT_SYSCALL)
		return true;
	name = call_name(tally, event);
	row = name && set_call(tally, event->thread, name) ? row_of(tally, event) : NULL;
	if (row)
		row->calls++;
	return row;
}

bool tally_add(struct tally *tally, const struct itrace_event *event)
{
	struct row *row;

	if (event->type != ITRACE_EVENT_INSN)
		return (!tally->counts_calls || add_call_event(tally, event)) &&
		       (!tally->follows_variables || variables_update(&tally->variables, event));
	row = row_of(tally, event);
	if (!row)
		return false;
	row->instructions++;
	row->kernel_instructions += !!(event->insn.code->flags & ITRACE_BLOCK_KERNEL);
	for (size_t i = 0; i < event->insn.access_count; i++) {
		row->stores += event->insn.accesses[i].store;
		row->loads += !event->insn.accesses[i].store;
	}
	return true;
}

static int compare_values(const void *left, const void *right)
{
	const struct key_value *a = (*(struct row *const *)left)->values;
	const struct key_value *b = (*(struct row *const *)right)->values;
	int order = 0;

	for (size_t i = 0; i < TALLY_KEYS_MAX && !order; i++) {
		if (a[i].kind == VALUE_NAME && a[i].name)
			order = strcmp(a[i].name, b[i].name);
		else
			order = compare_numbers(a[i].kind, b[i].kind) ?:
				compare_numbers(a[i].number, b[i].number);
	}
	return order;
}

static int compare_costs(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return compare_numbers(b->instructions, a->instructions) ?:
	       compare_numbers(b->calls, a->calls) ?: compare_values(left, right);
}

struct row *const *tally_finish(struct tally *tally, size_t *count)
{
	struct row **rows = tally->rows;
	size_t last = 0;

	*count = 0;
	if (!tally->row_count)
		return NULL;
	/* Equal names at different addresses, as of two objects' functions, make one row. */
	qsort(rows, tally->row_count, sizeof(struct row *), compare_values);
	for (size_t i = 1; i < tally->row_count; i++) {
		if (compare_values(&rows[last], &rows[i])) {
			rows[++last] = rows[i];
			continue;
		}
		rows[last]->instructions += rows[i]->instructions;
		rows[last]->kernel_instructions += rows[i]->kernel_instructions;
		rows[last]->loads += rows[i]->loads;
		rows[last]->stores += rows[i]->stores;
		rows[last]->calls += rows[i]->calls;
	}
	*count = last + 1;
	qsort(rows, *count, sizeof(struct row *), compare_costs);
	return rows;
}
