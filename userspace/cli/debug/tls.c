// SPDX-License-Identifier: GPL-2.0
/*
 * libthread_db would walk the dynamic linker's structures, which a trace seldom has. But code that
 * uses a thread-local variable loads a slot of its GOT, and that tells where the block is.
 */
#include <endian.h>

#include "cli/debug/tls.h"

/* glibc's: the thread control block's second word points to an array of these. */
#define DTV_POINTER	8
#define DTV_ENTRY_SIZE	16
#define DTV_UNALLOCATED	UINT64_MAX

struct quest {
	const struct debuggee *debuggee;
	uint64_t position;
	uint64_t pointer;
};

/* False too for 0, which a slot holds until it is relocated */
static bool read_word(const struct quest *quest, uint64_t address, uint64_t *word)
{
	int result = itrace_memory_at(quest->debuggee->history, quest->debuggee->pid, quest->position,
				      address, sizeof(*word), (uint8_t *)word, NULL);

	*word = le64toh(*word);
	return result > 0 && *word;
}

/* The entry before the first holds the array's length, and other C libraries have none. */
static bool find_in_dtv(const struct quest *quest, uint64_t module, uint64_t *block)
{
	uint64_t dtv, length;

	if (!read_word(quest, quest->pointer + DTV_POINTER, &dtv) ||
	    (read_word(quest, dtv - DTV_ENTRY_SIZE, &length) && module > length))
		return false;
	return read_word(quest, dtv + module * DTV_ENTRY_SIZE, block) && *block != DTV_UNALLOCATED;
}

static bool find_by_slot(const struct quest *quest, uint64_t bias, const GElf_Rela *relocation,
			 Elf_Data *symbols, bool has_dtv, uint64_t *block)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info), index = GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol = {};
	uint64_t slot;

	if ((type != R_X86_64_TPOFF64 && (type != R_X86_64_DTPMOD64 || !has_dtv)) ||
	    (index && (!gelf_getsym(symbols, index, &symbol) || symbol.st_shndx == SHN_UNDEF)) ||
	    !read_word(quest, bias + relocation->r_offset, &slot))
		return false;
	if (type == R_X86_64_DTPMOD64)
		return find_in_dtv(quest, slot, block);
	*block = quest->pointer + slot - symbol.st_value - relocation->r_addend;
	return true;
}

/* Its symbols have versions named for glibc. */
static bool uses_glibc(Elf *elf)
{
	struct bytes names = elf_section_bytes(elf, ".dynstr");

	return names.size && memmem(names.data, names.size, "GLIBC_", strlen("GLIBC_"));
}

static bool find_by_slots(const struct quest *quest, Elf *elf, uint64_t bias, uint64_t *block)
{
	bool has_dtv = uses_glibc(elf);
	Elf_Scn *section = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;
	Elf_Data *data;

	while ((data = elf_next_section(elf, &section, &header, SHT_RELA))) {
		Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			if (find_by_slot(quest, bias, &relocation, symbols, has_dtv, block))
				return true;
		}
	}
	return false;
}

int tls_find_block(const struct debuggee *debuggee, uint64_t position, const struct library *library,
		   uint64_t pointer, uint64_t *block)
{
	struct quest quest = { debuggee, position, pointer };
	const GElf_Phdr *tls = &library->tls;
	bool is_found = false;
	struct elf_file file = {};

	if (pointer && tls->p_type && library->is_program) {
		/* The ABI puts the program's block just below the thread pointer. */
		uint64_t padding = -(tls->p_vaddr + tls->p_memsz) & (MAX(tls->p_align, 1) - 1);

		*block = pointer - tls->p_memsz - padding;
		return 0;
	}
	if (pointer && tls->p_type && !elf_file_open(&file, OWN_ROOT, library->path)) {
		is_found = find_by_slots(&quest, file.elf, library->image.bias, block);
		elf_file_close(&file);
	}
	return is_found ? 0 : fail(ENODATA, "the trace does not show where the thread keeps it");
}
