// SPDX-License-Identifier: GPL-2.0

#include <linux/rculist.h>
#include <linux/seq_buf.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "compat.h"
#include "memory.h"
#include "stream/counters.h"

#define NUMBER_CHARS	sizeof("18446744073709551615")
#define NAME_CHARS	(TASK_COMM_LEN * sizeof("\\377"))
#define LINE_CHARS	((5 + 2 * ITRACE_NR_COUNTERS) * NUMBER_CHARS + NAME_CHARS)

static const char *const counter_names[ITRACE_NR_COUNTERS] = {
	[ITRACE_COUNT_INSTRUCTIONS] = "instructions",
	[ITRACE_COUNT_KERNEL_INSTRUCTIONS] = "kernel_instructions",
	[ITRACE_COUNT_BRANCHES] = "branches",
	[ITRACE_COUNT_LOADS] = "loads",
	[ITRACE_COUNT_STORES] = "stores",
	[ITRACE_COUNT_SYSCALLS] = "syscalls",
	[ITRACE_COUNT_SWITCHES] = "switches",
	[ITRACE_COUNT_TSC] = "tsc",
};

#define for_each_counters(counters, ledger) \
	list_for_each_entry_rcu(counters, &(ledger)->list, node, lockdep_is_held(&(ledger)->mutex))

static void add_counts(u64 *sum, const u64 *counts)
{
	unsigned int i;

	for (i = 0; i < ITRACE_NR_COUNTERS; i++)
		sum[i] += READ_ONCE(counts[i]);
}

static bool has_ended(const struct itrace_counters *counters)
{
	/* Pairs with itrace_ledger_end(): its counts are final, and its children in the list. */
	return smp_load_acquire(&counters->ended);
}

static void forget(struct itrace_ledger *ledger, struct itrace_counters *counters)
{
	if (counters->parent) {
		add_counts(counters->parent->absorbed, counters->own);
		add_counts(counters->parent->absorbed, counters->absorbed);
	}
	add_counts(ledger->forgotten, counters->own);
	counters->forgotten = true;
	atomic_dec(&ledger->nr_ended);
}

/* A quarter at a time, since it takes a walk over them all. */
static void trim(struct work_struct *work)
{
	struct itrace_ledger *ledger = container_of(work, struct itrace_ledger, trim);
	struct itrace_counters *counters, *next, *gone = NULL;

	mutex_lock(&ledger->mutex);
	for_each_counters(counters, ledger) {
		if (counters->parent && counters->parent->forgotten)
			counters->parent = counters->parent->parent;
		if (atomic_read(&ledger->nr_ended) > ITRACE_ENDED_MAX * 3 / 4 && has_ended(counters)) {
			forget(ledger, counters);
			counters->next_gone = gone;
			gone = counters;
		}
	}
	for (counters = gone; counters; counters = next) {
		next = counters->next_gone;
		raw_spin_lock_irq(&ledger->lock);
		list_del(&counters->node);
		raw_spin_unlock_irq(&ledger->lock);
		kfree(counters);
	}
	mutex_unlock(&ledger->mutex);
}

void itrace_ledger_init(struct itrace_ledger *ledger)
{
	mutex_init(&ledger->mutex);
	raw_spin_lock_init(&ledger->lock);
	INIT_LIST_HEAD(&ledger->list);
	INIT_WORK(&ledger->trim, trim);
}

void itrace_ledger_destroy(struct itrace_ledger *ledger)
{
	struct itrace_counters *counters, *next;

	cancel_work_sync(&ledger->trim);
	list_for_each_entry_safe(counters, next, &ledger->list, node)
		kfree(counters);
	mutex_destroy(&ledger->mutex);
}

void itrace_ledger_add(struct itrace_ledger *ledger, struct itrace_counters *counters,
		       struct itrace_counters *parent)
{
	counters->parent = parent;
	raw_spin_lock(&ledger->lock);
	counters->number = ++ledger->last_number;
	list_add_tail_rcu(&counters->node, &ledger->list);
	raw_spin_unlock(&ledger->lock);
}

