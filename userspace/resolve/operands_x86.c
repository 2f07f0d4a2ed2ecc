// SPDX-License-Identifier: GPL-2.0
/* Rewrites a marker's AT&T operands for the module, which knows no symbols. */
#include <ctype.h>
#include <inttypes.h>

#include "resolve/operands.h"
#include "resolve/referent.h"

#define REGISTER	"%([re]?([abcd]x|[sb]p|[sd]i)|[abcd][lh]|([sb]p|[sd]i)l|r([89]|1[0-5])[dwb]?)"
#define ADDRESSING	"\\((" REGISTER ")?(," REGISTER "(,[1248])?)?\\)"

struct sum {
	int64_t value;
	bool has_symbol;
	bool is_thread_local;	/* the symbol stands for an offset, not an address */
};

static struct operand_form register_part = { .pattern = "^(" REGISTER "|" ADDRESSING ")$" };

static bool is_program(const struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(image->file.elf, &section, &header, SHT_DYNAMIC);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			return true;
	}
	return image->header.e_type == ET_EXEC;
}

/* How far below the thread pointer a program's block of thread-local variables begins */
static uint64_t tls_distance(const struct image *image)
{
	GElf_Phdr tls;

	for (int i = 0; gelf_getphdr(image->file.elf, i, &tls); i++) {
		if (tls.p_type == PT_TLS)
			return tls.p_memsz + (-(tls.p_vaddr + tls.p_memsz) & (MAX(tls.p_align, 1) - 1));
	}
	return 0;
}

/* The linker rewrites a program's code so that "dtpoff" too counts from the thread pointer. */
static const char *add_tls_origin(struct sum *sum, const struct image *image, const char *kind)
{
	bool from_block = !strcasecmp(kind, "dtpoff");

	if (!from_block && strcasecmp(kind, "ntpoff") != 0 &&
	    (strcasecmp(kind, "tpoff") != 0 || image->header.e_machine != EM_X86_64))
		return "itrace does not know that form";
	sum->is_thread_local = true;
	if (is_program(image))
		sum->value -= tls_distance(image);
	else if (!from_block)
		return "the offset of a library's thread-local variable is not known";
	return NULL;
}

/* NAME or NAME@KIND. This and the following return NULL, or why they failed. */
static const char *add_symbol(struct sum *sum, struct image *image, uint64_t site, char *term)
{
	const char *name = strsep(&term, "@");
	const char *problem = term ? add_tls_origin(sum, image, term) : NULL;
	uint64_t address = 0;

	problem = problem ?: find_referent(image, site, name, term, &address);
	sum->value += address;
	sum->has_symbol = true;
	return problem;
}

/* Adds up numbers and at most one symbol. */
static const char *evaluate(struct sum *sum, struct image *image, uint64_t site, const char *text,
			    const char *end)
{
	const char *problem = NULL;

	while (text < end && !problem) {
		bool minus = *text == '-';
		char *term, *rest;

		text += minus || *text == '+';
		term = need(strndup(text, MIN(strcspn(text, "+-"), (size_t)(end - text))));
		text += strlen(term);
		if (isdigit((unsigned char)*term)) {
			uint64_t number = strtoull(term, &rest, 0);

			sum->value += minus ? -number : number;
			problem = *rest ? "it has a malformed number" : NULL;
		} else if (!*term || minus || sum->has_symbol || strpbrk(term, "%:")) {
			problem = "itrace does not know that form";
		} else {
			problem = add_symbol(sum, image, site, term);
		}
		free(term);
	}
	return problem;
}

static const char *rewrite_plain(FILE *out, struct image *image, uint64_t site, const char *text)
{
	bool immediate = *text == '$';
	const char *registers = *text == '%' ? text : strchrnul(text, '(');
	bool from_site = !strcasecmp(registers, "(%rip)");
	struct sum sum = {};
	const char *problem;

	if (!text[immediate] || (immediate && *registers))
		return "itrace does not know that form";
	if (*registers && !from_site && !operand_has_form(registers, &register_part))
		return "only general registers can be read";
	problem = evaluate(&sum, image, site, text + immediate, registers);
	if (problem)
		return problem;
	if (from_site && (!sum.has_symbol || sum.is_thread_local))
		return "it counts from no instruction";
	if (!from_site && sum.has_symbol && !sum.is_thread_local && image->header.e_type != ET_EXEC)
		return "it needs the absolute address of a symbol that moves";

	if (registers != text)
		fprintf(out, "%s%" PRId64, immediate ? "$" : "",
			(int64_t)(sum.value - (from_site ? site : 0)));
	fputs(registers, out);
	return NULL;
}

static const char *rewrite_operand(FILE *out, struct image *image, uint64_t site, const char *text)
{
	static struct operand_form segment = { .pattern = "^%[fg]s:[^%$]" };
	size_t length = operand_has_form(text, &segment) ? strlen("%fs:") : 0;

	fwrite(text, 1, length, out);
	return rewrite_plain(out, image, site, text + length);
}

/* Nothing is mapped at 0. */
const struct operand_syntax operands_x86 = { rewrite_operand, "1@0" };
