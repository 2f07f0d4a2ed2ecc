// SPDX-License-Identifier: GPL-2.0
#include "analysis/heap/errors.h"

/* It has no padding. */
struct row_key {
	const void *place;
	const void *allocated;
	const void *freed;
	uint32_t kind;
	uint16_t store;
	uint16_t unordered;
};

struct error_row {
	struct bytes key;
	struct heap_error error;
};

void heap_error_drop(struct heap_pool *pool, const struct heap_error *error)
{
	heap_stack_put(pool, error->at.stack);
	heap_block_put(pool, error->block);
}

void error_log_add(struct error_log *log, const struct heap_error *error, const void *place)
{
	const struct heap_block *block = error->block;
	struct row_key key = {
		.place = place,
		.allocated = block ? heap_site(block)->insn : NULL,
		.freed = is_freed(block) ? heap_stack_calls(block->freed.stack)->insn : NULL,
		.kind = error->kind,
		.store = error->store,
		.unordered = error->unordered,
	};
	struct error_row *row = need(table_get(&log->rows, &key, sizeof(key), sizeof(*row)));

	if (!row->error.count) {
		row->error = *error;
		log->newest = MAX(log->newest, error->at.position);
		return;
	}
	row->error.count += error->count;
	row->error.last_position = MAX(row->error.last_position, error->last_position);
	heap_error_drop(log->pool, error);
}

void error_log_retract(struct error_log *log, uint32_t pid, uint64_t position)
{
	struct error_row *row;

	for (size_t at = 0; position <= log->newest && (row = table_next(&log->rows, &at));) {
		if (row->error.at.position < position || (pid && row->error.at.thread->pid != pid))
			continue;
		heap_error_drop(log->pool, &row->error);
		table_remove(&log->rows, row);
		at--;
	}
}

static int compare_errors(const void *left, const void *right)
{
	const struct heap_error *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(a->at.position, b->at.position) ?:
	       compare_numbers(a->store, b->store) ?: compare_numbers(a->address, b->address);
}

const struct heap_error *const *error_log_sort(struct error_log *log, size_t *count)
{
	struct error_row *row;

	log->sorted.count = 0;
	for (size_t at = 0; (row = table_next(&log->rows, &at));)
		*append(&log->sorted, struct heap_error *) = &row->error;
	vector_sort(&log->sorted, sizeof(struct heap_error *), compare_errors);
	*count = log->sorted.count;
	return log->sorted.items;
}

void error_log_clear(struct error_log *log)
{
	error_log_retract(log, 0, 0);
	table_clear(&log->rows, free);
	free(log->sorted.items);
}
