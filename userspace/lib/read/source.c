// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/read/reader.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/debug_info.h"
#include "lib/symbols/kallsyms.h"
#include "lib/symbols/vmlinux.h"

/* Addresses of one compilation unit. Not every compiler writes the index of these. */
struct unit_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die unit;
};

struct source {
	struct elf_file file;
	struct elf_file debug;
	int error;		/* why @file is not open */
	char *problem;		/* the same in words */
	bool indexed;
	uint64_t slide;		/* how far the boot moved the kernel; else 0 */
	struct debug_info *info;
	struct vector ranges;	/* in order */
};

struct line_key {
	const char *file;
	uintptr_t number;
};

struct line {
	struct line_key key;
	struct itrace_line public;
};

int sources_init(struct sources *sources, const char *vmlinux)
{
	int err = vmlinux ? elf_file_open(&sources->vmlinux, OWN_ROOT, vmlinux) : 0;
	char cause[128];

	if (!err)
		return 0;
	snprintf(cause, sizeof(cause), "%s", itrace_error());
	return fail(-err, "%s: %s", vmlinux, cause);
}

void sources_destroy(struct sources *sources)
{
	struct source **all = sources->by_object.items;

	for (size_t i = 0; i < sources->by_object.count; i++) {
		if (!all[i])
			continue;
		debug_info_close(all[i]->info);
		elf_file_close(&all[i]->file);
		elf_file_close(&all[i]->debug);
		free(all[i]->problem);
		free(all[i]->ranges.items);
		free(all[i]);
	}
	free(all);
	if (sources->vmlinux.elf)
		elf_file_close(&sources->vmlinux);
	table_clear(&sources->files, free);
	itrace_table_clear(&sources->lines);
}

/* The vdso, the kernel and a JIT's code have names, but no file of that name. */
static bool is_file(const struct identity *identity)
{
	return identity->file_size && identity->path.data[0] == '/';
}

static void open_vmlinux(struct itrace_reader *reader, struct source *source)
{
	struct finder *finder = &reader->decoder.objects.finder;
	const struct kernel *kernel = &reader->decoder.kernel;
	int err;

	if (reader->sources.vmlinux.elf)
		source->debug = reader->sources.vmlinux;
	else if (!debug_file_open(finder, &source->debug, NULL, KERNEL_OBJECT, kernel->build_id))
		return;
	reader->sources.vmlinux = (struct elf_file){ .fd = -1 };

	if (!kernel_core(kernel))
		err = fail(ENODATA, "only the boot's symbols tell where the kernel was");
	else
		err = vmlinux_match(source->debug.elf, kernel_core(kernel), kernel->build_id,
				    &source->slide);
	if (!err && !elf_has_dwarf(source->debug.elf))
		err = fail(ENODATA, "it has no debug information");
	if (err) {
		finder_warn(finder, "%s is not used: %s", source->debug.path, itrace_error());
		elf_file_close(&source->debug);
	}
}

static void open_files(struct itrace_reader *reader, struct source *source,
		       const struct itrace_object *object)
{
	const struct identity *identity = objects_identity(&reader->decoder.objects, object);
	struct finder *finder = &reader->decoder.objects.finder;

	*source = (struct source){ .file.fd = -1, .debug.fd = -1 };
	if (is_file(identity))
		source->error = finder_open_object(finder, &source->file, object->path, identity);
	else
		source->error = fail(ENOENT, "it is not a file");
	if (source->error)
		source->problem = strdup(itrace_error());
	if (!strcmp(object->path, KERNEL_OBJECT))
		open_vmlinux(reader, source);
	else
		debug_file_open(finder, &source->debug, source->file.elf, object->path,
				identity->build_id);
}

/* NULL if out of memory */
static struct source *source_of(struct itrace_reader *reader, const struct itrace_object *object)
{
	struct source **source = itrace_array_at(&reader->sources.by_object, object->index,
						 sizeof(void *));

	if (!source || *source)
		return source ? *source : NULL;
	*source = malloc(sizeof(**source));
	if (*source)
		open_files(reader, *source, object);
	else
		out_of_memory();
	return *source;
}

const char *itrace_object_file(struct itrace_reader *reader, const struct itrace_object *object)
{
	const struct source *source = source_of(reader, object);

	if (source && source->error)
		set_error(-source->error, "%s: %s", object->path, source->problem ?: "");
	return source ? source->file.path : NULL;
}

