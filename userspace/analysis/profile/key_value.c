// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/key_value.h"

struct key_value name_value(struct names *names, const char *name)
{
	const struct bytes *known = need(table_get(&names->all, name, strlen(name) + 1,
						   sizeof(*known)));

	return (struct key_value){ .kind = VALUE_NAME, .name = (const char *)known->data };
}

void names_clear(struct names *names)
{
	table_clear(&names->all, free);
}

int values_compare(const struct values *a, const struct values *b)
{
	int order = 0;

	for (size_t i = 0; i < KEYS_MAX && !order; i++) {
		const struct key_value *one = &a->of[i], *other = &b->of[i];

		order = compare_numbers(one->kind, other->kind) ?:
			compare_numbers(one->number, other->number) ?:
			strverscmp(one->name ?: "", other->name ?: "");
	}
	return order;
}
