// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/kallsyms.h"
#include "lib/symbols/kernel.h"
#include "lib/symbols/symtab.h"

/* A call may go to the padding before a function, or on POWER past its first instructions. */
#define CALL_BEFORE_MAX	15
#define CALL_AFTER_MAX	8

/* The core kernel, a module, or all BPF programs */
struct owner {
	struct bytes name;
	struct bytes encoded;
	struct symtab symtab;
	long balance;		/* calls to its functions, less those into the middle of one */
};

/* What was loaded at one time */
struct snapshot {
	uint64_t time;
	struct vector data;
	struct vector owners;
};

static const struct bytes core_name = { (const uint8_t *)KERNEL_OBJECT, sizeof(KERNEL_OBJECT) - 1 };
static const struct bytes data_name = { (const uint8_t *)KERNEL_DATA, sizeof(KERNEL_DATA) - 1 };
static const struct bytes bpf_name = { (const uint8_t *)"[bpf]", sizeof("[bpf]") - 1 };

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

static int compare_snapshots(const void *left, const void *right)
{
	const struct snapshot *a = left, *b = right;

	return compare_numbers(a->time, b->time);
}

/* Returns false if there are several that differ. */
static bool find_core(struct kernel *kernel)
{
	const struct snapshot *snapshots = kernel->snapshots.items;
	size_t id_prefix = strlen(KERNEL_BUILD_ID);

	for (size_t i = 0; i < kernel->snapshots.count; i++) {
		const struct owner *owners = snapshots[i].owners.items;

		for (size_t k = 0; k < snapshots[i].owners.count; k++) {
			if (bytes_equal(owners[k].name, data_name))
				kernel->data = &owners[k];
			if (owners[k].name.size > id_prefix &&
			    !memcmp(owners[k].name.data, KERNEL_BUILD_ID, id_prefix))
				kernel->build_id = (struct bytes){ owners[k].name.data + id_prefix,
								   owners[k].name.size - id_prefix };
			if (!bytes_equal(owners[k].name, core_name))
				continue;
			if (kernel->core && !bytes_equal(owners[k].encoded, kernel->core->encoded))
				return false;
			kernel->core = &owners[k];
		}
	}
	return true;
}

static struct owner *owner_named(const struct snapshot *snapshot, struct bytes name)
{
	struct owner *owners = snapshot->owners.items;

	for (size_t i = 0; i < snapshot->owners.count; i++) {
		if (bytes_equal(owners[i].name, name))
			return &owners[i];
	}
	return NULL;
}

static void snapshot_destroy(struct snapshot *snapshot)
{
	struct owner *owners = snapshot->owners.items;

	for (size_t i = 0; i < snapshot->owners.count; i++)
		symtab_destroy(&owners[i].symtab);
	free(owners);
	free(snapshot->data.items);
}

static void drop_listed(struct kernel *kernel)
{
	if (kernel->listed)
		snapshot_destroy(kernel->listed);
	free(kernel->listed);
	kernel->listed = NULL;
}

static void refuse_listed(struct kernel *kernel, const char *path, const char *evidence)
{
	log_warning(kernel->objects->input->log, "%s is not used: it is from another boot, as %s",
		    path, evidence);
	drop_listed(kernel);
}

/* Whether a function of @listed is also one of @recorded: all of them, or else any */
static bool has_functions(const struct symtab *recorded, const struct symtab *listed, bool all)
{
	const struct itrace_symbol *symbols = listed->symbols.items;

	for (size_t i = 0; i < listed->symbols.count; i++) {
		const struct itrace_symbol *same = symtab_find(recorded, symbols[i].address);

		if (all != (same && same->address == symbols[i].address &&
			    !strcmp(same->name, symbols[i].name)))
			return !all;
	}
	return all;
}

