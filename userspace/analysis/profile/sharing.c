// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/profile/allocation.h"
#include "analysis/profile/observer.h"
#include "analysis/profile/sharing.h"
#include "support/message.h"

#define FILTER_BITS	(1 << 16)
#define RECENT_VISITS	1024

/* The accesses that one instruction of one thread made to the same bytes */
struct visits {
	struct visits_key {
		uint64_t space;
		uint64_t address;
		uint64_t insn;		/* its block's index, and its own in that */
		uint64_t allocation;	/* the call that made the heap block, and the offset in it */
		uint64_t block_offset;
		uint32_t tid;
		uint32_t size;
	} key;
	struct line_use use;
};

struct pass {
	struct sharing *sharing;
	unsigned int line_bits;
	struct scope scope;
	struct threaded threaded;
	struct observer *observer;	/* NULL if all of the lines are static */
	struct inspector inspector;
	/* Most accesses are to none of the lines, and need no more than a look at one bit. */
	uint8_t filter[FILTER_BITS / 8];
	struct itrace_table visits;
	struct visits *recent[RECENT_VISITS];

	const struct itrace_event *event;
	struct dweller *dweller;
};

static const char *keep_name(struct pass *pass, char *text)
{
	const char *name = name_value(&pass->sharing->names, text).name;

	free(text);
	return name;
}

static void name_data(struct pass *pass, struct visits *visits, const struct heap_block *block)
{
	struct spot spot = dweller_find(pass->dweller, visits->key.address);
	const struct itrace_symbol *variable = spot_variable(pass->sharing->reader, &spot);
	struct line_use *use = &visits->use;

	if (block) {
		use->data = observer_name_allocation(pass->observer, block);
		use->field = keep_name(pass, text_of("[%s]+%" PRIu64, basename(use->data),
						     visits->key.block_offset));
	} else if (variable) {
		use->data = keep_name(pass, text_of("%s", variable->name));
		use->field = keep_name(pass, inspector_name_part(&pass->inspector, spot.object, variable,
								 spot.offset - variable->address,
								 use->size));
	} else {
		use->data = keep_name(pass, text_of("%s", spot_area_name(&spot)));
		use->field = keep_name(pass, spot_text(pass->sharing->reader, &spot));
	}
}

static void name_code(struct pass *pass, struct line_use *use, size_t index)
{
	struct itrace_reader *reader = pass->sharing->reader;
	const struct itrace_insn *insn =
		itrace_block_at(reader, pass->event->block.code->index)->insns[index];
	const struct itrace_inlined *call = itrace_inlined_of(reader, insn);
	const struct itrace_symbol *symbol = itrace_locate(reader, insn)->symbol;

	use->line = itrace_line_of(reader, insn);
	if (call)
		use->function = call->function->name;
	else if (use->line && symbol)
		use->function = keep_name(pass, text_of("%s", itrace_demangle(reader, symbol->name)));
	else
		use->function = keep_name(pass, insn_place(reader, insn));
}

/* NULL if it is to none of the lines */
static struct visits *find_visits(struct pass *pass, const struct visits_key *key, size_t index,
				  const struct heap_block *block)
{
	struct line_address at = { key->space, key->address >> pass->line_bits << pass->line_bits };
	struct contended_line *line = itrace_table_find(&pass->sharing->lines, &at, sizeof(at));
	struct visits *visits = line ? entry_for(&pass->visits, key, struct visits) : NULL;

	if (!visits || visits->use.size)
		return visits;
	visits->use.offset = key->address - at.address;
	visits->use.size = key->size;
	name_data(pass, visits, block);
	name_code(pass, &visits->use, index);
	line->pid = pass->event->pid;
	*append(&line->visits, struct visits *) = visits;
	return visits;
}

