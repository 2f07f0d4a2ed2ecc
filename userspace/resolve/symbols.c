// SPDX-License-Identifier: GPL-2.0
#include "lib/symbols/demangle.h"
#include "resolve/symbols.h"

#define VERSION_INDEX_MASK	0x7fff
#define IDENTIFIER_LETTERS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Fills @names with the versions that @elf defines, by index. */
static void read_versions(Elf *elf, struct vector *names)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(elf, &section, &header, SHT_GNU_verdef);
	GElf_Verdef version;
	GElf_Verdaux name;

	for (size_t at = 0; data && at < data->d_size && gelf_getverdef(data, at, &version) &&
	     gelf_getverdaux(data, at + version.vd_aux, &name); at += version.vd_next) {
		while (names->count <= version.vd_ndx)
			append(names, const char *);
		if (!(version.vd_flags & VER_FLG_BASE))
			((const char **)names->items)[version.vd_ndx] =
				elf_strptr(elf, header.sh_link, name.vda_name);
		if (!version.vd_next)
			break;
	}
}

bool image_has_version(struct image *image, const char *version)
{
	struct vector names = {};
	const char **name;
	bool found = false;

	read_versions(image->file.elf, &names);
	for_each_item(name, &names)
		found |= *name && !strcmp(*name, version);
	free(names.items);
	return found;
}

/* Returns NULL for what is neither code nor data of this image. */
static struct symbol *add_symbol(struct image *image, Elf *elf, const GElf_Sym *entry,
				 const char *name)
{
	unsigned int type = GELF_ST_TYPE(entry->st_info);
	struct symbol *symbol;
	GElf_Shdr section;

	if (!name || !strcspn(name, "@") || type == STT_SECTION || entry->st_shndx == SHN_UNDEF ||
	    entry->st_shndx >= SHN_LORESERVE || is_mapping_symbol(entry, name) ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return NULL;
	symbol = append(&image->symbols, struct symbol);
	*symbol = (struct symbol){
		.address = entry->st_value,
		.size = entry->st_size,
		.entry = entry->st_value + (image->header.e_machine == EM_PPC64 ?
					    PPC64_LOCAL_ENTRY_OFFSET(entry->st_other) : 0),
		.name = need(strndup(name, strcspn(name, "@"))),
		.section_start = section.sh_addr,
		.section_end = section.sh_addr + section.sh_size,
		.kind = SYMBOL_VARIABLE,
		.local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
	};
	if (type == STT_TLS)
		symbol->kind = SYMBOL_THREAD_LOCAL;
	else if (type == STT_GNU_IFUNC)
		symbol->kind = SYMBOL_INDIRECT;
	else if (type != STT_OBJECT && section.sh_flags & SHF_EXECINSTR)
		symbol->kind = SYMBOL_FUNCTION;
	return symbol;
}

/* Returns whether @elf, which may be NULL, has such a table. */
static bool read_table(struct image *image, Elf *elf, GElf_Word type)
{
	Elf_Scn *section = NULL, *index_section = NULL;
	Elf_Data *data, *indexes = NULL;
	struct vector versions = {};
	const char *source = NULL;
	GElf_Shdr header;
	GElf_Sym entry;

	if (type == SHT_DYNSYM) {
		read_versions(elf, &versions);
		indexes = elf_next_section(elf, &index_section, &header, SHT_GNU_versym);
	}
	data = elf ? elf_next_section(elf, &section, &header, type) : NULL;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		struct symbol *symbol = add_symbol(image, elf, &entry, name);
		GElf_Versym index;

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source = name && *name ? basename(name) : NULL;
		if (!symbol)
			continue;
		symbol->source = symbol->local ? source : NULL;
		symbol->exported = type == SHT_DYNSYM;
		if (gelf_getversym(indexes, i, &index) &&
		    (index & VERSION_INDEX_MASK) < versions.count)
			symbol->version = ((const char **)versions.items)[index & VERSION_INDEX_MASK];
	}
	free(versions.items);
	return data;
}

const struct vector *image_symbols(struct image *image)
{
	if (!image->symbols_read) {
		image->symbols_read = true;
		if (!read_table(image, image->file.elf, SHT_SYMTAB))
			read_table(image, image_debug(image), SHT_SYMTAB);
		read_table(image, image->file.elf, SHT_DYNSYM);
		vector_sort(&image->symbols, sizeof(struct symbol), compare_addresses);
	}
	return &image->symbols;
}

const struct symbol *function_before(struct image *image, uint64_t address)
{
	const struct symbol *symbols = image_symbols(image)->items;
	size_t count = count_up_to(&image->symbols, sizeof(*symbols), address);

	while (count && !symbol_is_code(&symbols[count - 1]))
		count--;
	return count ? &symbols[count - 1] : NULL;
}

