// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/allocation.h"
#include "analysis/profile/observer.h"
#include "analysis/profile/targets.h"

void targets_init(struct targets *targets, struct rows *rows, unsigned int traits,
		  struct observer *observer)
{
	*targets = (struct targets){
		.rows = rows,
		.names_data = traits & KEY_NEEDS_SPACES,
		.observer = traits & KEY_NEEDS_HEAP ? observer : NULL,
		.none = rows_values(rows, BY_ACCESS),
	};
}

void targets_clear(struct targets *targets)
{
	itrace_table_clear(&targets->all);
}

static const char *data_name(struct itrace_reader *reader, const struct dweller *dweller,
			     uint64_t address)
{
	struct spot spot = dweller_find(dweller, address);
	const struct itrace_symbol *variable = spot_variable(reader, &spot);

	return variable ? variable->name : spot_area_name(&spot);
}

static struct target *look_up(struct targets *targets, const struct target_key *key,
			      const struct heap_block *block)
{
	struct target *target = entry_for(&targets->all, key, struct target);
	struct situation *now = &targets->rows->now;

	if (!target->values) {
		now->data = key->data;
		now->allocation = block ? observer_name_allocation(targets->observer, block) : NULL;
		target->values = rows_values(targets->rows, BY_ACCESS);
	}
	return target;
}

const struct values *target_at(struct targets *targets, const struct dweller *dweller,
			       uint64_t address)
{
	const struct situation *now = &targets->rows->now;
	const struct heap_block *block = NULL;
	struct target_key key = {};
	struct target **recent;
	uintptr_t hash;

	if (targets->observer)
		block = observer_block_at(targets->observer, now->thread->pid, address);
	if (block)
		key.allocation = *allocation_site(targets->observer->state.reader, block);
	if (targets->names_data)
		key.data = data_name(now->reader, dweller, address);
	else if (!block)
		return targets->none;

	hash = (uintptr_t)key.data ^ (uintptr_t)key.allocation.insn;
	recent = &targets->recent[(hash ^ hash >> 7 ^ hash >> 14) % TARGETS_RECENT];
	if (!*recent || memcmp(&(*recent)->key, &key, sizeof(key)) != 0)
		*recent = look_up(targets, &key, block);
	return (*recent)->values;
}
