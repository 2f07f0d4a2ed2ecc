// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <endian.h>

#include "cli/debug/folder.h"
#include "cli/debug/stand_in.h"
#include "support/list.h"

enum { TEXT = 1, SYMBOLS, NAMES, SECTIONS };

/* The symbols and then the names follow. */
struct head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[SECTIONS];
};

static uint32_t add_name(FILE *names, const char *name)
{
	uint32_t offset = ftell(names);

	itrace_print_name(names, name, NULL);
	fputc('\0', names);
	return htole32(offset);
}

static Elf64_Ehdr file_header(void)
{
	return (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
			     ELFOSABI_GNU },
		.e_type = htole16(ET_DYN),
		.e_machine = htole16(EM_X86_64),
		.e_version = htole32(EV_CURRENT),
		.e_shoff = htole64(offsetof(struct head, sections)),
		.e_ehsize = htole16(sizeof(Elf64_Ehdr)),
		.e_shentsize = htole16(sizeof(Elf64_Shdr)),
		.e_shnum = htole16(SECTIONS),
		.e_shstrndx = htole16(NAMES),
	};
}

static Elf64_Shdr section(FILE *names, const char *name, uint32_t type, uint64_t offset,
			  uint64_t size)
{
	return (Elf64_Shdr){
		.sh_name = add_name(names, name),
		.sh_type = htole32(type),
		.sh_offset = htole64(offset),
		.sh_size = htole64(size),
	};
}

/* Returns where their code begins and ends. */
static void add_symbols(struct vector *file, FILE *names, struct itrace_reader *reader,
			const struct itrace_object *object, uint64_t *start, uint64_t *end)
{
	const struct itrace_symbol *symbol;

	need(vector_extend(file, sizeof(Elf64_Sym), 1));
	for (size_t i = 0; (symbol = itrace_object_symbol(reader, object, i)); i++) {
		Elf64_Sym entry = {
			.st_name = add_name(names, symbol->name),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = htole16(TEXT),
			.st_value = htole64(symbol->address),
			.st_size = htole64(symbol->length),
		};

		check(vector_append(file, &entry, sizeof(entry), 1));
		*start = i ? *start : symbol->address;
		*end = symbol->address + symbol->length;
	}
}

char *write_stand_in(struct itrace_reader *reader, const struct itrace_object *object,
		     const char *name)
{
	struct head head = { .file = file_header() };
	Elf64_Shdr *sections = head.sections;
	uint64_t start = 0, end = 0;
	struct vector file = {};
	char *text, *path;
	size_t size;
	FILE *names = need(open_memstream(&text, &size));

	add_name(names, "");
	need(vector_extend(&file, sizeof(head), 1));
	add_symbols(&file, names, reader, object, &start, &end);

	sections[TEXT] = section(names, ".text", SHT_NOBITS, 0, end - start);
	sections[TEXT].sh_flags = htole64(SHF_ALLOC | SHF_EXECINSTR);
	sections[TEXT].sh_addr = htole64(start);
	sections[SYMBOLS] = section(names, ".symtab", SHT_SYMTAB, sizeof(head),
				    file.count - sizeof(head));
	sections[SYMBOLS].sh_link = htole32(NAMES);
	sections[SYMBOLS].sh_info = htole32(1);
	sections[SYMBOLS].sh_entsize = htole64(sizeof(Elf64_Sym));
	sections[NAMES] = section(names, ".strtab", SHT_STRTAB, file.count, 0);
	fclose(names);
	sections[NAMES].sh_size = htole64(size);

	check(vector_append(&file, need(text), size, 1));
	memcpy(file.items, &head, sizeof(head));
	path = folder_write(name, file.items, file.count);
	free(text);
	free(file.items);
	return path;
}
