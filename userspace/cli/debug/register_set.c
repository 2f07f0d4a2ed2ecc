// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "cli/debug/register_set.h"
#include "formats/print.h"

enum source {
	UNRECORDED,
	INTEGER,
	VECTOR,
	/* gdb has a register whole or not at all, and most instructions leave a flag undefined. */
	ALL_FLAGS,
	FLAGS_SET,
	FLAGS_UNKNOWN,
};

/* A register, or several whose names have a number between a prefix and a suffix */
struct family {
	const char *name;
	const char *type;
	uint8_t size;
	enum source source;
	uint8_t number;		/* the source's, for the first */
	uint8_t count;		/* 0 for one without a number */
	const char *suffix;
	uint8_t offset;		/* within a vector */
};

#define ONE(name_, type_, size_, ...) \
	{ .name = name_, .type = type_, .size = size_, __VA_ARGS__ }
#define GENERAL(name, type, which) \
	ONE(name, type, 8, .source = INTEGER, .number = ITRACE_X86_##which)
#define VECTORS(name, type, size, first, count_, ...) \
	ONE(name, type, size, .source = VECTOR, .number = first, .count = count_, __VA_ARGS__)

static const struct family core[] = {
	GENERAL("rax", "int64", RAX), GENERAL("rbx", "int64", RBX),
	GENERAL("rcx", "int64", RCX), GENERAL("rdx", "int64", RDX),
	GENERAL("rsi", "int64", RSI), GENERAL("rdi", "int64", RDI),
	GENERAL("rbp", "data_ptr", RBP), GENERAL("rsp", "data_ptr", RSP),
	ONE("r", "int64", 8, .source = INTEGER, .number = ITRACE_X86_R8, .count = 8),
	GENERAL("rip", "code_ptr", RIP),
	ONE("eflags", "i386_eflags", 4, .source = ALL_FLAGS),
	ONE("cs", "int32", 4), ONE("ss", "int32", 4), ONE("ds", "int32", 4),
	ONE("es", "int32", 4), ONE("fs", "int32", 4), ONE("gs", "int32", 4),
	ONE("st", "i387_ext", 10, .count = 8),
	ONE("fctrl", "int", 4), ONE("fstat", "int", 4), ONE("ftag", "int", 4), ONE("fiseg", "int", 4),
	ONE("fioff", "int", 4), ONE("foseg", "int", 4), ONE("fooff", "int", 4), ONE("fop", "int", 4),
	{}
};

static const struct family sse[] = { VECTORS("xmm", "vec128", 16, 0, 16), ONE("mxcsr", "int", 4), {} };
static const struct family system_call[] = { ONE("orig_rax", "int", 8), {} };

static const struct family segments[] = {
	GENERAL("fs_base", "int", FS_BASE), GENERAL("gs_base", "int", GS_BASE), {}
};

static const struct family avx[] = {
	VECTORS("ymm", "uint128", 16, 0, 16, .suffix = "h", .offset = 16), {}
};

static const struct family avx512[] = {
	VECTORS("xmm", "vec128", 16, 16, 16),
	VECTORS("ymm", "uint128", 16, 16, 16, .suffix = "h", .offset = 16),
	ONE("k", "uint64", 8, .count = 8),
	VECTORS("zmm", "v2ui128", 32, 0, 32, .suffix = "h", .offset = 32),
	{}
};

static const struct family flags[] = {
	ONE("eflags_set", "i386_eflags", 4, .source = FLAGS_SET),
	ONE("eflags_unknown", "i386_eflags", 4, .source = FLAGS_UNKNOWN),
	{}
};

static void print_flag_type(FILE *out)
{
	static const char *const names[] = {
		"CF", NULL, "PF", NULL, "AF", NULL, "ZF", "SF", "TF", "IF", "DF", "OF",
		NULL, NULL, "NT", NULL, "RF", "VM", "AC", "VIF", "VIP", "ID",
	};

	print(out, "<flags id='i386_eflags' size='4'><field name='' start='1' end='1'/>");
	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++) {
		if (names[bit])
			fprintf(out, "<field name='%s' start='%zu' end='%zu'/>", names[bit], bit, bit);
	}
	print(out, "</flags>\n");
}

