// SPDX-License-Identifier: GPL-2.0
#include "cli/import/kcore.h"
#include "lib/record/writer.h"
#include "lib/symbols/kallsyms.h"
#include "support/list.h"

/* Longer ones fill trampolines, which are not in the copy. */
#define POKE_MAX	32

struct poke {
	uint64_t address;
	struct dated at;
	size_t size;
	uint8_t bytes[POKE_MAX];
};

void kcore_add_poke(struct kcore *kcore, struct dated at, uint64_t address, struct bytes bytes)
{
	struct poke *poke;

	if (!bytes.size || bytes.size > POKE_MAX)
		return;
	poke = append(&kcore->pokes, struct poke);
	*poke = (struct poke){ .address = address, .at = at, .size = bytes.size };
	memcpy(poke->bytes, bytes.data, bytes.size);
	*append(&kcore->poke_times, uint64_t) = at.time;
}

static int compare_pokes(const void *left, const void *right)
{
	const struct poke *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_dated(&a->at, &b->at);
}

static void embed_symbols(int folder, struct itrace_writer *writer)
{
	char *path = text_of("/proc/self/fd/%d/kcore_dir/kallsyms", folder);
	struct vector symbols = {};

	if (kallsyms_encode_file(&symbols, path))
		say("warning: no symbols for the kernel: the recording's kcore_dir/kallsyms is missing or has no addresses");
	else
		check(writer_add_symbols(writer, SECTION_KERNEL, &symbols));
	free(symbols.items);
	free(path);
}

void kcore_open(struct kcore *kcore, int folder, struct itrace_writer *writer)
{
	struct elf_file file = { .fd = -1 };
	GElf_Phdr segment;

	vector_sort(&kcore->pokes, sizeof(struct poke), compare_pokes);
	vector_sort(&kcore->poke_times, sizeof(uint64_t), compare_addresses);
	if (folder < 0)
		return;
	if (elf_file_open(&file, folder, "kcore_dir/kcore")) {
		say("warning: the recording's kcore_dir/kcore cannot be used: %s", itrace_error());
		return;
	}
	for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_filesz <= ~segment.p_vaddr)
			*append(&kcore->segments, struct mapped) = (struct mapped){
				.start = segment.p_vaddr,
				.end = segment.p_vaddr + segment.p_filesz,
				.offset = segment.p_offset,
				.binary = &kcore->binary,
			};
	}
	binary_attach(&kcore->binary, file.fd, file.status.st_size);
	kcore->binary.sought = true;
	file.fd = -1;
	elf_file_close(&file);
	embed_symbols(folder, writer);
}

struct mapped_answer kcore_find(const struct kcore *kcore, uint64_t address)
{
	struct mapped_answer answer = { .end = UINT64_MAX };
	const struct mapped *segment;

	for_each_item(segment, &kcore->segments) {
		if (mapped_holds(segment, address, &answer))
			answer.mapping = segment;
	}
	return answer;
}

void kcore_apply_pokes(const struct kcore *kcore, uint64_t time, uint64_t address, uint8_t *code,
		       size_t size)
{
	const struct poke *pokes = kcore->pokes.items;

	for (size_t i = count_up_to(&kcore->pokes, sizeof(*pokes), address - POKE_MAX);
	     i < kcore->pokes.count && pokes[i].address < address + size; i++) {
		for (size_t k = 0; k < pokes[i].size && pokes[i].at.time <= time; k++) {
			if (pokes[i].address + k - address < size)
				code[pokes[i].address + k - address] = pokes[i].bytes[k];
		}
	}
}
