// SPDX-License-Identifier: GPL-2.0
/*
 * analyse_instr() finds most accesses. What it lacks or gets wrong is made up for here.
 *
 * A general register gives the very value that was loaded or stored, whatever
 * other threads or a device do meanwhile. Other values are read back afterwards.
 */

#include <linux/ptrace.h>

#include <asm/disassemble.h>
#include <asm/sstep.h>

#include "arch.h"
#include "mem.h"
#include "opcodes.h"

enum itrace_insn_kind ppc_kind(u32 word)
{
	bool always = (get_rt(word) & BO_ALWAYS) == BO_ALWAYS, links = get_rc(word);

	switch (get_op(word)) {
	case OP_SC:
		return word & SC_LEVEL ? ITRACE_INSN_OTHER : ITRACE_INSN_SYSCALL;
	case OP_B:
		return links ? ITRACE_INSN_CALL : ITRACE_INSN_JUMP;
	case OP_BC:
		if (!always)
			return ITRACE_INSN_JUMP_CONDITIONAL;
		/* "bcl 20,31,.+4" reads the program counter, and nothing returns from it. */
		return links && (word & BC_TARGET) != 4 ? ITRACE_INSN_CALL : ITRACE_INSN_JUMP;
	case OP_19:
		break;
	default:
		return ITRACE_INSN_OTHER;
	}

	switch (get_xop(word)) {
	case XOP_BCLR:
	case XOP_BCCTR:
	case XOP_BCTAR:
		if (!always)
			return ITRACE_INSN_JUMP_CONDITIONAL;
		if (links)
			return ITRACE_INSN_CALL_INDIRECT;
		return get_xop(word) == XOP_BCLR ? ITRACE_INSN_RETURN : ITRACE_INSN_JUMP_INDIRECT;
	case XOP_RFEBB:
		return ITRACE_INSN_JUMP_INDIRECT;
	default:
		return ITRACE_INSN_OTHER;
	}
}

bool ppc_is_hint(u32 word)
{
	return word == PPC_RAW_MR(get_rs(word), get_rs(word));
}

static struct itrace_access *add_access(struct itrace_executed *insn, u64 addr, u64 size,
					bool store)
{
	struct itrace_access *access = &insn->accesses.list[insn->accesses.count];

	access->addr = addr;
	access->size = size;
	access->flags = store ? ITRACE_ACCESS_STORE : 0;
	/* A string or a vector may have a length of 0. */
	insn->accesses.count += !!size;
	return access;
}

static void set_value(struct itrace_access *access, u64 value)
{
	memcpy(access->value, &value, sizeof(value));
	access->flags |= ITRACE_ACCESS_VALUE;
}

static void read_value(const struct itrace_executed *insn, struct itrace_access *access)
{
	if (access->size <= sizeof(access->value) &&
	    ppc_peek(access->addr, access->value, access->size, insn->flags & ITRACE_BLOCK_KERNEL))
		access->flags |= ITRACE_ACCESS_VALUE;
}

static void add_atomic(struct itrace_executed *insn, u32 word, u64 addr, unsigned int size)
{
	read_value(insn, add_access(insn, addr, size, false));
	/* The higher functions may not store, and look at a neighbour. */
	if (get_rb(word) <= AMO_SWAP)
		add_access(insn, addr, size, true);
	else
		insn->accesses.unknown = true;
}

/* The instructions with primary opcode 31 that analyse_instr() does not know. */
static void add_others(struct itrace_executed *insn, u32 word, const struct pt_regs *regs)
{
	u64 base = get_ra(word) ? regs->gpr[get_ra(word)] : 0;
	u64 indexed = base + regs->gpr[get_rb(word)];
	unsigned int xop = get_xop(word);

	switch (xop) {
	case XOP_LWAT:
	case XOP_STWAT:
		add_atomic(insn, word, base, 4);
		break;
	case XOP_LDAT:
	case XOP_STDAT:
		add_atomic(insn, word, base, 8);
		break;
	case XOP_LXVRBX:
	case XOP_LXVRHX:
	case XOP_LXVRWX:
	case XOP_LXVRDX:
	case XOP_STXVRBX:
	case XOP_STXVRHX:
	case XOP_STXVRWX:
	case XOP_STXVRDX:
		add_access(insn, indexed, 1 << (xop >> 5 & 3), xop >= XOP_STXVRBX);
		break;
	case XOP_HASHST:
	case XOP_HASHCHK:
		/* They are nops before POWER10, and on it unless DEXCR says otherwise. */
		insn->accesses.unknown = cpu_has_feature(CPU_FTR_ARCH_31);
		break;
	case XOP_COPY:
	case XOP_PASTE:
		insn->accesses.unknown = true;
		break;
	default:
		/* The hypervisor's cache-inhibited loads and stores. */
		insn->accesses.unknown = (xop & XOP_CIX_MASK) == XOP_LWZCIX;
	}
}

static bool has_length_register(u32 word)
{
	return get_op(word) == OP_31 && (get_xop(word) & XOP_VL_MASK) == XOP_LXVL;
}

