// SPDX-License-Identifier: GPL-2.0
/* Rewrites a marker's AT&T operands for the module, which knows no symbols. */
#include <ctype.h>
#include <inttypes.h>

#include "resolve/operands.h"
#include "resolve/symbols.h"

#define REGISTER	"%([re]?([abcd]x|[sb]p|[sd]i)|[abcd][lh]|([sb]p|[sd]i)l|r([89]|1[0-5])[dwb]?)"
#define ADDRESSING	"\\((" REGISTER ")?(," REGISTER "(,[1248])?)?\\)"

struct sum {
	int64_t value;
	bool has_symbol;
};

static struct operand_form register_part = { .pattern = "^(" REGISTER "|" ADDRESSING ")$" };

/* The source file of the code at @address, if a local symbol tells */
static const char *source_at(struct image *image, uint64_t address)
{
	const struct symbol *symbol;

	for_each_item(symbol, image_symbols(image)) {
		if (symbol_is_code(symbol) && address - symbol->address < symbol->size &&
		    symbol->source)
			return symbol->source;
	}
	return NULL;
}

/* Counts, up to 2, the addresses that have @name, in the file @source if that is not NULL. */
static int find_symbol(struct image *image, const char *name, const char *source,
		       uint64_t *address)
{
	const struct symbol *symbol;
	int count = 0;

	for_each_item(symbol, image_symbols(image)) {
		if (symbol->kind == SYMBOL_THREAD_LOCAL || strcmp(symbol->name, name) != 0 ||
		    (source && (!symbol->source || strcmp(symbol->source, source) != 0)))
			continue;
		if (count && *address != symbol->address)
			return 2;
		*address = symbol->address;
		count = 1;
	}
	return count;
}

/* This and the following return NULL, or why they failed. */
static const char *add_symbol(struct sum *sum, struct image *image, uint64_t site, const char *name)
{
	uint64_t address = 0;
	int count = find_symbol(image, name, NULL, &address);

	if (!count)
		return "its symbol is not in the symbol table";
	if (count > 1 && find_symbol(image, name, source_at(image, site), &address) != 1)
		return "several symbols have that name";
	sum->value += address;
	sum->has_symbol = true;
	return NULL;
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
		} else if (!*term || minus || sum->has_symbol || strpbrk(term, "@%:")) {
			problem = "itrace does not know that form";
		} else {
			problem = add_symbol(sum, image, site, term);
		}
		free(term);
	}
	return problem;
}

static const char *rewrite_operand(FILE *out, struct image *image, uint64_t site, const char *text)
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
	if (from_site && !sum.has_symbol)
		return "it counts from no instruction";
	if (!from_site && sum.has_symbol && image->header.e_type != ET_EXEC)
		return "it needs the absolute address of a symbol that moves";

	if (registers != text)
		fprintf(out, "%s%" PRId64, immediate ? "$" : "",
			(int64_t)(sum.value - (from_site ? site : 0)));
	fputs(registers, out);
	return NULL;
}

/* Nothing is mapped at 0. */
const struct operand_syntax operands_x86 = { rewrite_operand, "1@0" };
