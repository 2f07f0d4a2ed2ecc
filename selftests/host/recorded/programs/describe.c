// SPDX-License-Identifier: GPL-2.0
/* For each line of x86-64 code in hexadecimal, prints what the library says of it. */
#include <elf.h>
#include <stdio.h>

#include <itrace/itrace.h>

static void print_registers(const struct itrace_registers *set)
{
	for (size_t i = 0; i < set->count; i++)
		printf("%s%u", i ? " " : "", set->numbers[i]);
	putchar('\t');
}

int main(void)
{
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		struct itrace_insn insn = { .machine = EM_X86_64, .ip = 0x1000 };
		struct itrace_description what = { .size = sizeof(what) };

		while (insn.length < sizeof(insn.bytes) &&
		       sscanf(line + 2 * insn.length, "%2hhx", &insn.bytes[insn.length]) == 1)
			insn.length++;
		if (itrace_describe(&insn, &what) ||
		    itrace_assembly(&insn, "there", line, sizeof(line))) {
			puts(itrace_error());
			continue;
		}
		printf("%s\t%s\t%#lx\t", what.mnemonic, itrace_category_name(what.category),
		       what.target);
		print_registers(&what.read);
		print_registers(&what.written);
		puts(line);
	}
	return 0;
}
