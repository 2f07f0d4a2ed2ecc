// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/symbol.h"

#define VERSION_INDEX_MASK	0x7fff

/* Fills @names with the versions that @elf defines, by index. */
static int read_versions(Elf *elf, struct vector *names)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(elf, &section, &header, SHT_GNU_verdef);
	GElf_Verdef version;
	GElf_Verdaux name;

	for (size_t at = 0; data && at < data->d_size && gelf_getverdef(data, at, &version) &&
	     gelf_getverdaux(data, at + version.vd_aux, &name); at += version.vd_next) {
		if (names->count <= version.vd_ndx &&
		    !vector_extend(names, version.vd_ndx + 1 - names->count, sizeof(char *)))
			return out_of_memory();
		if (!(version.vd_flags & VER_FLG_BASE))
			((const char **)names->items)[version.vd_ndx] =
				elf_strptr(elf, header.sh_link, name.vda_name);
		if (!version.vd_next)
			break;
	}
	return 0;
}

int symbols_have_version(Elf *elf, const char *version)
{
	struct vector versions = {};
	int result = read_versions(elf, &versions);
	const char **names = versions.items;

	for (size_t i = 0; i < versions.count && !result; i++)
		result = names[i] && !strcmp(names[i], version);
	free(names);
	return result;
}

/* Arm's assemblers mark where code and data begin with "$x" and "$d", which name nothing. */
static bool is_mapping_symbol(const GElf_Sym *symbol, const char *name)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && name[0] == '$' && name[1] &&
	       (!name[2] || name[2] == '.');
}

/* Returns false for what is neither code nor data of this file. */
static bool describe(struct symbol *symbol, Elf *elf, const GElf_Sym *entry, const char *name)
{
	unsigned int type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;
	GElf_Ehdr file;

	if (!name || !strcspn(name, "@") || type == STT_SECTION || entry->st_shndx == SHN_UNDEF ||
	    entry->st_shndx >= SHN_LORESERVE || is_mapping_symbol(entry, name) ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_ALLOC))
		return false;
	*symbol = (struct symbol){
		.address = entry->st_value,
		.size = entry->st_size,
		.entry = entry->st_value,
		.name = name,
		.section_start = section.sh_addr,
		.section_end = section.sh_addr + section.sh_size,
		.kind = SYMBOL_VARIABLE,
		.type = type,
		.in_code = section.sh_flags & SHF_EXECINSTR,
		.local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
		.weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
	};
	if (gelf_getehdr(elf, &file) && file.e_machine == EM_PPC64)
		symbol->entry += PPC64_LOCAL_ENTRY_OFFSET(entry->st_other);
	if (type == STT_TLS)
		symbol->kind = SYMBOL_THREAD_LOCAL;
	else if (type == STT_GNU_IFUNC)
		symbol->kind = SYMBOL_INDIRECT;
	else if (type != STT_OBJECT && symbol->in_code)
		symbol->kind = SYMBOL_FUNCTION;
	return true;
}

int symbols_walk(Elf *elf, GElf_Word type, int (*take)(const struct symbol *symbol, void *context),
		 void *context)
{
	Elf_Scn *section = NULL, *index_section = NULL;
	Elf_Data *data, *indexes = NULL;
	struct vector versions = {};
	const char *source = NULL;
	GElf_Shdr header;
	GElf_Sym entry;
	int err = 0;

	if (!elf)
		return 0;
	if (type == SHT_DYNSYM) {
		err = read_versions(elf, &versions);
		indexes = elf_next_section(elf, &index_section, &header, SHT_GNU_versym);
	}
	data = elf_next_section(elf, &section, &header, type);
	for (int i = 0; data && !err && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		struct symbol symbol;
		GElf_Versym index;

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source = name && *name ? basename(name) : NULL;
		if (!describe(&symbol, elf, &entry, name))
			continue;
		symbol.source = symbol.local ? source : NULL;
		symbol.exported = type == SHT_DYNSYM;
		if (gelf_getversym(indexes, i, &index) &&
		    (index & VERSION_INDEX_MASK) < versions.count)
			symbol.version = ((const char **)versions.items)[index & VERSION_INDEX_MASK];
		err = take(&symbol, context);
	}
	free(versions.items);
	return err;
}
