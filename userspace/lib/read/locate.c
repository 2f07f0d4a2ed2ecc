// SPDX-License-Identifier: LGPL-2.1
/* What an instruction is called, and how it reads. */
#include "lib/arch/arch.h"
#include "lib/read/reader.h"
#include "lib/symbols/demangle.h"

struct demangled {
	struct bytes key;
	char *text;		/* NULL if the name stays as it is */
};

const struct itrace_location *itrace_locate(struct itrace_reader *reader,
					    const struct itrace_insn *public)
{
	struct insn *insn = (struct insn *)public;

	if (insn->located)
		return &insn->location;
	insn->located = true;
	if (public->flags & ITRACE_BLOCK_KERNEL)
		insn->located = kernel_locate(&reader->kernel, public->ip, reader->event.time,
					      &insn->location);
	else
		objects_locate(&reader->objects, public->map, public->ip, &insn->location);
	return &insn->location;
}

static void warn_of_decoder(struct itrace_reader *reader, const char *library)
{
	if (!reader->lacks_decoder)
		log_warning(&reader->log, "there is no disassembly without %s", library);
	reader->lacks_decoder = true;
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
			warn_of_decoder(reader, arch->lacking());
	}
	return insn->text;
}

const char *itrace_demangle(struct itrace_reader *reader, const char *name)
{
	struct demangled *entry;

	if (!looks_mangled(name))
		return name;
	entry = table_find(&reader->demangled, name, strlen(name));
	if (!entry) {
		entry = table_add(&reader->demangled, name, strlen(name), sizeof(*entry));
		if (!entry)
			return name;
		entry->text = demangle(name, true);
	}
	return entry->text ?: name;
}

static void free_demangled(void *entry)
{
	struct demangled *demangled = entry;

	free(demangled->text);
	free(demangled);
}

void demangled_destroy(struct table *demangled)
{
	table_clear(demangled, free_demangled);
}
