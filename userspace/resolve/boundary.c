// SPDX-License-Identifier: GPL-2.0
#include "lib/arch/arch.h"
#include "resolve/boundary.h"
#include "resolve/frames.h"
#include "resolve/symbols.h"

static bool find_code_section(const struct image *image, uint64_t address, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(image->file.elf, section))) {
		if (gelf_getshdr(section, header) && header->sh_flags & SHF_EXECINSTR &&
		    address - header->sh_addr < header->sh_size)
			return true;
	}
	return false;
}

bool is_code(const struct image *image, uint64_t address)
{
	GElf_Shdr header;
	uint64_t offset;

	return image_offset(image, address, PF_X, &offset) &&
	       (!image->header.e_shnum || find_code_section(image, address, &header));
}

/* The last place up to @address where an instruction is known to start, or else @address */
static uint64_t known_boundary(struct image *image, uint64_t address)
{
	const struct symbol *symbol = function_before(image, address);
	uint64_t boundary = MAX(symbol ? symbol->address : 0, frame_rule_start(image, address));
	GElf_Shdr header;

	if (find_code_section(image, address, &header))
		return MAX(boundary, header.sh_addr);
	return boundary ?: address;
}

uint64_t instruction_start(struct image *image, uint64_t address)
{
	const struct arch *arch = arch_of(image->header.e_machine);
	uint64_t at = known_boundary(image, address), before = at;

	while (arch && at < address) {
		uint8_t code[ITRACE_INSN_MAX];
		size_t size = image_read(image, at, code, sizeof(code));

		if (!size)
			break;
		before = at;
		at += arch->insn_length((struct bytes){ code, size }) ?: 1;
	}
	return at > address ? before : address;
}
