// SPDX-License-Identifier: LGPL-2.1
/*
 * LLVM is loaded at its first use, since that takes longer than most commands
 * do. Its C interface is stable, so building needs none of its files.
 */
#include <dlfcn.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "lib/arch/llvm.h"

/* Only the development packages have a name without a version. There are two releases a year. */
#define OLDEST_VERSION	14
#define LAST_VERSION	60

/* A context serves one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
	bool tried;
	void *library;
	void *(*create)(const char *triple, const char *cpu, const char *features, void *info,
			int tag_type, void *get_operand, void *find_symbol);
	int (*set_options)(void *context, uint64_t options);
	size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t ip,
			      char *text, size_t text_size);
	void (*parse_options)(int argc, const char *const *argv, const char *overview);
} llvm;

/* The newest, as it knows the most instructions */
static void *open_library(void)
{
	static const struct {
		const char *before, *after;
	} names[] = { { ".so.", ".1" }, { "-", ".so.1" }, { "-", ".so" }, { ".so.", "" } };

	for (int version = LAST_VERSION; version >= OLDEST_VERSION; version--) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			char name[32];
			void *library;

			snprintf(name, sizeof(name), "libLLVM%s%d%s", names[i].before, version,
				 names[i].after);
			library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
			if (library)
				return library;
		}
	}
	return NULL;
}

static bool load(void)
{
	/* POWER's registers would otherwise be bare numbers. */
	static const char *const options[] = { "libitrace", "-ppc-reg-with-percent-prefix" };
	void *library;

	if (llvm.tried)
		return llvm.library;
	llvm.tried = true;
	library = open_library();
	if (!library)
		return false;
	llvm.create = dlsym(library, "LLVMCreateDisasmCPUFeatures");
	llvm.set_options = dlsym(library, "LLVMSetDisasmOptions");
	llvm.disassemble = dlsym(library, "LLVMDisasmInstruction");
	llvm.parse_options = dlsym(library, "LLVMParseCommandLineOptions");
	if (!llvm.create || !llvm.set_options || !llvm.disassemble || !llvm.parse_options)
		return false;
	llvm.parse_options(ARRAY_SIZE(options), options, NULL);
	llvm.library = library;
	return true;
}

static void *context_for(struct llvm_target *target)
{
	static const char *const parts[] = { "TargetInfo", "TargetMC", "Disassembler" };

	if (target->context || !load())
		return target->context;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		void (*initialize)(void);
		char name[64];

		snprintf(name, sizeof(name), "LLVMInitialize%s%s", target->name, parts[i]);
		initialize = dlsym(llvm.library, name);
		if (!initialize)
			return NULL;
		initialize();
	}
	target->context = llvm.create(target->triple, target->cpu, target->features, NULL, 0, NULL,
				      NULL);
	if (target->context)
		llvm.set_options(target->context, target->options);
	return target->context;
}

const char *llvm_lacking(void)
{
	bool loaded;

	pthread_mutex_lock(&lock);
	loaded = load();
	pthread_mutex_unlock(&lock);
	return loaded ? NULL : "libLLVM";
}

const char *llvm_keep(const char *mnemonic)
{
	static struct table known;
	struct bytes *entry;

	pthread_mutex_lock(&lock);
	entry = table_get(&known, mnemonic, strlen(mnemonic) + 1, sizeof(*entry));
	pthread_mutex_unlock(&lock);
	return entry ? (const char *)entry->data : NULL;
}

bool llvm_decode(struct llvm_target *target, const struct itrace_insn *insn, struct assembly *out)
{
	char line[sizeof(out->operands)], *mnemonic, *rest;
	size_t length = 0;

	pthread_mutex_lock(&lock);
	if (context_for(target))
		length = llvm.disassemble(target->context, insn->bytes, insn->length, insn->ip,
					  line, sizeof(line));
	pthread_mutex_unlock(&lock);
	mnemonic = length && length == insn->length ? strtok_r(line, " \t", &rest) : NULL;
	if (!mnemonic)
		return false;
	*out = (struct assembly){ .mnemonic = llvm_keep(mnemonic) };
	strcpy(out->operands, rest + strspn(rest, " \t"));
	return out->mnemonic;
}

int llvm_print(const struct assembly *assembly, const char *label, char *text, size_t size)
{
	const char *operands = assembly->operands, *last = strrchr(operands, ' ');
	char address[sizeof("0x") + 16];

	if (!assembly->direct)
		return snprintf(text, size, "%s%s%s", assembly->mnemonic, *operands ? " " : "",
				operands);
	snprintf(address, sizeof(address), "0x%" PRIx64, assembly->target);
	return snprintf(text, size, "%s %.*s%s", assembly->mnemonic,
			last ? (int)(last + 1 - operands) : 0, operands, label ?: address);
}

bool mnemonic_matches(const struct assembly *assembly, const char *pattern)
{
	return !fnmatch(pattern, assembly->mnemonic, FNM_EXTMATCH);
}

enum itrace_category category_by_rules(const struct assembly *assembly,
				       const struct category_rule *rules)
{
	while (rules->pattern && !mnemonic_matches(assembly, rules->pattern))
		rules++;
	return rules->category;
}