void itrace_ledger_end(struct itrace_ledger *ledger, struct itrace_counters *counters)
{
	if (atomic_inc_return(&ledger->nr_ended) > ITRACE_ENDED_MAX)
		queue_work(system_dfl_wq, &ledger->trim);
	/* See has_ended(). */
	smp_store_release(&counters->ended, true);
}

/* What is shown of a thread, taken once so that the sums agree with their parts. */
struct row {
	const struct itrace_counters *counters;
	bool ended;
	u64 own[ITRACE_NR_COUNTERS], total[ITRACE_NR_COUNTERS];
};

/* Row 0 is the group's. Returns how many there are. */
static unsigned int fill_rows(struct itrace_ledger *ledger, struct row *rows, unsigned int room)
{
	struct itrace_counters *counters;
	unsigned int count = 1, i;

	add_counts(rows->own, ledger->forgotten);
	add_counts(rows->total, ledger->forgotten);
	for_each_counters(counters, ledger) {
		struct row *row = &rows[count];

		if (count == room)
			break;
		counters->row = count++;
		row->counters = counters;
		row->ended = has_ended(counters);
		add_counts(row->own, counters->own);
		add_counts(row->total, row->own);
		add_counts(row->total, counters->absorbed);
		add_counts(rows->total, row->own);
	}
	for (i = count - 1; i; i--)
		if (rows[i].ended && rows[i].counters->parent)
			add_counts(rows[rows[i].counters->parent->row].total, rows[i].total);
	return count;
}

static void put_heading(struct seq_buf *text)
{
	unsigned int i;

	seq_buf_printf(text, "thread parent pid tid state name");
	for (i = 0; i < ITRACE_NR_COUNTERS; i++)
		seq_buf_printf(text, " %s total_%s", counter_names[i], counter_names[i]);
	seq_buf_printf(text, "\n");
}

static void put_thread(struct seq_buf *text, const struct itrace_counters *counters, bool ended)
{
	char name[NAME_CHARS];

	/* An empty name is shown as its terminator, so that the field is there. */
	name[string_escape_mem(counters->name, strnlen(counters->name, TASK_COMM_LEN - 1) ?: 1, name,
			       sizeof(name), ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND, " \\")] = '\0';
	seq_buf_printf(text, "%llu %llu %u %u %s %s", counters->number,
		       counters->parent ? counters->parent->number : 0, READ_ONCE(counters->pid),
		       READ_ONCE(counters->tid), ended ? "ended" : "live", name);
}

static void put_row(struct seq_buf *text, const struct row *row)
{
	unsigned int i;

	if (row->counters)
		put_thread(text, row->counters, row->ended);
	else
		seq_buf_printf(text, "0 0 0 0 group -");
	for (i = 0; i < ITRACE_NR_COUNTERS; i++)
		seq_buf_printf(text, " %llu %llu", row->own[i], row->total[i]);
	seq_buf_printf(text, "\n");
}

static char *format_rows(const struct row *rows, unsigned int count)
{
	size_t size = (count + 1) * LINE_CHARS;
	char *buffer = kvzalloc(size, ITRACE_GFP_LARGE);
	struct seq_buf text;

	if (!buffer)
		return NULL;
	seq_buf_init(&text, buffer, size);
	put_heading(&text);
	while (count--) {
		put_row(&text, rows++);
		cond_resched();
	}
	return buffer;
}

char *itrace_ledger_show(struct itrace_ledger *ledger)
{
	struct itrace_counters *counters;
	unsigned int count = 1;
	char *text = NULL;
	struct row *rows;

	mutex_lock(&ledger->mutex);
	for_each_counters(counters, ledger)
		count++;
	rows = kvcalloc(count, sizeof(*rows), ITRACE_GFP_LARGE);
	if (rows)
		text = format_rows(rows, fill_rows(ledger, rows, count));
	mutex_unlock(&ledger->mutex);
	kvfree(rows);
	return text;
}
