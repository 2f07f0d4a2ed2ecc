// SPDX-License-Identifier: GPL-2.0
/*
 * A trace has one name for each address. Aliases, versions and the source files of
 * static symbols come from the object's own files, if they are on this machine.
 */
#include "analysis/query/typed_name.h"
#include "lib/symbols/kallsyms.h"
#include "support/list.h"

struct findings {
	bool is_object;		/* the name has no OBJECT, or this one */
	bool searched;
	struct vector addresses;	/* of the symbols that have the name, in order */
};

struct search {
	const struct wanted_name *wanted;
	struct findings *findings;
};

void typed_init(struct typed_name *typed, const char *text)
{
	*typed = (struct typed_name){};
	check(wanted_name_parse(&typed->wanted, text));
}

void typed_destroy(struct typed_name *typed)
{
	for (size_t i = 0; i < typed->objects.count; i++)
		free(((struct findings *)typed->objects.items)[i].addresses.items);
	free(typed->objects.items);
	wanted_name_destroy(&typed->wanted);
}

static bool is_object(const char *path, const char *wanted)
{
	char *real = wanted && strchr(wanted, '/') ? realpath(wanted, NULL) : NULL;
	bool same = !wanted || object_name_is(path, wanted) || (real && !strcmp(real, path));

	free(real);
	return same;
}

static int take_symbol(const struct symbol *symbol, void *context)
{
	const struct search *search = context;
	const struct wanted_name *wanted = search->wanted;

	if (symbol->kind != SYMBOL_THREAD_LOCAL &&
	    (search->findings->is_object ||
	     (symbol->version && !strcmp(symbol->version, wanted->object))) &&
	    symbol_is(symbol, wanted))
		*append(&search->findings->addresses, uint64_t) = symbol->address;
	return 0;
}

static void search_file(struct search *search, const char *path)
{
	struct elf_file file = { .fd = -1 };

	if (!path || elf_file_open(&file, OWN_ROOT, path))
		return;
	check(symbols_walk(file.elf, SHT_SYMTAB, take_symbol, search));
	check(symbols_walk(file.elf, SHT_DYNSYM, take_symbol, search));
	elf_file_close(&file);
}

static const struct findings *findings_in(struct typed_name *typed, struct itrace_reader *reader,
					  const struct itrace_object *object)
{
	struct findings *findings = item_at(&typed->objects, object ? object->index + 1 : 0,
					    struct findings);
	const struct wanted_name *wanted = &typed->wanted;
	struct search search = { wanted, findings };

	if (findings->searched)
		return findings;
	findings->searched = true;
	findings->is_object = is_object(object ? object->path : KERNEL_OBJECT, wanted->object);
	/* A glob is not to pick a function by an alias that no output shows. */
	if (object && (!wanted->glob || wanted->source || !findings->is_object)) {
		search_file(&search, itrace_object_file(reader, object));
		search_file(&search, itrace_object_debug_file(reader, object));
		vector_sort(&findings->addresses, sizeof(uint64_t), compare_addresses);
	}
	return findings;
}

static bool is_found(const struct findings *findings, uint64_t address)
{
	return findings->addresses.count &&
	       bsearch(&address, findings->addresses.items, findings->addresses.count,
		       sizeof(address), compare_addresses);
}

bool typed_fits_symbol(struct typed_name *typed, struct itrace_reader *reader,
		       const struct itrace_object *object, const struct itrace_symbol *symbol)
{
	const struct findings *findings = findings_in(typed, reader, object);
	const struct wanted_name *wanted = &typed->wanted;

	if (!strcmp(symbol->name, wanted->whole))
		return true;
	if (wanted_is_address(wanted))
		return findings->is_object && wanted->offset - symbol->address < symbol->length;
	if (wanted->has_offset && wanted->offset >= symbol->length)
		return false;
	return is_found(findings, symbol->address) ||
	       (findings->is_object && symbol_is(&(struct symbol){ .name = symbol->name }, wanted));
}

/* Its name is all that there is of it, such as "gzip+0x4290". */
static bool fits_other(struct typed_name *typed, struct itrace_reader *reader,
		       const struct itrace_function *function)
{
	const struct wanted_name *wanted = &typed->wanted;
	size_t length = strlen(function->name);

	if (!findings_in(typed, reader, function->object)->is_object)
		return false;
	if (wanted_is_address(wanted))
		return wanted->offset == function->address;
	if (wanted->has_offset)
		return !strncmp(function->name, wanted->whole, length) &&
		       strchr("@", wanted->whole[length]);
	return symbol_is(&(struct symbol){ .name = function->name }, wanted);
}

static bool fits_inlined(struct typed_name *typed, struct itrace_reader *reader,
			 const struct itrace_function *function)
{
	const struct wanted_name *wanted = &typed->wanted;
	const struct symbol symbol = {
		.name = function->linkage_name,
		.source = function->declared ? basename(function->declared->file) : NULL,
	};

	if (!strcmp(function->name, wanted->whole))
		return true;
	return !wanted->has_offset && !wanted_is_address(wanted) &&
	       findings_in(typed, reader, function->object)->is_object && symbol_is(&symbol, wanted);
}

bool typed_fits_function(struct typed_name *typed, struct itrace_reader *reader,
			 const struct itrace_function *function)
{
	if (function->inlined)
		return fits_inlined(typed, reader, function);
	if (!function->symbol)
		return fits_other(typed, reader, function);
	return typed_fits_symbol(typed, reader, function->object, function->symbol);
}
