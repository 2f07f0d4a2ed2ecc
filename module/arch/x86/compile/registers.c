// SPDX-License-Identifier: GPL-2.0
/* Borrows registers and the flags, and keeps the position up to date with where they are. */

#include <linux/string.h>

#include "compile.h"

#define HOME		(1 << X86_LOG_HOME | 1 << X86_TEMP_HOME)

struct x86_position x86_home(void)
{
	return (struct x86_position) {
		.in_bank[X86_BEFORE] = HOME,
		.flags = X86_LIVE,
		.moved = X86_NO_GPR,
		.log = X86_LOG_HOME,
	};
}

void x86_spill(struct itrace_compiler *c, unsigned int reg)
{
	x86_put_store(&c->assembler, x86_slot_of(reg), reg, 8);
	c->assembler.now.in_bank[X86_BEFORE] |= 1 << reg;
}

void x86_reload(struct itrace_compiler *c, unsigned int reg)
{
	x86_put_load(&c->assembler, reg, x86_slot_of(reg), 8);
	c->assembler.now.in_bank[X86_BEFORE] &= ~(1 << reg);
}

static void borrow(struct itrace_compiler *c, unsigned int reg)
{
	if (!(c->borrowed & 1 << reg))
		x86_spill(c, reg);
	c->borrowed |= 1 << reg;
}

static void give_back(struct itrace_compiler *c, unsigned int regs)
{
	for (regs &= c->borrowed; regs; regs &= regs - 1)
		x86_reload(c, __builtin_ctz(regs));
	c->borrowed &= c->assembler.now.in_bank[X86_BEFORE];
}

/* There is always one: no instruction names and needs more than seven. */
static unsigned int borrow_free(struct itrace_compiler *c)
{
	unsigned int i, free = X86_BORROWABLE & ~(c->plan->named | 1 << c->assembler.now.log);
	const struct x86_plan *later;

	for (i = 0; i < X86_TEMPS; i++)
		free &= ~(1 << c->temps[i]);
	if (free & c->borrowed)
		return __builtin_ctz(free & c->borrowed);

	/* The one that is named last, and of several one that is needed at the end anyway. */
	for (later = c->plan; later < c->plans + c->count && free & ~later->named; later++)
		free &= ~later->named;
	i = __builtin_ctz(free & HOME ?: free ?: HOME);
	borrow(c, i);
	return i;
}

static void move_log(struct itrace_compiler *c, unsigned int to)
{
	x86_put_move(&c->assembler, to, c->assembler.now.log);
	c->assembler.now.log = to;
}

void x86_make_way(struct itrace_compiler *c)
{
	memset(c->temps, X86_NO_GPR, sizeof(c->temps));
	c->nr_held = 0;
	if (c->plan->named & 1 << c->assembler.now.log)
		move_log(c, borrow_free(c));
	give_back(c, c->plan->named);
}

unsigned int x86_temp(struct itrace_compiler *c, unsigned int n)
{
	u8 *temp = &c->temps[(c->nr_held + n) % X86_TEMPS];

	if (*temp == X86_NO_GPR)
		*temp = borrow_free(c);
	return *temp;
}

void x86_go_home(struct itrace_compiler *c)
{
	borrow(c, X86_LOG_HOME);
	borrow(c, X86_TEMP_HOME);
	if (c->assembler.now.log != X86_LOG_HOME)
		move_log(c, X86_LOG_HOME);
	give_back(c, ~HOME);
}

void x86_move_aside(struct itrace_compiler *c, unsigned int reg, unsigned int holder)
{
	x86_put_move(&c->assembler, holder, reg);
	c->assembler.now.moved = reg;
	c->assembler.now.holder = holder;
}

void x86_move_back(struct itrace_compiler *c)
{
	struct x86_assembler *a = &c->assembler;

	x86_put_move(a, a->now.moved, a->now.holder);
	a->now.moved = X86_NO_GPR;
}

static struct x86_operand flags_slot(enum x86_bank bank)
{
	return x86_plus(X86_SLOT(flags), bank * sizeof(u32));
}

void x86_flags_to_bank(struct itrace_compiler *c, enum x86_bank bank)
{
	const unsigned int lahf = 0x9f, seto = X86_0F | 0x90;
	struct x86_assembler *a = &c->assembler;

	x86_put_plain(a, lahf, 0);
	x86_put_registers(a, seto, 0, X86_RAX);
	x86_put_store(a, flags_slot(bank), X86_RAX, 4);
}

void x86_flags_from_bank(struct itrace_compiler *c, enum x86_bank bank)
{
	const unsigned int add_to_al = 0x04, sahf = 0x9e;
	struct x86_assembler *a = &c->assembler;

	x86_put_load(a, X86_RAX, flags_slot(bank), 4);
	/* This overflows if al is 1. */
	x86_put_plain(a, add_to_al, 0);
	x86_put_number(a, 0x7f, 1);
	x86_put_plain(a, sahf, 0);
}

void x86_save_flags(struct itrace_compiler *c, unsigned int temp)
{
	x86_move_aside(c, X86_RAX, temp);
	x86_flags_to_bank(c, X86_BEFORE);
	x86_move_back(c);
	c->assembler.now.flags = X86_BEFORE;
}

void x86_restore_flags(struct itrace_compiler *c, unsigned int temp)
{
	x86_move_aside(c, X86_RAX, temp);
	x86_flags_from_bank(c, X86_BEFORE);
	x86_move_back(c);
	c->assembler.now.flags = X86_LIVE;
}

void x86_keep_sign(struct itrace_compiler *c)
{
	const unsigned int bswap = X86_W | X86_0F | 0xc8, movzx = X86_0F | 0xb6;

	x86_put_plain(&c->assembler, bswap, X86_RCX);
	x86_put_registers(&c->assembler, movzx, X86_RCX, X86_RCX);
}
