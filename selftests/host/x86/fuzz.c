// SPDX-License-Identifier: GPL-2.0
/* A libFuzzer target: the input is a machine state, followed by code. */

#include <assert.h>
#include <errno.h>
#include <asm/processor.h>
#include <asm/processor-flags.h>

#include "block/budget.h"
#include "fuzz.h"

/* At address 0, so that small numbers are valid addresses. */
#define MEMORY_SIZE	512
#define READ_ONLY	32
#define IP		0x100

struct machine {
	struct host_machine host;
	u8 bytes[MEMORY_SIZE];
};

static struct x86_regs *start(struct machine *m, const struct input *input)
{
	struct x86_regs regs = {
		.ip = IP,
		.flags = input->flags,
		.seg_base = { [X86_FS] = input->fs_base, [X86_GS] = input->gs_base },
	};

	memcpy(regs.gpr, input->gpr, sizeof(input->gpr));
	machine_start(&m->host, &regs,
		      &(struct host_memory) { m->bytes, 0, MEMORY_SIZE, READ_ONLY });
	for (unsigned int i = 0; i < MEMORY_SIZE; i += sizeof(input->gpr))
		memcpy(m->bytes + i, input->gpr, sizeof(input->gpr));
	memcpy(&m->host.cpu.slots[SLOT_VECTORS], m->bytes, X86_VECTOR_SLOTS * sizeof(u64));
	return &m->host.cpu.regs;
}

static void check_decode(const u8 *code, size_t size, bool long_mode, const struct input *input)
{
	struct itrace_accesses accesses;
	struct x86_insn insn, again;
	struct x86_regs first, *regs;
	static struct machine m;
	int error = x86_decode(code, size, long_mode, &insn);

	if (error) {
		assert(error == -EILSEQ || (error == -EAGAIN && size < ITRACE_INSN_MAX));
		return;
	}
	assert(insn.size && insn.size <= size && insn.size <= ITRACE_INSN_MAX);
	assert(x86_decode(code, insn.size - 1, long_mode, &again) == -EAGAIN);
	assert(x86_segments_used(&insn) < 1 << X86_NR_SEGMENTS);

	regs = start(&m, input);
	first = *regs;
	x86_accesses(&insn, &first, &accesses);
	assert(accesses.count <= ITRACE_STEP_ACCESSES);
	for (unsigned int i = 0; i < accesses.count; i++)
		assert(accesses.list[i].size && accesses.list[i].size <= 108);	/* fsave */

	if (insn.lanes.kind) {
		x86_lane_accesses(&insn, 0, 0, input->gpr[X86_RAX], input->gpr, &accesses);
		assert(!accesses.unknown && accesses.count <= insn.lanes.count);
		for (unsigned int i = 0; i < accesses.count; i++)
			assert(accesses.list[i].size && accesses.list[i].size <= insn.memory_size);
	}
	assert(!(x86_high_gprs(&insn) & 0xff));

	if (x86_rep_supported(&insn))
		assert(x86_rep_advance(&m.host.cpu, &insn, input->budget) <=
		       input->budget + 2U * ITRACE_WALK_COST);
	assert(regs->gpr[X86_RCX] <= first.gpr[X86_RCX]);
	if (insn.special == X86_SPECIAL_REP)
		x86_rep_accesses(&insn, &first, regs, &accesses);
}

static void check_shape(const struct itrace_block *block, size_t size)
{
	unsigned int bytes = 0, sites = 0;

	assert(block->nr_insns <= ITRACE_BLOCK_INSNS && block->nr_sites <= ITRACE_BLOCK_SITES);
	assert(block->code_size <= size && block->code_size <= ITRACE_BLOCK_CODE);
	assert(host_cache.draft.ops_size <= ITRACE_BLOCK_OPS);
	for (unsigned int i = 0; i < block->nr_insns; i++) {
		assert(i + 1 == block->nr_insns || block->insns[i].kind == ITRACE_INSN_OTHER);
		bytes += block->insns[i].size;
		sites += block->insns[i].nr_sites;
	}
	assert(bytes == block->code_size && sites == block->nr_sites);
}

/* A block must do what its completed instructions do alone, and no more. */
static void check_execute(const u8 *code, size_t size, const struct input *input)
{
	struct itrace_block *block = make_block(code, size, IP, input->choices >> 2);
	const u64 status = X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF |
			   X86_EFLAGS_SF | X86_EFLAGS_OF;
	static struct machine whole, single;
	struct x86_regs *at_once = start(&whole, input), *regs = start(&single, input);
	unsigned int done, count = block->nr_insns;

	check_shape(block, size);
	done = run_block(&whole.host, block);
	assert(done <= count && at_once->ip < X86_MEM_USER_END);
	assert(!((at_once->flags ^ input->flags) & ~status));

	for (unsigned int i = 0; i < done; i++) {
		const u64 *data = single.host.journal.data;
		size_t offset = regs->ip - IP;
		struct itrace_accesses accesses;
		struct x86_insn insn;
		int error = x86_decode(code + offset, size - offset, true, &insn);

		assert(!error);
		x86_accesses(&insn, regs, &accesses);
		block = make_block(code + offset, insn.size, IP + offset,
				   input->choices >> 2 & X86_TRANSLATE_RESULTS);
		count = run_block(&single.host, block);
		assert(count == 1 && sites_match(block, 0, &data, &accesses, false));
	}
	assert(!memcmp(at_once, regs, sizeof(*regs)) && whole.host.mxcsr == single.host.mxcsr);
	assert(!memcmp(&whole.host.cpu.slots[SLOT_VECTORS], &single.host.cpu.slots[SLOT_VECTORS],
		       X86_VECTOR_SLOTS * sizeof(u64)));
	assert(!memcmp(whole.bytes, single.bytes, MEMORY_SIZE));
	for (unsigned int i = 0; i < SLOTS_PER_VECTOR; i++)
		assert(!whole.host.cpu.slots[SLOT_ZERO + i]);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input;

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	data += sizeof(input);
	size -= sizeof(input);

	if (!boot_cpu_data.features)
		detect_processor();
	boot_cpu_data.x86_vendor = input.choices & 2 ? X86_VENDOR_AMD : X86_VENDOR_INTEL;
	check_decode(data, size, false, &input);
	check_decode(data, size, true, &input);
	check_execute(data, size, &input);
	check_copies(data, size, &input);
	return 0;
}