const char *itrace_object_debug_file(struct itrace_reader *reader,
				     const struct itrace_object *object)
{
	const struct source *source = source_of(reader, object);

	if (source && !source->debug.path)
		set_error(ENOENT, "%s has no separate debug file here", object->path);
	return source ? source->debug.path : NULL;
}

const struct itrace_symbol *itrace_object_symbol(struct itrace_reader *reader,
						 const struct itrace_object *object, size_t index)
{
	const struct symtab *core = strcmp(object->path, KERNEL_OBJECT) ? NULL :
				    kernel_core(&reader->decoder.kernel);
	const struct vector *all =
		&(core ?: objects_symtab(&reader->decoder.objects, object))->symbols;

	return index < all->count ? (const struct itrace_symbol *)all->items + index : NULL;
}

const struct itrace_segment *itrace_object_segment(struct itrace_reader *reader,
						   const struct itrace_object *object,
						   size_t index)
{
	const struct vector *all = &objects_symtab(&reader->decoder.objects, object)->segments;

	return index < all->count ? (const struct itrace_segment *)all->items + index : NULL;
}

static void index_unit(struct source *source, const Dwarf_Die *unit)
{
	struct unit_range range = { .unit = *unit };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(&range.unit, next, &base, &range.start, &range.end)) > 0) {
		if (range.start < range.end && debug_info_is_code(source->info, range.start))
			vector_append(&source->ranges, &range, 1, sizeof(range));
	}
	if (next < 0)
		debug_info_damaged(source->info, "a unit");
}

static bool index_units(struct itrace_reader *reader, struct source *source,
			const struct elf_file *file, const char *path)
{
	Dwarf_CU *next = NULL;
	Dwarf_Die unit;

	debug_info_close(source->info);
	source->info = debug_info_open(&reader->decoder.objects.finder, file, path);
	if (!source->info)
		return false;
	while (debug_info_next_unit(source->info, &next, &unit))
		index_unit(source, &unit);
	vector_sort(&source->ranges, sizeof(struct unit_range), compare_addresses);
	return source->ranges.count;
}

static struct source *indexed_source_of(struct itrace_reader *reader,
					const struct itrace_object *object)
{
	struct source *source = source_of(reader, object);

	if (!source || source->indexed)
		return source;
	source->indexed = true;
	/* Most libraries simply have no lines, which is not worth a warning. */
	if (!index_units(reader, source, &source->file, object->path) &&
	    !index_units(reader, source, &source->debug, object->path) &&
	    source->problem && is_file(objects_identity(&reader->decoder.objects, object)))
		log_warning(&reader->decoder.log, "no source lines for %s: %s", object->path,
			    source->problem);
	return source;
}

/* libdw joins a name to its own folder, but not that to the folder of the compilation. */
static const char *get_file(struct sources *sources, Dwarf_Die *unit, const char *name)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	const struct bytes *file;
	char *path = NULL;

	if (name[0] != '/' && folder && strncmp(name, folder, strlen(folder)) != 0) {
		if (asprintf(&path, "%s/%s", folder, name + (strncmp(name, "./", 2) ? 0 : 2)) < 0)
			return NULL;
		name = path;
	}
	file = table_get(&sources->files, name, strlen(name) + 1, sizeof(*file));
	free(path);
	return file ? (const char *)file->data : NULL;
}

const struct itrace_line *sources_line(struct sources *sources, Dwarf_Die *unit, const char *name,
				       int number)
{
	struct line_key key;
	struct line *line;

	if (!name || number <= 0)
		return NULL;
	key = (struct line_key){ get_file(sources, unit, name), number };
	if (!key.file)
		return NULL;
	line = itrace_table_get(&sources->lines, &key, sizeof(key), sizeof(*line));
	if (line && !line->public.size)
		line->public = (struct itrace_line){
			.size = sizeof(line->public),
			.index = sources->lines.count - 1,
			.file = key.file,
			.number = number,
		};
	return line ? &line->public : NULL;
}

static const struct itrace_line *get_line(struct sources *sources, Dwarf_Die *unit, Dwarf_Line *row)
{
	int number;

	if (dwarf_lineno(row, &number))
		return NULL;
	return sources_line(sources, unit, dwarf_linesrc(row, NULL, NULL), number);
}

static int compare_with_range(const void *key, const void *item)
{
	const struct unit_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address >= range->end;
}

