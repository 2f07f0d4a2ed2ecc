// SPDX-License-Identifier: GPL-2.0

#include "arch.h"
#include "filter/watch.h"

static void record_value(struct itrace_window *window, struct itrace_output *out,
			 unsigned int index, bool stored)
{
	const struct itrace_watch *watch = &out->writer->group->rules.watches[index];
	u64 addr = READ_ONCE(window->watch_addrs[index]);
	u64 numbers[] = { addr, watch->size, 0, stored };
	bool known = window->watches_known & BIT(index);
	u64 *value = &numbers[2];

	/* The last step of a thread that is being disabled is recorded by another task. */
	if (!addr || out->writer->task != current)
		return;
	if (!itrace_arch_peek_user(addr, watch->size, value))
		return;
	if (known && !stored && *value == window->watch_values[index])
		return;
	if (itrace_record_event(out, ITRACE_REC_VALUE, numbers, ARRAY_SIZE(numbers), watch->name)) {
		window->watch_values[index] = *value;
		window->watches_known |= BIT(index);
	}
}

void __itrace_watch_refresh(struct itrace_window *window, struct itrace_output *out, bool recheck)
{
	const struct itrace_group *group = out->writer->group;
	unsigned int i, count = itrace_watch_count(group);
	unsigned int changes = READ_ONCE(group->rules.watch_changes);

	/* Overwriting may leave only this span. */
	if (window->watches_span != out->span || window->watch_changes != changes)
		window->watches_known = 0;
	window->watches_span = out->span;
	window->watch_changes = changes;
	for (i = 0; i < count; i++)
		if (recheck || !(window->watches_known & BIT(i)))
			record_value(window, out, i, false);
}

void __itrace_watch_stores(struct itrace_window *window, struct itrace_output *out,
			   const struct itrace_accesses *accesses)
{
	const struct itrace_group *group = out->writer->group;
	unsigned int i, count = itrace_watch_count(group);
	const struct itrace_access *access;

	for (access = accesses->list; access < accesses->list + accesses->count; access++) {
		for (i = 0; access->flags & ITRACE_ACCESS_STORE && i < count; i++) {
			u64 addr = READ_ONCE(window->watch_addrs[i]);

			if (addr < access->addr + access->size &&
			    access->addr < addr + group->rules.watches[i].size)
				record_value(window, out, i, true);
		}
	}
	if (accesses->unknown)
		__itrace_watch_refresh(window, out, true);
}
