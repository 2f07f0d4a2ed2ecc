// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/kallsyms.h"
#include "lib/symbols/kernel.h"
#include "lib/symbols/symtab.h"

/* The core kernel, a module, or all BPF programs */
struct owner {
	struct bytes name;
	struct bytes encoded;
	struct symtab symtab;
};

/* What was loaded at one time */
struct snapshot {
	uint64_t time;
	struct vector data;
	struct vector owners;
};

static const struct bytes core_name = { (const uint8_t *)KERNEL_OBJECT, sizeof(KERNEL_OBJECT) - 1 };
static const struct bytes data_name = { (const uint8_t *)KERNEL_DATA, sizeof(KERNEL_DATA) - 1 };

static int parse_snapshot(struct kernel *kernel, struct snapshot *snapshot)
{
	struct bytes data = { snapshot->data.items, snapshot->data.count };
	struct cursor cursor;
	int err = 0;

	if (!data.size)
		return 0;
	cursor = cursor_over(data);
	while (!err && cursor.at != cursor.end) {
		struct owner *owner = vector_extend(&snapshot->owners, 1, sizeof(*owner));

		if (!owner)
			return out_of_memory();
		owner->name = get_string(&cursor);
		owner->encoded.data = cursor.at;
		err = symtab_parse(&owner->symtab, &cursor);
		owner->encoded.size = cursor.at - owner->encoded.data;
		if (!owner->name.size)
			cursor_reject(&cursor);
	}
	if (cursor.bad)
		log_damage(kernel->objects->input->log, "the trace's kernel symbols are damaged");
	return err;
}

static int load_section(struct kernel *kernel, const struct extent *extent)
{
	struct snapshot *snapshot = vector_extend(&kernel->snapshots, 1, sizeof(*snapshot));

	if (!snapshot)
		return out_of_memory();
	snapshot->time = extent->time;
	return input_unpack_whole(kernel->objects->input, extent, &snapshot->data) ?:
	       parse_snapshot(kernel, snapshot);
}

static int load_file(struct kernel *kernel, const char *path)
{
	struct snapshot *snapshot = vector_extend(&kernel->snapshots, 1, sizeof(*snapshot));

	if (!snapshot)
		return out_of_memory();
	return kallsyms_encode_file(&snapshot->data, path) ?: parse_snapshot(kernel, snapshot);
}

static int compare_snapshots(const void *left, const void *right)
{
	const struct snapshot *a = left, *b = right;

	return compare_numbers(a->time, b->time);
}

/* Returns false if there are several that differ. */
static bool find_core(struct kernel *kernel)
{
	const struct snapshot *snapshots = kernel->snapshots.items;

	for (size_t i = 0; i < kernel->snapshots.count; i++) {
		const struct owner *owners = snapshots[i].owners.items;

		for (size_t k = 0; k < snapshots[i].owners.count; k++) {
			if (bytes_equal(owners[k].name, data_name))
				kernel->data = &owners[k];
			if (!bytes_equal(owners[k].name, core_name))
				continue;
			if (kernel->core && !bytes_equal(owners[k].encoded, kernel->core->encoded))
				return false;
			kernel->core = &owners[k];
		}
	}
	return true;
}

int kernel_init(struct kernel *kernel, struct objects *objects, const char *kallsyms)
{
	const struct vector *sections = &objects->input->kernels;
	int err = 0;

	kernel->objects = objects;
	if (kallsyms)
		err = load_file(kernel, kallsyms);
	for (size_t i = 0; i < sections->count && !kallsyms && !err; i++)
		err = load_section(kernel, (const struct extent *)sections->items + i);
	vector_sort(&kernel->snapshots, sizeof(struct snapshot), compare_snapshots);

	if (!find_core(kernel)) {
		kernel_destroy(kernel);
		kernel->problem = "the files were recorded in different boots; read them one by one";
	} else if (!kernel->core) {
		kernel->problem = "the trace holds none; give --kallsyms a copy of /proc/kallsyms from the traced boot";
	}
	return err;
}

void kernel_destroy(struct kernel *kernel)
{
	struct snapshot *snapshots = kernel->snapshots.items;

	for (size_t i = 0; i < kernel->snapshots.count; i++) {
		struct owner *owners = snapshots[i].owners.items;

		for (size_t k = 0; k < snapshots[i].owners.count; k++)
			symtab_destroy(&owners[k].symtab);
		free(owners);
		free(snapshots[i].data.items);
	}
	free(snapshots);
	kernel->snapshots = (struct vector){};
	kernel->core = NULL;
	kernel->data = NULL;
}

const struct symtab *kernel_core(const struct kernel *kernel)
{
	return kernel->core ? &kernel->core->symtab : NULL;
}

const struct symtab *kernel_data(const struct kernel *kernel)
{
	static const struct symtab none;

	return kernel->data ? &kernel->data->symtab : &none;
}

struct match {
	struct bytes owner;
	const struct itrace_symbol *symbol;
};

static struct match find_in(const struct snapshot *snapshot, uint64_t ip)
{
	const struct owner *owners = snapshot->owners.items;

	for (size_t i = 0; i < snapshot->owners.count; i++) {
		const struct itrace_symbol *symbol = symtab_find(&owners[i].symtab, ip);

		if (symbol && !bytes_equal(owners[i].name, data_name))
			return (struct match){ owners[i].name, symbol };
	}
	return (struct match){};
}

/* Addresses are reused, so the snapshots on either side of @time must not disagree. */
static struct match find_loaded(const struct kernel *kernel, uint64_t ip, uint64_t time)
{
	const struct snapshot *snapshots = kernel->snapshots.items;
	struct match before = {}, after = {};
	size_t next = 0;

	while (next < kernel->snapshots.count && snapshots[next].time <= time)
		next++;
	if (next)
		before = find_in(&snapshots[next - 1], ip);
	if (next < kernel->snapshots.count)
		after = find_in(&snapshots[next], ip);
	if (before.symbol && after.symbol &&
	    (before.symbol->address != after.symbol->address ||
	     strcmp(before.symbol->name, after.symbol->name) != 0))
		return (struct match){};
	return before.symbol ? before : after;
}

bool kernel_locate(struct kernel *kernel, uint64_t ip, uint64_t time,
		   struct itrace_location *location)
{
	struct match match = { .owner = core_name };
	bool lasting;

	if (kernel->problem)
		log_warning(kernel->objects->input->log, "no symbols for the kernel: %s",
			    kernel->problem);
	kernel->problem = NULL;
	if (kernel->core)
		match.symbol = symtab_find(&kernel->core->symtab, ip);
	lasting = match.symbol || kernel->snapshots.count < 2;
	if (!match.symbol)
		match = find_loaded(kernel, ip, time);
	if (!match.symbol)
		match.owner = core_name;
	*location = (struct itrace_location){
		.size = sizeof(*location),
		.object = objects_get_named(kernel->objects, match.owner),
		.symbol = match.symbol,
		.offset = match.symbol ? ip - match.symbol->address : ip,
		.address = ip,
	};
	return lasting;
}
