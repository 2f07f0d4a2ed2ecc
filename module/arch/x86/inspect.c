// SPDX-License-Identifier: GPL-2.0

#include "inspect.h"
#include "mem.h"

static size_t peek(const struct itrace_executed *insn, u64 addr, void *to, size_t size)
{
	if (addr >= TASK_SIZE_MAX && !(insn->flags & ITRACE_BLOCK_KERNEL))
		return 0;
	return x86_mem_peek(addr, to, size);
}

int x86_fetch(u64 ip, struct pt_regs *regs, struct itrace_executed *insn, struct x86_insn *decoded)
{
	bool long_mode = any_64bit_mode(regs);
	int err;

	insn->ip = ip;
	insn->flags = (long_mode ? 0 : ITRACE_BLOCK_32BIT) |
		      (user_mode(regs) ? 0 : ITRACE_BLOCK_KERNEL);
	insn->size = peek(insn, ip, insn->code, sizeof(insn->code));
	insn->accesses.count = 0;
	insn->accesses.unknown = false;
	err = x86_decode(insn->code, insn->size, long_mode, decoded);
	if (err)
		return err;
	insn->size = decoded->size;
	insn->kind = decoded->kind;
	return 0;
}

void x86_read_values(struct itrace_executed *insn, bool stores)
{
	struct itrace_access *access = insn->accesses.list;

	for (; access < insn->accesses.list + insn->accesses.count; access++)
		if (x86_is_store(access) == stores && access->size <= sizeof(access->value) &&
		    peek(insn, access->addr, access->value, access->size) == access->size)
			access->flags |= ITRACE_ACCESS_VALUE;
}

void x86_read_rep_values(struct itrace_executed *insn)
{
	struct itrace_access *source = &insn->accesses.list[0], *target = source + 1;

	x86_read_values(insn, true);
	if (insn->accesses.count < 2 || !x86_is_store(target)) {
		x86_read_values(insn, false);
		return;
	}
	/* A move may overwrite its source, but what it loaded is what it stored. */
	memcpy(source->value, target->value, sizeof(source->value));
	source->flags |= target->flags & ITRACE_ACCESS_VALUE;
}
