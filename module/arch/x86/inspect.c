// SPDX-License-Identifier: GPL-2.0

#include <asm/msr.h>
#include <asm/pkru.h>

#include "arch.h"
#include "inspect.h"
#include "mem.h"
#include "regs.h"
#include "vector_state.h"

#define RED_ZONE	128

static size_t peek(bool as_kernel, u64 addr, void *to, size_t size)
{
	return as_kernel || addr < TASK_SIZE_MAX ? x86_mem_peek(addr, to, size) : 0;
}

bool itrace_arch_peek_user(u64 addr, unsigned int size, u64 *value)
{
	*value = 0;
	return peek(false, addr, value, size) == size;
}

bool itrace_arch_copy_readable(u64 addr, void *to, size_t size)
{
	unsigned long pfn;
	u64 flags;

	return addr < TASK_SIZE_MAX && x86_mem_walk(addr, &pfn, &flags) &&
	       __pkru_allows_read(read_pkru(), pte_flags_pkey(flags)) &&
	       x86_mem_peek(addr, to, size) == size;
}

unsigned int itrace_arch_red_zone(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? RED_ZONE : 0;
}

/* fxsave and the xsave family, which change no general register. */
size_t itrace_arch_saved_area(const struct itrace_step *step, struct pt_regs *regs, u64 *addr)
{
	const struct x86_insn *insn = &step->arch.insn;
	u64 features = (u64)regs->dx << 32 | (u32)regs->ax;
	enum x86_save save = step->arch.decoded ? x86_save_of(insn) : X86_SAVE_NONE;
	struct x86_regs before;

	if (!save || regs->ip != step->ip + insn->size)
		return 0;
	x86_regs_load(&before, regs, x86_segments_used(insn));
	before.ip = step->ip;
	*addr = x86_effective_address(insn, &before) + before.seg_base[insn->segment];
	if (save == X86_SAVE_LEGACY)
		return sizeof(struct fxregs_state);
	return x86_xsave_size(features, save == X86_SAVE_COMPACTED);
}

u64 itrace_arch_return_address(struct pt_regs *regs)
{
	return 0;
}

unsigned int itrace_arch_return_slot(struct pt_regs *regs)
{
	return user_64bit_mode(regs) ? 8 : 4;
}

u64 itrace_arch_goroutine(struct pt_regs *regs)
{
	return regs->r14;
}

bool itrace_arch_has_register_tag(void)
{
	return true;
}

u64 itrace_arch_register_tag(void)
{
	u64 user_gs_base;

	rdmsrq(MSR_KERNEL_GS_BASE, user_gs_base);
	return user_gs_base;
}

static int inspect_head(u64 ip, const u8 *code, unsigned int size, struct pt_regs *regs,
			struct itrace_executed_head *insn, struct x86_insn *decoded)
{
	bool long_mode = any_64bit_mode(regs);
	int err;

	insn->ip = ip;
	insn->flags = (long_mode ? 0 : ITRACE_BLOCK_32BIT) |
		      (user_mode(regs) ? 0 : ITRACE_BLOCK_KERNEL);
	insn->size = size;
	memcpy(insn->code, code, sizeof(insn->code));
	insn->sets_tag = false;
	insn->atomic = false;
	err = x86_decode(insn->code, size, long_mode, decoded);
	if (err)
		return err;
	insn->size = decoded->size;
	insn->kind = decoded->kind;
	insn->atomic = x86_is_atomic(decoded);

	if (user_mode(regs) && !x86_find_tag_nop(insn->code, insn->size)) {
		insn->tag = regs->di;
		insn->sets_tag = long_mode || itrace_arch_peek_user((u32)regs->di, 8, &insn->tag);
	}
	return 0;
}

int x86_inspect(u64 ip, const u8 *code, unsigned int size, struct pt_regs *regs,
		struct itrace_executed *insn, struct x86_insn *decoded)
{
	insn->accesses.count = 0;
	insn->accesses.unknown = false;
	return inspect_head(ip, code, size, regs, &insn->head, decoded);
}

__flatten int x86_fetch_head(u64 ip, struct pt_regs *regs, struct itrace_executed_head *insn,
			     struct x86_insn *decoded)
{
	u8 code[ITRACE_INSN_MAX + 1];	/* two whole words are quicker to read */
	size_t size = peek(!user_mode(regs), ip, code, sizeof(code));

	return inspect_head(ip, code, min_t(size_t, size, ITRACE_INSN_MAX), regs, insn, decoded);
}

int x86_fetch(u64 ip, struct pt_regs *regs, struct itrace_executed *insn, struct x86_insn *decoded)
{
	insn->accesses.count = 0;
	insn->accesses.unknown = false;
	return x86_fetch_head(ip, regs, &insn->head, decoded);
}

void x86_read_values(struct itrace_executed *insn, bool stores)
{
	struct itrace_access *access = insn->accesses.list;
	bool as_kernel = insn->flags & ITRACE_BLOCK_KERNEL;

	for (; access < insn->accesses.list + insn->accesses.count; access++)
		if (x86_is_store(access) == stores && access->size <= sizeof(access->value) &&
		    peek(as_kernel, access->addr, access->value, access->size) == access->size)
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

static u64 register_operand(const struct x86_insn *decoded, const struct itrace_registers *from)
{
	return x86_names_high_byte(decoded) ? from->values[decoded->reg - X86_RSP] >> 8 :
					      from->values[decoded->reg];
}

void x86_take_swapped_values(struct itrace_executed *insn, const struct x86_insn *decoded)
{
	struct itrace_access *load = &insn->accesses.list[0], *store = load + 1;
	u64 old, new;

	/* If the memory is not there, a debugger has moved the thread past the instruction. */
	if (insn->accesses.count != 2 || !(store->flags & ITRACE_ACCESS_VALUE) ||
	    !insn->before.known || !insn->after.known)
		return;
	switch (decoded->map << 8 | (decoded->opcode & ~1)) {
	case 0x086:
		old = register_operand(decoded, &insn->after);
		new = register_operand(decoded, &insn->before);
		break;
	case 0x1c0:
		old = register_operand(decoded, &insn->after);
		new = old + register_operand(decoded, &insn->before);
		break;
	case 0x1b0:
		old = insn->after.values[X86_RAX];
		new = (old ^ insn->before.values[X86_RAX]) & x86_size_mask(decoded->memory_size) ?
		      old : register_operand(decoded, &insn->before);
		break;
	default:
		return;
	}
	memcpy(load->value, &old, decoded->memory_size);
	memcpy(store->value, &new, decoded->memory_size);
	load->flags |= ITRACE_ACCESS_VALUE;
}
