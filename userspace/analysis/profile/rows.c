// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/rows.h"

struct order {
	const struct rows *rows;
	enum cost cost;
	bool inclusive;
};

const struct values *rows_values(struct rows *rows, enum key_basis basis)
{
	/* Only as many as there are keys are kept, since a report may have millions of rows. */
	size_t size = rows->key_count * sizeof(struct key_value);
	struct values values;

	for (size_t i = 0; i < rows->key_count; i++) {
		const struct key *key = &rows->keys[i];

		values.of[i] = key->basis == basis ? key->value(&rows->now, key) : unknown_value();
	}
	return need(itrace_table_get(&rows->values, &values, size, size));
}

struct row *rows_find(struct rows *rows, struct site *site, const struct values *context,
		      const struct values *target)
{
	struct row_key key = { site->group, context, target };

	if (!key.group) {
		rows->now.site = site;
		site->group = rows_values(rows, BY_CODE);
		key.group = site->group;
	}
	return entry_for(&rows->all, &key, struct row);
}

struct values row_values(const struct rows *rows, const struct row *row)
{
	struct values values = {};

	for (size_t i = 0; i < rows->key_count; i++) {
		if (rows->keys[i].basis == BY_ACCESS)
			values.of[i] = row->key.target->of[i];
		else if (rows->keys[i].basis == BY_CODE)
			values.of[i] = row->key.group->of[i];
		else
			values.of[i] = row->key.context->of[i];
	}
	return values;
}

/* A call gets a row even if nothing that is counted runs under it. */
void rows_finish(struct rows *rows)
{
	static const struct costs none;

	for (size_t i = 0; i < rows->all.count; i++) {
		struct row *row = row_at(rows, i);

		if (!memcmp(&row->self, &none, sizeof(none)) &&
		    !memcmp(&row->inclusive, &none, sizeof(none)))
			continue;
		rows->all.entries[i] = rows->all.entries[rows->count];
		rows->all.entries[rows->count++] = row;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	const struct order *order = context;
	const uint64_t *one = order->inclusive ? a->inclusive.of : a->self.of;
	const uint64_t *other = order->inclusive ? b->inclusive.of : b->self.of;
	int result = compare_numbers(other[order->cost], one[order->cost]) ?:
		     compare_numbers(b->self.of[COST_INSTRUCTIONS],
				     a->self.of[COST_INSTRUCTIONS]) ?:
		     compare_numbers(other[COST_SYSCALLS], one[COST_SYSCALLS]);
	struct values values[2];

	if (result)
		return result;
	values[0] = row_values(order->rows, a);
	values[1] = row_values(order->rows, b);
	return values_compare(&values[0], &values[1]);
}

void rows_sort(struct rows *rows, enum cost cost, bool inclusive)
{
	struct order order = { rows, cost, inclusive };

	if (rows->count)
		qsort_r(rows->all.entries, rows->count, sizeof(void *), compare_rows, &order);
}

void rows_clear(struct rows *rows)
{
	itrace_table_clear(&rows->all);
	itrace_table_clear(&rows->values);
	situation_clear(&rows->now);
}
