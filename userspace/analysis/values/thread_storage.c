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

/* Where the dynamic linker has put a library's block shows in what it has relocated. */
static bool find_slot(Elf *elf, struct thread_storage *storage)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Rela entry;
	Elf_Data *data;

	while ((data = elf_next_section(elf, &section, &header, SHT_RELA))) {
		for (int i = 0; gelf_getrela(data, i, &entry); i++) {
			if (GELF_R_TYPE(entry.r_info) != R_X86_64_TPOFF64 || GELF_R_SYM(entry.r_info))
				continue;
			storage->offset = -entry.r_addend;
			storage->slot = entry.r_offset;
			return true;
		}
	}
	return false;
}

struct thread_storage thread_storage_of(Elf *elf)
{
	struct thread_storage storage = {};
	GElf_Phdr segment;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
		return storage;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_TLS)
			continue;
		/* A program's block ends at the thread pointer, but for alignment. */
		storage.offset = -segment.p_memsz -
				 -(segment.p_vaddr + segment.p_memsz) % (segment.p_align ?: 1);
		storage.address = segment.p_vaddr;
		if (is_program(elf, &file) || find_slot(elf, &storage))
			storage.size = segment.p_memsz;
	}
	return storage;
}