static void print_vector_types(FILE *out)
{
	static const struct {
		const char *name;
		const char *element;
		int count;
	} views[] = {
		{ "v4_float", "ieee_single", 4 }, { "v2_double", "ieee_double", 2 },
		{ "v16_int8", "int8", 16 }, { "v8_int16", "int16", 8 },
		{ "v4_int32", "int32", 4 }, { "v2_int64", "int64", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		fprintf(out, "<vector id='%s' type='%s' count='%d'/>", views[i].name, views[i].element,
			views[i].count);
	print(out, "<vector id='v2ui128' type='uint128' count='2'/><union id='vec128'>");
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		fprintf(out, "<field name='%s' type='%s'/>", views[i].name, views[i].name);
	print(out, "<field name='uint128' type='uint128'/></union>\n");
}

static const struct feature {
	const char *name;
	const struct family *families;
	void (*print_types)(FILE *out);
} features[] = {
	{ "org.gnu.gdb.i386.core", core, print_flag_type },
	{ "org.gnu.gdb.i386.sse", sse, print_vector_types },
	{ "org.gnu.gdb.i386.linux", system_call, NULL },
	{ "org.gnu.gdb.i386.segments", segments, NULL },
	{ "org.gnu.gdb.i386.avx", avx, NULL },
	{ "org.gnu.gdb.i386.avx512", avx512, print_vector_types },
	{ "itrace.flags", flags, print_flag_type },
};

static void describe_family(FILE *out, const struct family *family)
{
	for (int i = 0; i < MAX(family->count, 1); i++) {
		fprintf(out, "<reg name='%s", family->name);
		if (family->count)
			fprintf(out, "%d%s", family->number + i, family->suffix ?: "");
		fprintf(out, "' bitsize='%d' type='%s'/>\n", 8 * family->size, family->type);
	}
}

void print_description(FILE *out)
{
	print(out, "<?xml version='1.0'?>\n<!DOCTYPE target SYSTEM 'gdb-target.dtd'>\n");
	print(out, "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>\n");
	for (const struct feature *each = features; each < features + ARRAY_SIZE(features); each++) {
		fprintf(out, "<feature name='%s'>\n", each->name);
		if (each->print_types)
			each->print_types(out);
		for (const struct family *family = each->families; family->name; family++)
			describe_family(out, family);
		print(out, "</feature>\n");
	}
	print(out, "</target>\n");
}

static bool integer_of(const struct snapshot *snapshot, const struct family *family, int index,
		       uint64_t *value)
{
	if (family->source == INTEGER)
		return snapshot_value(snapshot, family->number + index, value);
	if (family->source == UNRECORDED || !snapshot_value(snapshot, ITRACE_X86_FLAGS, value))
		return false;
	if (family->source == FLAGS_UNKNOWN)
		*value = snapshot->regs.flags_unknown;
	return family->source != ALL_FLAGS || !snapshot->regs.flags_unknown;
}

static void print_register(FILE *out, const struct snapshot *snapshot, const struct family *family,
			   int index)
{
	const uint8_t *bytes = NULL;
	uint64_t value;

	if (family->source == VECTOR) {
		const struct itrace_vector *vector = &snapshot->vectors[family->number + index];

		if (!(~vector->known >> family->offset & ((UINT64_C(1) << family->size) - 1)))
			bytes = vector->bytes + family->offset;
	} else if (integer_of(snapshot, family, index, &value)) {
		value = htole64(value);
		bytes = (const uint8_t *)&value;
	}
	if (bytes)
		print_bytes(out, bytes, family->size);
	for (int i = 0; !bytes && i < family->size; i++)
		print(out, "xx");
}

bool print_registers(FILE *out, const struct snapshot *snapshot, uint64_t number)
{
	uint64_t count = 0;

	for (const struct feature *each = features; each < features + ARRAY_SIZE(features); each++) {
		for (const struct family *family = each->families; family->name; family++) {
			for (int i = 0; i < MAX(family->count, 1); i++, count++) {
				if (number == USUAL_REGISTERS || number == count)
					print_register(out, snapshot, family, i);
			}
		}
		if (number == USUAL_REGISTERS && each->families == segments)
			return true;
	}
	return number < count;
}
