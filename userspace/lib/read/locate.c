// SPDX-License-Identifier: LGPL-2.1
/* What an instruction is called, and how it reads. */
#include "lib/arch/arch.h"
#include "lib/read/reader.h"
#include "lib/symbols/demangle.h"

const struct itrace_location *itrace_locate(struct itrace_reader *reader,
					    const struct itrace_insn *insn)
{
	return decoder_locate(&reader->decoder, insn);
}

static void warn_of_disassembler(struct itrace_reader *reader, const char *library)
{
	if (!reader->lacks_disassembler)
		log_warning(&reader->decoder.log, "there is no disassembly without %s", library);
	reader->lacks_disassembler = true;
}

const char *itrace_disassemble(struct itrace_reader *reader, const struct itrace_insn *public)
{
	struct insn *insn = (struct insn *)public;

	if (!insn->disassembled) {
		const struct arch *arch = arch_of(public->machine);
		char text[256];

		insn->disassembled = true;
		if (arch && arch->disassemble(public, text, sizeof(text)))
			insn->text = strdup(text);
		else if (arch && arch->lacking && arch->lacking())
			warn_of_disassembler(reader, arch->lacking());
	}
	return insn->text;
}

const char *itrace_demangle(struct itrace_reader *reader, const char *name)
{
	return demangle_cached(&reader->decoder.demangled, name);
}
