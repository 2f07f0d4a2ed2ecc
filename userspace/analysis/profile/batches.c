// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/batches.h"

struct batch {
	const struct values *context;
	uint64_t runs;
	uint64_t stores;	/* a bit for each access */
	uint8_t access_count;
	uint8_t insn_count;
	uint8_t access_ends[BATCH_INSNS_MAX];
	struct site *const *sites;
};

static void count(const struct batches *batches, const struct batch *batch)
{
	for (size_t i = 0, next = 0; i < batch->insn_count; i++) {
		size_t end = batch->access_count ? batch->access_ends[i] : 0;
		struct site *site = batch->sites[i];
		uint64_t loads = 0, stores = 0;

		for (; next < end; next++)
			*(batch->stores >> next & 1 ? &stores : &loads) += batch->runs;
		add_counts(&site->costs, batch->runs, loads, stores);
		if (!batches->no_target || !(loads | stores))
			add_counts(&rows_get(batches->rows, site, batch->context,
					     batches->no_target)->self, batch->runs, loads, stores);
	}
}

void batches_add(struct batches *batches, const struct itrace_event *event,
		 struct site *const *sites, const struct values *context)
{
	const struct itrace_block *block = event->block.code;
	struct batch *batch = item_at(&batches->by_block, block->index, struct batch);
	uint64_t stores = 0;

	for (size_t i = 0; i < event->block.access_count; i++)
		stores |= (uint64_t)event->block.accesses[i].store << i;
	/* Masks and repeats make an instruction's accesses vary, but such a one runs alone. */
	if (batch->context == context && batch->stores == stores &&
	    batch->access_count == event->block.access_count) {
		batch->runs += event->block.repeats;
		return;
	}
	count(batches, batch);
	batch->context = context;
	batch->runs = event->block.repeats;
	batch->stores = stores;
	batch->access_count = event->block.access_count;
	batch->insn_count = block->insn_count;
	batch->sites = sites;
	if (batch->access_count)
		memcpy(batch->access_ends, event->block.access_ends, block->insn_count);
}

void batches_finish(struct batches *batches)
{
	for (size_t i = 0; i < batches->by_block.count; i++)
		count(batches, (struct batch *)batches->by_block.items + i);
	free(batches->by_block.items);
	batches->by_block = (struct itrace_array){};
}
