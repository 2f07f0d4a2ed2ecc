// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/thread_storage.h"
#include "lib/symbols/elf_file.h"

/* Some libraries have an interpreter too, but no entry for debuggers. */
static bool is_program(Elf *elf, const GElf_Ehdr *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(elf, &section, &header, SHT_DYNAMIC);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_DEBUG || (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE))
			return true;
	}
	return file->e_type == ET_EXEC;
}

/* A program's block ends at the thread pointer, but for alignment. */
static struct thread_storage storage_of_program(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t padding = -(segment.p_vaddr + segment.p_memsz) % (segment.p_align ?: 1);

		if (segment.p_type == PT_TLS)
			return (struct thread_storage){ true, -(segment.p_memsz + padding), 0 };
	}
	return (struct thread_storage){};
}

/* Where the dynamic linker has put a library's block shows in what it has relocated. */
static struct thread_storage storage_of_library(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Rela entry;
	Elf_Data *data;

	while ((data = elf_next_section(elf, &section, &header, SHT_RELA))) {
		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			if (GELF_R_TYPE(entry.r_info) == R_X86_64_TPOFF64 && !GELF_R_SYM(entry.r_info))
				return (struct thread_storage){ true, -entry.r_addend, entry.r_offset };
		}
	}
	return (struct thread_storage){};
}

struct thread_storage thread_storage_of(Elf *elf)
{
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
		return (struct thread_storage){};
	return is_program(elf, &file) ? storage_of_program(elf) : storage_of_library(elf);
}