/* Access @number of the current block, as far as it lies in @line */
static void add_visit(struct pass *pass, size_t number, uint64_t line)
{
	const struct itrace_event *event = pass->event;
	const struct itrace_access *access = &event->block.accesses[number];
	uint64_t start = MAX(access->address, line << pass->line_bits);
	struct visits_key key = {
		.space = pass->dweller->space->id,
		.address = start,
		.tid = event->tid,
		.size = MIN(access->address + access->size, (line + 1) << pass->line_bits) - start,
	};
	const struct heap_block *block = NULL;
	size_t index = 0, end;
	struct visits **recent;

	while (event->block.access_ends[index] <= number)
		index++;
	key.insn = (uint64_t)event->block.code->index << CHAR_BIT | index;
	if (pass->observer) {
		observer_reach(pass->observer, event, index, &end);
		block = observer_block_at(pass->observer, event->pid, start);
	}
	if (block) {
		const struct heap_call *site = allocation_site(pass->observer->state.reader, block);

		key.allocation = (uintptr_t)site->insn ?: (uintptr_t)site->function;
		key.block_offset = start - block->start;
	}
	recent = &pass->recent[(start + key.insn + (key.insn >> 3) + key.tid * 61) % RECENT_VISITS];
	if (!*recent || memcmp(&(*recent)->key, &key, sizeof(key)) != 0)
		*recent = find_visits(pass, &key, index, block);
	if (*recent)
		*(access->store ? &(*recent)->use.stores : &(*recent)->use.loads) += 1;
}

