// SPDX-License-Identifier: GPL-2.0
/*
 * Only allocators whose ways in are all known are followed: one block that came by
 * another way would make false errors. Any other malloc() may wrap one that is followed.
 */
#include <fnmatch.h>

#include "analysis/heap/roles.h"

#define ARG(n)	(1 << (n))
#define matches_any(name, patterns)	match_among(name, patterns, ARRAY_SIZE(patterns))

enum family { FAMILY_NONE, FAMILY_GLIBC, FAMILY_JEMALLOC, FAMILY_TCMALLOC };

struct object_role {
	bool known;
	enum family family;
	bool all_allocator;
	bool is_libc;
	uint64_t allocator_start;	/* as linked, in glibc's shared library */
	uint64_t allocator_end;
};

/* By their names without a prefix. A symbol goes by any one of its aliases. */
static const struct entry {
	const char *name;
	enum heap_op op;
	uint8_t size_args;
} entries[] = {
	{ "malloc",			OP_ALLOCATE,		ARG(0) },
	{ "mallocx",			OP_ALLOCATE,		ARG(0) },
	{ "malloc_skip_new_handler",	OP_ALLOCATE,		ARG(0) },
	{ "valloc",			OP_ALLOCATE,		ARG(0) },
	{ "calloc",			OP_ALLOCATE,		ARG(0) | ARG(1) },
	{ "memalign",			OP_ALLOCATE,		ARG(1) },
	{ "aligned_alloc",		OP_ALLOCATE,		ARG(1) },
	{ "pvalloc",			OP_ALLOCATE_PAGES,	ARG(0) },
	{ "posix_memalign",		OP_ALLOCATE_INTO,	ARG(2) },
	{ "realloc",			OP_REALLOCATE,		ARG(1) },
	{ "rallocx",			OP_REALLOCATE,		ARG(1) },
	{ "free",			OP_FREE, 0 },
	{ "cfree",			OP_FREE, 0 },
	{ "free_sized",			OP_FREE, 0 },
	{ "free_aligned_sized",		OP_FREE, 0 },
	{ "dallocx",			OP_FREE, 0 },
	{ "sdallocx",			OP_FREE, 0 },
	{ "malloc_usable_size",		OP_MEASURE, 0 },
	{ "malloc_size",		OP_MEASURE, 0 },
	{ "sallocx",			OP_MEASURE, 0 },
	{ "xallocx",			OP_MEASURE, 0 },
	{ "MallocExtension_GetAllocatedSize", OP_MEASURE, 0 },
};

static const char *const prefixes[] = { "__GI_", "__libc_", "__", "_rjem_", "je_", "tc_" };

/* The rest of an allocator that shares its object. What these call is the allocator's too. */
static const char *const glibc_code[] = {
	"malloc_trim", "malloc_stats", "malloc_info", "mallinfo", "mallinfo2", "mallopt",
	"__malloc_*", "__libc_mall*", "_int_*", "_mid_memalign*", "tcache_*", "sysmalloc*",
};
static const char *const jemalloc_code[] = {
	"je_*", "_rjem_*", "jemalloc_*", "mallctl*", "malloc_stats_print", "malloc_init*",
	"background_thread_entry", "tsd_cleanup*",
};
static const char *const tcmalloc_code[] = {
	"tc_*", "_ZN*tcmalloc*", "_ZN*TCMalloc*", "*MallocExtension*", "malloc_stats", "mallinfo*",
};
static const char *const string_functions[] = {
	"str*", "stp*", "mem*", "wcs*", "wcp*", "wmem*", "rawmemchr*", "index", "rindex", "bcmp*",
};

static bool match_among(const char *name, const char *const *patterns, size_t count)
{
	while (count--) {
		if (!fnmatch(patterns[count], name, 0))
			return true;
	}
	return false;
}

/* What follows @prefix, or NULL */
static const char *after(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

static const char *without(const char *name, const char *prefix)
{
	return after(name, prefix) ?: name;
}

static const char *without_prefix(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		name = without(name, prefixes[i]);
	return name;
}

static enum family family_of(struct itrace_reader *reader, const struct itrace_object *object)
{
	bool starts_main = false, trims = false;
	const struct itrace_symbol *symbol;

	for (size_t i = 0; (symbol = itrace_object_symbol(reader, object, i)); i++) {
		const char *name = without_prefix(symbol->name);

		if (!strcmp(name, "mallocx"))
			return FAMILY_JEMALLOC;
		if (!strcmp(name, "malloc_skip_new_handler"))
			return FAMILY_TCMALLOC;
		starts_main |= !!after(symbol->name, "__libc_start_main") && !strchr(name, '@');
		trims |= !strcmp(name, "malloc_trim");
	}
	return starts_main && trims ? FAMILY_GLIBC : FAMILY_NONE;
}

/* The standard's replaceable operators, and so not placement new */
static enum heap_op operator_op(const char *name)
{
	const char *new = after(name, "_Znwm") ?: after(name, "_Znam");
	const char *rest = new ?: after(name, "_ZdlPv") ?: after(name, "_ZdaPv");

	if (!rest)
		return OP_NONE;
	rest += !new && *rest == 'm';
	rest = without(without(rest, "St11align_val_t"), "RKSt9nothrow_t");
	return *rest ? OP_NONE : new ? OP_ALLOCATE : OP_FREE;
}

static const struct entry *entry_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (!strcmp(name, entries[i].name))
			return &entries[i];
	}
	return NULL;
}