static void find_accesses(struct itrace_executed *insn, struct ppc_insn *decoded,
			  const struct instruction_op *op, const struct pt_regs *regs)
{
	unsigned int type = GETTYPE(op->type), size = GETSIZE(op->type);
	u32 word = ppc_inst_val(decoded->inst);
	struct itrace_access *access;
	u64 addr = op->ea;

	if (type == CACHEOP && (op->type & CACHEOP_MASK) == DCBZ)
		add_access(insn, round_down(addr, l1_dcache_bytes()), l1_dcache_bytes(), true);
	if (type == UNKNOWN && get_op(word) == OP_31)
		add_others(insn, word, regs);
	if (type == INTERRUPT && op->val == SRR1_PROGTRAP)
		decoded->role = PPC_ROLE_TRAP;
	if (!OP_IS_LOAD_STORE(type))
		return;

	if (type == LOAD_VMX || type == STORE_VMX)
		addr = round_down(addr, size);
	/* The length is in the register's top byte, where analyse_instr() does not look. */
	if (has_length_register(word))
		size = min(regs->gpr[get_rb(word)] >> 56, 16UL);
	access = add_access(insn, addr, size, OP_IS_STORE(type));

	decoded->reg = op->reg;
	decoded->reversed = op->type & BYTEREV;
	if (type == LARX || type == STCX)
		decoded->role = type == LARX ? PPC_ROLE_LARX : PPC_ROLE_STCX;
	else if (type == LOAD && size <= sizeof(u64))
		decoded->role = PPC_ROLE_LOAD;
	if ((type == STORE || type == STCX) && size <= sizeof(u64))
		set_value(access, op->val);
}

void ppc_inspect(const u8 *code, const struct pt_regs *regs, struct itrace_executed *insn,
		 struct ppc_insn *decoded)
{
	struct instruction_op op = {};
	u32 words[2];

	memcpy(words, code, sizeof(words));
	*decoded = (struct ppc_insn) { .inst = ppc_inst_read(words) };

	memcpy(insn->code, words, sizeof(words));
	insn->ip = regs->nip;
	insn->size = ppc_inst_len(decoded->inst);
	insn->kind = ppc_kind(words[0]);
	insn->flags = user_mode(regs) ? 0 : ITRACE_BLOCK_KERNEL;
	insn->sets_tag = words[0] == PPC_TAG_NOP && user_mode(regs);
	insn->tag = regs->gpr[PPC_TAG_REGISTER];
	insn->accesses.count = 0;
	insn->accesses.unknown = false;

	analyse_instr(&op, regs, decoded->inst);
	find_accesses(insn, decoded, &op, regs);
	/* Apart from stcx., those that load and store are lwat and its kin. */
	insn->atomic = decoded->role == PPC_ROLE_STCX ||
		       (insn->accesses.count == 2 &&
			(insn->accesses.list[0].flags ^ insn->accesses.list[1].flags) &
			ITRACE_ACCESS_STORE);
}

static bool fetch_word(const struct pt_regs *regs, unsigned int index, u32 *words)
{
	u64 addr = regs->nip + index * sizeof(*words);

	if (user_mode(regs))
		return ppc_peek(addr, words + index, sizeof(*words), false);
	return !get_kernel_nofault(words[index], (u32 *)addr);
}

bool ppc_fetch(const struct pt_regs *regs, struct itrace_executed *insn, struct ppc_insn *decoded)
{
	u32 words[2] = {};

	if (!fetch_word(regs, 0, words) ||
	    (get_op(words[0]) == OP_PREFIX && !fetch_word(regs, 1, words)))
		return false;
	ppc_inspect((const u8 *)words, regs, insn, decoded);
	return true;
}

void ppc_complete(struct itrace_executed *insn, const struct ppc_insn *decoded,
		  const struct pt_regs *regs, bool values)
{
	struct itrace_access *access;

	insn->next_ip = regs->nip;
	insn->next_sp = regs->gpr[1];
	if (ppc_stcx_failed(decoded, regs))
		insn->accesses.count = 0;
	if (!insn->accesses.count)
		return;

	/* What an atomic operation loaded was read beforehand, and is gone by now. */
	access = &insn->accesses.list[insn->accesses.count - 1];
	if (access->flags & ITRACE_ACCESS_VALUE || insn->accesses.unknown)
		return;
	if (decoded->role != PPC_ROLE_OTHER && access->size <= sizeof(u64)) {
		u64 value = regs->gpr[decoded->reg];

		set_value(access, decoded->reversed ? ppc_reverse(value, access->size) : value);
	} else if (values) {
		read_value(insn, access);
	}
}

u64 itrace_arch_return_address(struct pt_regs *regs)
{
	return regs->link;
}

unsigned int itrace_arch_return_slot(struct pt_regs *regs)
{
	return 0;
}

u64 itrace_arch_goroutine(struct pt_regs *regs)
{
	return regs->gpr[30];
}

bool itrace_arch_has_register_tag(void)
{
	return false;
}

u64 itrace_arch_register_tag(void)
{
	return 0;
}
