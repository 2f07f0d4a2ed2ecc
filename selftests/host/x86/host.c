// SPDX-License-Identifier: GPL-2.0
/* Stands in for the module around the interpreter. */

#include <asm/cpufeature.h>
#include <asm/processor-flags.h>

#include "host.h"

#define CACHE_EXTENTS	16
#define CACHE_BUCKETS	(1 << 18)

struct itrace_cache host_cache;

static ATTRIBUTE(constructor) void start_cache(void)
{
	static u64 extents[CACHE_EXTENTS][ITRACE_EXTENT_SIZE / sizeof(u64)];
	static struct itrace_block *buckets[CACHE_BUCKETS];

	itrace_cache_set_index(&host_cache, buckets, CACHE_BUCKETS);
	for (int i = 0; i < CACHE_EXTENTS; i++)
		itrace_cache_add_extent(&host_cache, extents[i]);
}

static bool may(const struct host_memory *memory, u64 addr, u64 size, enum x86_right right)
{
	u64 offset = addr - memory->start;

	return offset >= (right == X86_MAY_WRITE ? memory->read_only : 0) && size <= memory->size &&
	       offset <= memory->size - size;
}

bool x86_mem_refill(struct x86_mem *mem, u64 addr, unsigned int size, enum x86_right right)
{
	struct host_machine *machine = (void *)mem - offsetof(struct host_machine, cpu.mem);
	struct x86_tlb_entry *entry = x86_tlb_entry(mem, addr);
	u64 page = addr & PAGE_MASK;

	mem->walks++;
	entry->pfn = page >> PAGE_SHIFT;
	for (unsigned int i = 0; i < X86_NR_RIGHTS; i++)
		entry->tags[i] = may(&machine->memory, page, PAGE_SIZE, i) ? page | mem->epoch : 0;
	return may(&machine->memory, addr, size, right) &&
	       (right != X86_MAY_WRITE || entry->pfn != mem->code_pfn);
}

void machine_start(struct host_machine *machine, const struct x86_regs *regs,
		   const struct host_memory *memory)
{
	struct x86_mem *mem = &machine->cpu.mem;

	if (++mem->epoch == PAGE_SIZE) {
		memset(mem->tlb, 0, sizeof(mem->tlb));
		mem->epoch = 1;
	}
	mem->user.offset = (u64)memory->bytes - memory->start;
	mem->user.flushed = NULL;
	mem->code_pfn = -1;
	machine->cpu.regs = *regs;
	machine->memory = *memory;
	machine->mxcsr = MXCSR_DEFAULT;
	machine->journal.cache = &host_cache;
	machine->journal.span = 0;
	machine->journal.ceiling = U64_MAX;
	machine->journal.limit = ITRACE_CHAIN_INSNS;
}

struct itrace_block *add_block(const u8 *code, unsigned int size, u64 ip, unsigned int options,
			       bool in_place)
{
	struct itrace_draft *draft = &host_cache.draft;

	if (!boot_cpu_has(X86_FEATURE_AVX2))
		options |= X86_TRANSLATE_NO_VECTORS;
	x86_translate(code, size, ip, options, draft);
	if (in_place)
		memcpy(draft->grains, code - ip % ITRACE_CODE_GRAIN,
		       itrace_grains_size(ip, draft->code_size));
	else
		memcpy(itrace_draft_code(draft, ip), code, draft->code_size);
	return itrace_cache_add(&host_cache, ip, 0, 0);
}

unsigned int run_chain(struct host_machine *machine, struct itrace_block *block)
{
	const u32 own_mxcsr = MXCSR_DEFAULT;

	x86_cpu_begin(&machine->cpu);
	asm volatile("ldmxcsr %0" : : "m" (machine->mxcsr) : "memory");
	x86_execute(&machine->cpu, block, &machine->journal);
	asm volatile("stmxcsr %0; ldmxcsr %1" : "=m" (machine->mxcsr) : "m" (own_mxcsr) : "memory");
	x86_cpu_end(&machine->cpu);
	return itrace_tallied(machine->journal.tally, ITRACE_TALLY_INSN);
}

unsigned int run_block(struct host_machine *machine, struct itrace_block *block)
{
	/* No block has this span, so none follows. */
	machine->journal.span = 1;
	return run_chain(machine, block);
}

const struct itrace_site *result_site(const struct itrace_block *block, unsigned int index)
{
	const struct itrace_site *end = block->sites + itrace_block_sites(block, index + 1);

	return block->insns[index].nr_sites && end[-1].result ? end - 1 : NULL;
}

bool result_matches(const struct itrace_site *site, const u64 *data, const struct x86_regs *after)
{
	u64 flags = (after->flags & 0xff) | (after->flags & X86_EFLAGS_OF ? 0x100 : 0);

	return site->size == sizeof(u64) && !site->store &&
	       data[0] == (site->result & ITRACE_RESULT_FLAGS ? flags : 0) &&
	       data[1] == (site->result & ITRACE_RESULT_REGISTER ? after->gpr[site->result & 15] : 0);
}

bool sites_match(const struct itrace_block *block, unsigned int index, const u64 **data,
		 const struct itrace_accesses *accesses, bool values)
{
	const struct itrace_site *site = block->sites;
	unsigned int results = !!result_site(block, index), bytes = results * sizeof(u64);

	if (accesses->unknown || accesses->count + results != block->insns[index].nr_sites)
		return false;
	while (index--)
		site += block->insns[index].nr_sites;
	for (unsigned int i = 0; i < accesses->count; i++, site++) {
		const struct itrace_access *access = &accesses->list[i];

		if (access->addr != **data || access->size != site->size ||
		    access->flags != (site->store ? ITRACE_ACCESS_STORE : 0) ||
		    (values && memcmp(*data + 1, access->value, access->size)))
			return false;
		*data += 1 + (site->size + sizeof(u64) - 1) / sizeof(u64);
		bytes += site->size;
	}
	return accesses->count + results <= ITRACE_INSN_SITES && bytes <= ITRACE_INSN_DATA;
}