static struct heap_role role_by_name(const char *name, enum family family)
{
	struct heap_role role = { .op = operator_op(name), .size_args = ARG(0) };
	const char *plain = without_prefix(name);
	const struct entry *entry = family ? entry_named(plain) : NULL;

	if (family == FAMILY_TCMALLOC && !strchr(name, '.'))
		role.op = after(name, "tc_new") ? OP_ALLOCATE :
			  after(name, "tc_delete") ? OP_FREE : role.op;
	role.is_wrapper = role.op;
	/* The C++ library's operators call malloc() and free(), and a program's may do anything. */
	if (role.is_wrapper && family < FAMILY_JEMALLOC) {
		role.op = role.op == OP_ALLOCATE && strstr(name, "align_val_t") ? OP_NARROW : OP_NONE;
		return role;
	}
	/* It calls realloc(), which may be another allocator's. */
	if (family && !strcmp(plain, "reallocarray"))
		return (struct heap_role){ .is_wrapper = true };
	if (entry) {
		role.op = entry->op;
		role.size_args = entry->size_args;
	}
	role.in_allocator = role.op || (family && matches_any(name, glibc_code)) ||
			    (family == FAMILY_JEMALLOC && matches_any(name, jemalloc_code)) ||
			    (family == FAMILY_TCMALLOC && matches_any(name, tcmalloc_code));
	return role;
}

/* In a stripped glibc, the allocator's nameless functions lie just before its exported ones. */
static void find_allocator(struct itrace_reader *reader, const struct itrace_object *object,
			   struct object_role *role)
{
	const struct itrace_symbol *symbol;
	uint64_t previous_end = 0;

	for (size_t i = 0; (symbol = itrace_object_symbol(reader, object, i)); i++) {
		if (entry_named(without_prefix(symbol->name))) {
			if (!role->allocator_end)
				role->allocator_start = previous_end;
			role->allocator_end = symbol->address;
		}
		previous_end = symbol->address + symbol->length;
	}
}

static struct object_role object_role(struct heap_roles *roles, const struct itrace_object *object)
{
	static const char *const allocators[] = { "libjemalloc*", "libtcmalloc*" };
	static const char *const libcs[] = { "libc.so*", "libc-*.so*", "ld-*.so*" };
	struct object_role *role = item_at(&roles->by_object, object->index, struct object_role);

	if (!role->known) {
		role->known = true;
		role->family = family_of(roles->reader, object);
		role->all_allocator = role->family && matches_any(basename(object->path), allocators);
		role->is_libc = matches_any(basename(object->path), libcs);
		if (role->is_libc && role->family)
			find_allocator(roles->reader, object, role);
		roles->saw_allocator |= role->family != FAMILY_NONE;
	}
	return *role;
}

static bool is_within_allocator(const struct object_role *object, uint64_t address)
{
	return address >= object->allocator_start && address < object->allocator_end;
}

bool is_nameless_allocator(struct heap_roles *roles, const struct itrace_insn *insn)
{
	const struct itrace_location *location = itrace_locate(roles->reader, insn);
	struct object_role object;

	if (!location->object || location->symbol)
		return false;
	object = object_role(roles, location->object);
	return is_within_allocator(&object, location->address);
}

struct heap_role heap_role_find(struct heap_roles *roles, const struct itrace_function *function)
{
	const char *name = function->symbol ? function->symbol->name : NULL;
	struct heap_role role = {};
	struct object_role object;

	if (!function->object || function->inlined)
		return (struct heap_role){ .known = true };
	object = object_role(roles, function->object);
	if (name && !strchr(name, '@')) {
		role = role_by_name(name, object.family);
		role.may_scan = (object.is_libc || (object.family && after(name, "__"))) &&
				matches_any(without_prefix(name), string_functions);
	} else if (!name && object.is_libc) {
		role.in_allocator = is_within_allocator(&object, function->address);
		role.may_scan = true;
	}
	if (name && !object.family && !object.is_libc && !strcmp(name, "malloc"))
		roles->stranger = function->object;
	role.known = true;
	role.in_allocator |= object.all_allocator;
	role.has_headers = object.family == FAMILY_GLIBC;
	role.in_libc = object.is_libc;
	return role;
}

void heap_roles_clear(struct heap_roles *roles)
{
	free(roles->by_function.items);
	free(roles->by_object.items);
}