uint64_t symbol_end(struct image *image, const struct symbol *symbol)
{
	const struct symbol *last = (struct symbol *)image->symbols.items + image->symbols.count;

	if (symbol->size)
		return symbol->address + symbol->size;
	for (const struct symbol *next = symbol; next < last; next++) {
		if (next->address > symbol->address && symbol_is_code(next))
			return MIN(next->address, symbol->section_end);
	}
	return symbol->section_end;
}

char *symbol_plain_name(const struct symbol *symbol, bool parameters)
{
	/* Go has dots within its names, but a clone's suffix is one of these or a number. */
	static const char *const suffixes[] = {
		".cold", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".localalias",
	};
	char *name = text_of("%s", symbol->name), *plain, *suffix;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		suffix = strstr(name, suffixes[i]);
		if (suffix)
			*suffix = '\0';
	}
	suffix = strrchr(name, '.');
	if (suffix && !symbol_is_code(symbol) && !suffix[1 + strspn(suffix + 1, "0123456789")])
		*suffix = '\0';

	plain = demangle(name, parameters);
	if (!plain)
		return name;
	free(name);
	return plain;
}

/* Rust's newer names have "<Type>::method" for "Type::method". Blanks the brackets. */
static void unwrap_type(char *name)
{
	char *end = name;

	if (*name != '<')
		return;
	for (int depth = 1; depth && *++end; depth += (*end == '<') - (*end == '>')) {
		if (depth == 1 && !strncmp(end, " as ", 4))
			return;
	}
	if (*end)
		*name = *end = ' ';
}

char *simplify_name(char *name)
{
	static const char anonymous[] = "(anonymous namespace)::", tag[] = "[abi:";
	char *to = name;

	unwrap_type(name);
	for (const char *from = name; *from; ) {
		if (!strncmp(from, anonymous, strlen(anonymous)))
			from += strlen(anonymous);
		else if (!strncmp(from, tag, strlen(tag)) && strchr(from, ']'))
			from = strchr(from, ']') + 1;
		else if (!strncmp(from, "::<", 3))
			from += 2;
		else if (*from == ' ')
			from++;
		else
			*to++ = *from++;
	}
	*to = '\0';
	return name;
}

void wanted_name_parse(struct wanted_name *wanted, const char *text)
{
	const char *colon = strchr(text, ':');

	*wanted = (struct wanted_name){};
	if (colon && colon[1] != ':' && memchr(text, '.', colon - text)) {
		wanted->source = need(strndup(text, colon - text));
		text = colon + 1;
	}
	wanted->name = simplify_name(text_of("%s", strncmp(text, "::", 2) ? text : text + 2));
	text = wanted->name;
	/* Operators and parts of the standard library are mangled as abbreviations. */
	if (!strncmp(text, "std::", 5) || !strncmp(text, "operator", 8))
		text = "";
	wanted->identifier = need(strndup(text, strspn(text, IDENTIFIER_LETTERS)));
}

/* Returns what follows the template arguments at @name, or NULL if they do not end. */
static const char *skip_arguments(const char *name)
{
	int depth = 0;

	do {
		depth += (*name == '<') - (*name == '>');
	} while (*++name && depth);
	return depth ? NULL : name;
}

/* "f" also means "f<int>", "a::f" also "a<int>::f", and "f(int)" also "f(int) const". */
static bool names_agree(const char *name, const char *wanted)
{
	for (;; name++, wanted++) {
		if (*name == '<' && *wanted != '<')
			name = skip_arguments(name);
		if (!name)
			return false;
		if (!*wanted)
			return !*name || (wanted[-1] == ')' && !strcmp(name, "const"));
		if (*name != *wanted)
			return false;
	}
}

bool source_name_is(const char *name, const struct wanted_name *wanted)
{
	char *simple = simplify_name(text_of("%s", name));
	bool same = *wanted->name && names_agree(simple, wanted->name);

	free(simple);
	return same;
}

static bool has_plain_name(const struct symbol *symbol, const struct wanted_name *wanted,
			   bool parameters)
{
	char *name = symbol_plain_name(symbol, parameters);
	bool same = source_name_is(name, wanted);

	free(name);
	return same;
}

bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted)
{
	if (!*wanted->name || !strstr(symbol->name, wanted->identifier) ||
	    (wanted->source &&
	     (!symbol->source || strcmp(symbol->source, basename(wanted->source)) != 0)))
		return false;
	return !strcmp(symbol->name, wanted->name) || has_plain_name(symbol, wanted, false) ||
	       (strchr(wanted->name, '(') && has_plain_name(symbol, wanted, true));
}
