// SPDX-License-Identifier: GPL-2.0

#include <asm/sysreg.h>

#include "compat.h"
#include "inspect.h"
#include "page.h"
#include "regs.h"
#include "sve.h"

bool itrace_arch_peek_user(u64 addr, unsigned int size, u64 *value)
{
	*value = 0;
	return a64_peek(a64_untagged(addr), value, size);
}

bool itrace_arch_copy_readable(u64 addr, void *to, size_t size)
{
	struct a64_page page;

	return a64_page_find(addr, &page) && pte_val(page.pte) & PTE_USER &&
	       itrace_arm64_key_allows(page.pte, false, false) && a64_peek(addr, to, size);
}

unsigned int itrace_arch_red_zone(struct pt_regs *regs)
{
	return 0;
}

size_t itrace_arch_saved_area(const struct itrace_step *step, struct pt_regs *regs, u64 *addr)
{
	return 0;
}

u64 itrace_arch_return_address(struct pt_regs *regs)
{
	return procedure_link_pointer(regs);
}

unsigned int itrace_arch_return_slot(struct pt_regs *regs)
{
	return 0;
}

u64 itrace_arch_goroutine(struct pt_regs *regs)
{
	return regs->regs[28];
}

bool itrace_arch_has_register_tag(void)
{
	return false;
}

u64 itrace_arch_register_tag(void)
{
	return 0;
}

static void set_value(struct itrace_access *access, u64 value)
{
	memcpy(access->value, &value, sizeof(value));
	access->flags |= ITRACE_ACCESS_VALUE;
}

static void peek_value(struct itrace_access *access)
{
	if (!(access->flags & ITRACE_ACCESS_VALUE) && access->size <= sizeof(access->value) &&
	    a64_peek(access->addr, access->value, access->size))
		access->flags |= ITRACE_ACCESS_VALUE;
}

static struct itrace_access *add(struct itrace_accesses *accesses, u64 addr, u64 size, u8 flags)
{
	struct itrace_access *access = &accesses->list[accesses->count++];

	access->addr = a64_untagged(addr);
	access->size = size;
	access->flags = flags;
	return access;
}

static u64 address_of(const struct a64_transfer *transfer, const struct user_pt_regs *regs)
{
	u64 base = transfer->literal ? regs->pc : a64_reg(regs, transfer->base);
	u64 index = a64_extended(a64_reg(regs, transfer->index), transfer->extend);

	if (transfer->writeback == A64_POST_INDEX)
		return base;
	return base + (index << transfer->shift) + transfer->offset;
}

static void add_loads(struct itrace_step *step, u64 addr, const struct user_pt_regs *regs)
{
	const struct a64_transfer *transfer = &step->arch.insn.transfer;
	unsigned int i;

	for (i = 0; i < transfer->count; i++) {
		struct itrace_access *load = add(&step->executed.accesses,
						 addr + i * transfer->size, transfer->size, 0);

		if (transfer->type == A64_LOAD)
			continue;
		step->arch.overwritten[i] = a64_reg(regs, transfer->data[i]);
		/* Neither a register nor memory will hold this afterwards. */
		if (transfer->data[i] == A64_ZR && step->arch.decoded)
			peek_value(load);
	}
}

static void add_stores(struct itrace_step *step, u64 addr, const struct user_pt_regs *regs)
{
	const struct a64_transfer *transfer = &step->arch.insn.transfer;
	unsigned int i;

	for (i = 0; i < transfer->count; i++) {
		struct itrace_access *store = add(&step->executed.accesses,
						  addr + i * transfer->size, transfer->size,
						  ITRACE_ACCESS_STORE);

		if (transfer->type == A64_STORE && !transfer->vector)
			set_value(store, a64_reg(regs, transfer->data[i]));
	}
	if (transfer->exclusive)
		step->arch.overwritten[0] = a64_reg(regs, transfer->status);
}

static void add_block(struct itrace_accesses *accesses, u64 addr)
{
	u64 size = 4 << (read_sysreg(dczid_el0) & DCZID_EL0_BS_MASK);

	add(accesses, round_down(addr, size), size, ITRACE_ACCESS_STORE);
}

void a64_inspect_before(struct itrace_step *step, u32 word, const struct user_pt_regs *regs)
{
	const struct a64_transfer *transfer = &step->arch.insn.transfer;
	struct itrace_executed *insn = &step->executed;
	u64 addr;

	a64_decode(word, &step->arch.insn);
	insn->ip = regs->pc;
	memcpy(insn->code, &word, A64_INSN_SIZE);
	insn->size = A64_INSN_SIZE;
	insn->kind = step->arch.insn.kind;
	insn->flags = 0;
	insn->atomic = a64_is_atomic(transfer);
	insn->sets_tag = word == A64_TAG_NOP;
	insn->tag = regs->regs[0];
	insn->accesses.count = 0;
	insn->accesses.unknown = transfer->type >= A64_SCALABLE;
	if (transfer->type <= A64_PREFETCH || insn->accesses.unknown)
		return;

	addr = address_of(transfer, regs);
	if (transfer->type == A64_ZERO_BLOCK) {
		add_block(&insn->accesses, addr);
		return;
	}
	if (transfer->type != A64_STORE)
		add_loads(step, addr, regs);
	if (transfer->type != A64_LOAD)
		add_stores(step, addr, regs);
}

/* A cas stores only if it loaded what it compared with. */
static void settle_compare(struct itrace_step *step)
{
	struct itrace_accesses *accesses = &step->executed.accesses;
	unsigned int i, count = step->arch.insn.transfer.count;

	for (i = 0; i < count; i++) {
		const struct itrace_access *load = &accesses->list[i];

		if (!(load->flags & ITRACE_ACCESS_VALUE))
			accesses->unknown = true;
		if (accesses->unknown ||
		    memcmp(load->value, &step->arch.overwritten[i], load->size))
			accesses->count = count;
	}
}

void a64_inspect_after(struct itrace_step *step, const struct user_pt_regs *regs, bool in_trap)
{
	const struct a64_transfer *transfer = &step->arch.insn.transfer;
	struct itrace_accesses *accesses = &step->executed.accesses;
	bool modifies = transfer->type == A64_UPDATE || transfer->type == A64_COMPARE;
	unsigned int i;

	step->executed.next_ip = regs->pc;
	step->executed.next_sp = regs->sp;
	if (transfer->type == A64_SCALABLE && in_trap)
		a64_sve_accesses(step->arch.insn.word, regs, accesses);
	if ((transfer->type == A64_LOAD || modifies) && !transfer->vector)
		for (i = 0; i < transfer->count; i++)
			if (transfer->data[i] != A64_ZR)
				set_value(&accesses->list[i], a64_reg(regs, transfer->data[i]));
	if (transfer->type == A64_COMPARE)
		settle_compare(step);

	if (step->arch.values || transfer->exclusive)
		for (i = modifies ? transfer->count : 0; i < accesses->count; i++)
			peek_value(&accesses->list[i]);
}

bool a64_joined_values(const struct itrace_accesses *accesses, u64 joined[2])
{
	const struct itrace_access *access;
	size_t done = 0;

	joined[0] = 0;
	joined[1] = 0;
	for (access = accesses->list; access < accesses->list + accesses->count; access++) {
		if (!(access->flags & ITRACE_ACCESS_VALUE) || done + access->size > 2 * sizeof(u64))
			return false;
		memcpy((u8 *)joined + done, access->value, access->size);
		done += access->size;
	}
	return true;
}