static void take_event(struct pass *pass, const struct itrace_event *event)
{
	struct itrace_reader *reader = pass->sharing->reader;

	if (pass->observer)
		observer_follow(pass->observer, event);
	if (!event->thread || event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return;
	pass->event = event;
	pass->dweller = threaded_follow(&pass->threaded, reader, event);
	if (!pass->dweller || event->type != ITRACE_EVENT_BLOCK || !scope_holds(&pass->scope, reader))
		return;
	for (size_t i = 0; i < event->block.access_count; i++) {
		for_each_line_of(line, &event->block.accesses[i], pass->line_bits) {
			if (isset(pass->filter, line % FILTER_BITS))
				add_visit(pass, i, line);
		}
	}
}

static int compare_tids(const void *left, const void *right)
{
	return compare_numbers((*(struct visits *const *)left)->key.tid,
			       (*(struct visits *const *)right)->key.tid);
}

/* To each byte of a line, and to all of it */
struct store_counts {
	uint64_t bytes[LINE_SIZE_MAX];
	uint64_t all;
};

static void count_stores(struct store_counts *counts, struct visits *const *visits, size_t count)
{
	*counts = (struct store_counts){};
	for (size_t i = 0; i < count; i++) {
		const struct line_use *use = &visits[i]->use;

		for (size_t byte = use->offset; byte < use->offset + use->size; byte++)
			counts->bytes[byte] += use->stores;
		counts->all += use->stores;
	}
}

/*
 * A thread can fetch something anew no more often than it uses it, or than others store to it.
 * That bound is taken for the whole line, and for its fields apart. Unlike the transfers that
 * were seen, neither depends on how finely the threads happened to be interleaved.
 */
static void judge(struct contended_line *line)
{
	struct visits **visits = line->visits.items;
	uint64_t together = 0, apart = 0;
	struct store_counts all, own;

	vector_sort(&line->visits, sizeof(*visits), compare_tids);
	count_stores(&all, visits, line->visits.count);
	for (size_t first = 0, end = 0; first < line->visits.count; first = end) {
		uint64_t accesses = 0, by_field = 0, by_line;

		while (end < line->visits.count && visits[end]->key.tid == visits[first]->key.tid)
			end++;
		*append(&line->tids, uint32_t) = visits[first]->key.tid;
		count_stores(&own, visits + first, end - first);
		for (size_t i = first; i < end; i++) {
			const struct line_use *use = &visits[i]->use;
			uint64_t foreign = 0;

			for (size_t byte = use->offset; byte < use->offset + use->size; byte++)
				foreign = MAX(foreign, all.bytes[byte] - own.bytes[byte]);
			accesses += use->loads + use->stores;
			by_field += MIN(use->loads + use->stores, foreign);
		}
		by_line = MIN(accesses, all.all - own.all);
		together += by_line;
		apart += MIN(by_field, by_line);
	}
	line->is_true = 2 * apart >= together;
}

static int compare_uses(const struct line_use *a, const struct line_use *b)
{
	return compare_numbers(a->offset, b->offset) ?: compare_numbers(a->size, b->size) ?:
	       strcmp(a->field, b->field) ?: strcmp(a->data, b->data) ?:
	       strcmp(a->function, b->function) ?:
	       compare_numbers(a->line ? a->line->number : 0, b->line ? b->line->number : 0) ?:
	       strcmp(a->line ? a->line->file : "", b->line ? b->line->file : "");
}

static int compare_visits(const void *left, const void *right)
{
	return compare_uses(&(*(struct visits *const *)left)->use,
			    &(*(struct visits *const *)right)->use) ?: compare_tids(left, right);
}

static void add_data(struct contended_line *line, const char *data)
{
	for (size_t i = 0; i < line->data.count; i++) {
		if (((const char **)line->data.items)[i] == data)
			return;
	}
	*append(&line->data, const char *) = data;
}

static void join_visits(struct contended_line *line)
{
	struct visits **visits = line->visits.items;
	struct line_use *use = NULL;

	vector_sort(&line->visits, sizeof(*visits), compare_visits);
	for (size_t i = 0; i < line->visits.count; i++) {
		if (use && !compare_uses(use, &visits[i]->use)) {
			use->loads += visits[i]->use.loads;
			use->stores += visits[i]->use.stores;
		} else {
			use = append(&line->uses, struct line_use);
			*use = visits[i]->use;
			add_data(line, use->data);
		}
		if (!use->tids.count || compare_tids(&visits[i - 1], &visits[i]))
			*append(&use->tids, uint32_t) = visits[i]->key.tid;
	}
	free(line->visits.items);
	line->visits = (struct vector){};
}

void sharing_find(struct sharing *sharing, struct itrace_reader *reader, const struct scope *scope,
		  const struct coherence *coherence, const struct shared_line *const *lines,
		  size_t count)
{
	static const struct key heap_key = { .traits = KEY_NEEDS_HEAP };
	struct pass *pass = new_items(struct pass, 1);
	const struct itrace_event *event;
	bool are_static = true;

	*sharing = (struct sharing){ .reader = reader };
	pass->sharing = sharing;
	pass->line_bits = coherence->line_bits;
	pass->inspector.reader = reader;
	scope_copy(&pass->scope, scope);
	for (size_t i = 0; i < count; i++) {
		entry_for(&sharing->lines, &lines[i]->at, struct contended_line)->model = lines[i];
		setbit(pass->filter, (lines[i]->at.address >> pass->line_bits) % FILTER_BITS);
		are_static &= lines[i]->is_static;
	}
	if (!are_static)
		pass->observer = observer_create(reader, &heap_key, 1, &sharing->names);
	while (count && check(itrace_next(reader, &event)))
		take_event(pass, event);
	for (size_t i = 0; i < count; i++) {
		judge(sharing->lines.entries[i]);
		join_visits(sharing->lines.entries[i]);
	}

	itrace_table_clear(&pass->visits);
	inspector_clear(&pass->inspector);
	observer_destroy(pass->observer);
	threaded_clear(&pass->threaded);
	scope_clear(&pass->scope);
	free(pass);
}

void sharing_clear(struct sharing *sharing)
{
	for (size_t i = 0; i < sharing->lines.count; i++) {
		struct contended_line *line = sharing->lines.entries[i];

		for (size_t k = 0; k < line->uses.count; k++)
			free(((struct line_use *)line->uses.items)[k].tids.items);
		free(line->uses.items);
		free(line->data.items);
		free(line->tids.items);
	}
	itrace_table_clear(&sharing->lines);
	names_clear(&sharing->names);
}