static struct unit_range *find_range(const struct source *source, uint64_t address)
{
	if (!source->ranges.count)
		return NULL;
	return bsearch(&address, source->ranges.items, source->ranges.count,
		       sizeof(struct unit_range), compare_with_range);
}

Dwarf_Die *sources_unit_at(struct itrace_reader *reader, const struct itrace_object *object,
			   uint64_t address)
{
	const struct source *source = indexed_source_of(reader, object);
	struct unit_range *range = source ? find_range(source, address - source->slide) : NULL;

	if (!range)
		return NULL;
	debug_info_join(source->info, &range->unit);
	return &range->unit;
}

struct debug_info *sources_debug_info(struct itrace_reader *reader,
				      const struct itrace_object *object, uint64_t *slide)
{
	const struct source *source = indexed_source_of(reader, object);

	*slide = source ? source->slide : 0;
	return source ? source->info : NULL;
}

const struct elf_file *sources_file(struct itrace_reader *reader, const struct itrace_object *object)
{
	const struct source *source = source_of(reader, object);

	return source && source->file.elf ? &source->file : NULL;
}

Dwarf *sources_dwarf(struct itrace_reader *reader, const struct itrace_object *object)
{
	const struct source *source = indexed_source_of(reader, object);

	return source && source->info ? debug_info_dwarf(source->info) : NULL;
}

static bool get_rows(const struct source *source, Dwarf_Die *unit, Dwarf_Lines **rows,
		     size_t *count)
{
	if (!dwarf_getsrclines(unit, rows, count))
		return true;
	if (dwarf_hasattr(unit, DW_AT_stmt_list))
		debug_info_damaged(source->info, "a line table");
	return false;
}

const struct itrace_line *itrace_line_at(struct itrace_reader *reader,
					 const struct itrace_object *object, uint64_t address)
{
	const struct source *source = indexed_source_of(reader, object);
	struct unit_range *range = source ? find_range(source, address - source->slide) : NULL;
	Dwarf_Lines *rows;
	size_t count;

	if (!range || !get_rows(source, &range->unit, &rows, &count))
		return NULL;
	return get_line(&reader->sources, &range->unit,
			dwarf_getsrc_die(&range->unit, address - source->slide));
}

const struct itrace_line *itrace_line_of(struct itrace_reader *reader,
					 const struct itrace_insn *public)
{
	struct insn *insn = (struct insn *)public;

	if (!insn->line_sought) {
		const struct itrace_location *location = itrace_locate(reader, public);

		insn->line_sought = true;
		if (location->object && location->address)
			insn->line = itrace_line_at(reader, location->object, location->address);
	}
	return insn->line;
}

/* The stretch from row @index of @unit to the next, unless it is empty or not the unit's code */
static uint64_t row_length(const struct source *source, const Dwarf_Die *unit, Dwarf_Lines *rows,
			   size_t index, uint64_t *start)
{
	Dwarf_Line *row = dwarf_onesrcline(rows, index);
	const struct unit_range *range;
	uint64_t end;
	bool is_end;

	if (dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineaddr(row, start) ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, index + 1), &end) || end <= *start)
		return 0;
	range = find_range(source, *start);
	return range && range->unit.addr == unit->addr ? end - *start : 0;
}

int itrace_object_lines(struct itrace_reader *reader, const struct itrace_object *object,
			int (*visit)(void *context, const struct itrace_line *line,
				     uint64_t address, uint64_t length),
			void *context)
{
	const struct source *source = indexed_source_of(reader, object);
	Dwarf_CU *next = NULL;
	Dwarf_Die unit;
	int result = 0;

	if (!source)
		return -ENOMEM;
	if (!source->ranges.count)
		return fail(ENODATA, "no source lines for %s: %s", object->path,
			    source->problem ?: "build it with -g, or install its debug file");

	while (!result && debug_info_next_unit(source->info, &next, &unit)) {
		Dwarf_Lines *rows;
		size_t count;

		if (!get_rows(source, &unit, &rows, &count))
			continue;
		for (size_t i = 0; i + 1 < count && !result; i++) {
			uint64_t start, length = row_length(source, &unit, rows, i, &start);
			const struct itrace_line *line = NULL;

			if (length)
				line = get_line(&reader->sources, &unit, dwarf_onesrcline(rows, i));
			if (line)
				result = visit(context, line, start + source->slide, length);
		}
	}
	return result;
}
