// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "resolve/declared.h"

/* Bounds the chains of references, whatever the file holds. */
#define LINKS_MAX	16

static bool follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), to);
}

/* The DIE that stands in its class or namespace */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int i = 0; i < LINKS_MAX; i++) {
		if (!follow(&die, DW_AT_abstract_origin, &die) &&
		    !follow(&die, DW_AT_specification, &die))
			break;
	}
	return die;
}

static void print_qualified(FILE *out, Dwarf_Die *die)
{
	Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes_die(die, &scopes);

	/* The first scope is the DIE itself, and the last its unit. */
	for (int i = count - 2; i > 0; i--) {
		if (dwarf_diename(&scopes[i]))
			fprintf(out, "%s::", dwarf_diename(&scopes[i]));
	}
	fputs(dwarf_diename(die) ?: "", out);
	free(scopes);
}

/* GCC and the demangler spell these differently. */
static const char *base_type_name(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "long unsigned int", "unsigned long" },
		{ "long long int", "long long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcmp(name, spellings[i][0]))
			return spellings[i][1];
	}
	return name;
}

/* That of @die. A parameter's own qualifiers are no part of its function's name. */
static void print_type(FILE *out, Dwarf_Die *die, bool qualifiers, int links)
{
	const char *suffix = "";
	Dwarf_Die type;

	if (links > LINKS_MAX || !follow(die, DW_AT_type, &type)) {
		fputs("void", out);
		return;
	}
	switch (dwarf_tag(&type)) {
	case DW_TAG_base_type:
		fputs(base_type_name(dwarf_diename(&type) ?: ""), out);
		return;
	case DW_TAG_const_type:
		suffix = qualifiers ? " const" : "";
		break;
	case DW_TAG_volatile_type:
		suffix = qualifiers ? " volatile" : "";
		break;
	case DW_TAG_pointer_type:
		suffix = "*";
		break;
	case DW_TAG_reference_type:
		suffix = "&";
		break;
	case DW_TAG_rvalue_reference_type:
		suffix = "&&";
		break;
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		break;
	default:
		print_qualified(out, &type);
		return;
	}
	print_type(out, &type, qualifiers || *suffix, links + 1);
	fputs(suffix, out);
}

static void print_parameters(FILE *out, Dwarf_Die *function)
{
	const char *separator = "";
	Dwarf_Die die;

	fputc('(', out);
	for (int end = dwarf_child(function, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter ||
		    dwarf_hasattr(&die, DW_AT_artificial))
			continue;
		fputs(separator, out);
		print_type(out, &die, false, 0);
		separator = ",";
	}
	fputc(')', out);
}

/* GCC gives no mangled name to a C++ function that other files cannot call. */
static bool has_source_name(Dwarf_Die *declaration, const struct wanted_name *wanted)
{
	const char *own = dwarf_diename(declaration);
	char *name;
	size_t size;
	FILE *out;
	bool same;

	/* Finding the scopes is slow. */
	if (!own || (!wanted->glob &&
		     !memmem(wanted->name, strlen(wanted->name), own, strcspn(own, "< "))))
		return false;
	out = need(open_memstream(&name, &size));
	print_qualified(out, declaration);
	fflush(out);
	same = source_name_is(name, wanted);
	print_parameters(out, declaration);
	fclose(out);
	same = same || source_name_is(name, wanted);
	free(name);
	return same;
}

/* dwarf_decl_file() of elfutils 0.188 aborts on split DWARF. */
const char *declared_file(Dwarf_Die function)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static bool is_file(const char *path, const char *wanted)
{
	return path && !strcmp(basename(path), basename(wanted));
}

/* That which was compiled, as for symbols, or the header that holds it */
static bool is_from(Dwarf_Die *function, Dwarf_Die *declaration, const char *source)
{
	Dwarf_Die unit;

	return is_file(declared_file(*function), source) ||
	       (dwarf_diecu(declaration, &unit, NULL, NULL) &&
		is_file(dwarf_diename(&unit), source));
}

static const char *linkage_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) &&
	    !dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
		return NULL;
	return dwarf_formstring(&attribute);
}

bool declared_as(const struct wanted_name *wanted, Dwarf_Die function)
{
	struct symbol symbol = { .name = linkage_name(&function) };
	Dwarf_Die declaration = declaration_of(function);

	if (wanted->source)
		symbol.source = basename(wanted->source);
	return (symbol.name ? symbol_is(&symbol, wanted) : has_source_name(&declaration, wanted)) &&
	       (!wanted->source || is_from(&function, &declaration, wanted->source));
}
