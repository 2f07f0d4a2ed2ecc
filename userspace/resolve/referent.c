// SPDX-License-Identifier: GPL-2.0
#include "lib/arch/x86.h"
#include "resolve/globals.h"
#include "resolve/referent.h"

/* Whether the file that the code at @site was compiled from uses @symbol */
typedef bool witness_fn(struct image *image, uint64_t site, const struct symbol *symbol);

static const struct symbol *function_at(struct image *image, uint64_t address)
{
	const struct symbol *function = function_before(image, address);

	return function && address < symbol_end(image, function) ? function : NULL;
}

static bool refers_to(const struct decoded *decoded, uint64_t address, const struct symbol *symbol)
{
	for (int i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		ZyanU64 target;

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.segment == ZYDIS_REGISTER_DS &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded->insn, operand, address, &target)) &&
		    target - symbol->address < symbol->size &&
		    /* The end of one array can be the start of the next. */
		    (decoded->insn.mnemonic != ZYDIS_MNEMONIC_LEA || symbol->size <= sizeof(long)))
			return true;
	}
	return false;
}

/* No other file's code can name a static variable. */
static bool function_refers_to(struct image *image, uint64_t site, const struct symbol *symbol)
{
	const struct symbol *function = function_at(image, site);
	bool is_32 = image->header.e_machine == EM_386;
	struct decoded decoded;
	ZydisDecoder decoder;

	if (!function || symbol->kind == SYMBOL_THREAD_LOCAL)
		return false;
	ZydisDecoderInit(&decoder, is_32 ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32 ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	for (uint64_t at = function->address, end = symbol_end(image, function); at < end;
	     at += decoded.insn.length) {
		uint8_t code[ITRACE_INSN_MAX];
		size_t size = image_read(image, at, code, sizeof(code));

		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &decoded.insn,
							 decoded.operands)))
			break;
		if (refers_to(&decoded, at, symbol))
			return true;
	}
	return false;
}

/* The symbol table gives the file of a local function. */
static bool shares_source(struct image *image, uint64_t site, const struct symbol *symbol)
{
	const struct symbol *function = function_at(image, site);

	return function && function->source && symbol->source &&
	       !strcmp(function->source, symbol->source);
}

/* Counts, up to 2, the values of the symbols that @witness, if any, speaks for. */
static int count_values(struct image *image, uint64_t site, const struct vector *symbols,
			witness_fn *witness, uint64_t *value)
{
	const struct symbol *symbol;
	int count = 0;

	for_each_item(symbol, symbols) {
		if (witness && !witness(image, site, symbol))
			continue;
		if (count && *value != symbol->address)
			return 2;
		*value = symbol->address;
		count = 1;
	}
	return count;
}

const char *find_referent(struct image *image, uint64_t site, const char *name, bool thread_local,
			  uint64_t *value)
{
	static witness_fn *const witnesses[] = {
		NULL, unit_has_variable, function_refers_to, shares_source,
	};
	struct vector symbols = {};
	const struct symbol *symbol;
	bool found = false;

	for_each_item(symbol, image_symbols(image)) {
		if ((symbol->kind == SYMBOL_THREAD_LOCAL) == thread_local &&
		    !strcmp(symbol->name, name))
			*append(&symbols, struct symbol) = *symbol;
	}
	if (!symbols.count)
		return "its symbol is not in the symbol table";
	for (size_t i = 0; i < ARRAY_SIZE(witnesses) && !found; i++)
		found = count_values(image, site, &symbols, witnesses[i], value) == 1;
	free(symbols.items);
	return found ? NULL : "several symbols have that name, and only debug information (-g) can tell which is meant";
}