/* Without randomization only the modules move from boot to boot. */
static bool is_same_boot(const struct kernel *kernel)
{
	const struct snapshot *snapshots = kernel->snapshots.items;
	const struct owner *owners = kernel->listed->owners.items;

	for (size_t i = 0; i < kernel->listed->owners.count; i++) {
		bool is_core = bytes_equal(owners[i].name, core_name), seen = false, same = false;

		for (size_t k = 0; k < kernel->snapshots.count; k++) {
			const struct owner *recorded = owner_named(&snapshots[k], owners[i].name);

			seen |= !!recorded;
			same |= recorded &&
				has_functions(&recorded->symtab, &owners[i].symtab, is_core);
		}
		/* BPF programs come and go. */
		if (seen && !same && !bytes_equal(owners[i].name, bpf_name))
			return false;
	}
	return true;
}

static int load_file(struct kernel *kernel, const char *path)
{
	int err;

	kernel->listed = calloc(1, sizeof(*kernel->listed));
	if (!kernel->listed)
		return out_of_memory();
	err = kallsyms_encode_file(&kernel->listed->data, path) ?:
	      parse_snapshot(kernel, kernel->listed);
	if (!err && !is_same_boot(kernel))
		refuse_listed(kernel, path, "the trace's own symbols differ");
	return err;
}

int kernel_init(struct kernel *kernel, struct objects *objects, const char *kallsyms)
{
	const struct vector *sections = &objects->input->kernels;
	int err = 0;

	kernel->objects = objects;
	for (size_t i = 0; i < sections->count && !err; i++)
		err = load_section(kernel, (const struct extent *)sections->items + i);
	vector_sort(&kernel->snapshots, sizeof(struct snapshot), compare_snapshots);

	if (!find_core(kernel)) {
		kernel_destroy(kernel);
		kernel->problem = "the files were recorded in different boots; read them one by one";
		return err;
	}
	if (!kernel->core)
		kernel->problem = "the trace holds none; give --kallsyms a copy of /proc/kallsyms from the traced boot";
	return err || !kallsyms ? err : load_file(kernel, kallsyms);
}

bool kernel_needs_calls(const struct kernel *kernel)
{
	return kernel->listed && !kernel->core;
}

/* Returns whether some function is there. */
static bool count_call(struct snapshot *listed, uint64_t target)
{
	struct owner *owners = listed->owners.items;

	for (size_t i = 0; i < listed->owners.count; i++) {
		const struct itrace_symbol *next =
			symtab_after(&owners[i].symtab, target - CALL_AFTER_MAX - 1);
		bool hits = next && next->address <= target + CALL_BEFORE_MAX;

		if (bytes_equal(owners[i].name, data_name) ||
		    (!hits && !symtab_find(&owners[i].symtab, target)))
			continue;
		owners[i].balance += hits ? 1 : -1;
		return true;
	}
	return false;
}

void kernel_judge_by_calls(struct kernel *kernel, const struct itrace_table *targets,
			   const char *kallsyms)
{
	const struct owner *owners = kernel->listed->owners.items;
	size_t named = 0;
	bool fits;

	for (size_t i = 0; i < targets->count; i++)
		named += count_call(kernel->listed, *(const uint64_t *)targets->entries[i]);
	fits = named || !targets->count;
	for (size_t i = 0; i < kernel->listed->owners.count; i++)
		fits &= owners[i].balance >= 0 || bytes_equal(owners[i].name, bpf_name);
	if (!fits) {
		refuse_listed(kernel, kallsyms, "the trace's calls do not go to its functions");
		return;
	}
	kernel->core = owner_named(kernel->listed, core_name);
	kernel->data = owner_named(kernel->listed, data_name);
	kernel->problem = NULL;
}

void kernel_destroy(struct kernel *kernel)
{
	struct snapshot *snapshots = kernel->snapshots.items;

	for (size_t i = 0; i < kernel->snapshots.count; i++)
		snapshot_destroy(&snapshots[i]);
	free(snapshots);
	drop_listed(kernel);
	*kernel = (struct kernel){ .objects = kernel->objects };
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
	if (!before.symbol && !after.symbol && kernel->listed)
		return find_in(kernel->listed, ip);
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
