// SPDX-License-Identifier: GPL-2.0
/* Finds the operand that made an x86-64 instruction fault. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "analysis/crash/diagnosis.h"
#include "analysis/origin/operation.h"
#include "analysis/origin/search.h"
#include "analysis/query/spaces.h"
#include "support/list.h"

/* How far from the stack pointer an access to a new frame may be */
#define FRAME_REACH	(64 * 1024)
#define THREAD_STACK_REACH (16 * MIB)
#define MAIN_STACK_REACH (4096 * (uint64_t)MIB)
/* In so many frames it is no recursion, and the size of one is to blame. */
#define SHALLOW		64

/* An instruction with the registers before it */
struct culprit {
	struct instant at;
	struct itrace_insn insn;
	struct decoded decoded;
	struct execution execution;
};

static void take_registers(struct culprit *culprit, struct itrace_reader *reader)
{
	const struct itrace_regs *regs = itrace_regs_before(reader);

	culprit->execution = (struct execution){};
	if (!regs)
		return;
	culprit->execution.known = regs->known;
	memcpy(culprit->execution.values, regs->values, sizeof(culprit->execution.values));
}

/* A breakpoint, as for --start, makes a page of code differ from its file in that one byte. */
static void read_code_file(struct diagnosis *diagnosis, struct itrace_insn *insn, bool *known)
{
	const struct itrace_mapping *code = atlas_at(&diagnosis->atlas, insn->ip);
	const char *path = code && code->object ?
			   itrace_object_file(diagnosis->stage->reader, code->object) : NULL;
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	ssize_t size;

	if (code && code->object && !path)
		diagnosis->obstacle = text_of("the instruction is not in the trace, and %s",
					      itrace_error());
	if (fd < 0)
		return;
	size = pread(fd, insn->bytes, ZYDIS_MAX_INSTRUCTION_LENGTH,
		     code->file_offset + insn->ip - code->start);
	memset(known, 1, MAX(size, 0));
	close(fd);
}

static bool decode_at_fault(struct diagnosis *diagnosis, struct culprit *culprit)
{
	struct itrace_insn *insn = &culprit->insn;
	bool known[ZYDIS_MAX_INSTRUCTION_LENGTH];

	*insn = (struct itrace_insn){ .machine = EM_X86_64, .ip = diagnosis->scene.ip };
	if (itrace_memory_at(diagnosis->stage->history, culprit->at.pid, culprit->at.position, insn->ip,
			     sizeof(known), insn->bytes, known) < 0)
		return false;
	if (!known[0])
		read_code_file(diagnosis, insn, known);
	while (insn->length < sizeof(known) && known[insn->length++]) {
		if (x86_decode(insn, &culprit->decoded))
			return true;
	}
	return false;
}

static void take_text(struct diagnosis *diagnosis, const struct culprit *culprit)
{
	char text[128];

	if (arch_of(EM_X86_64)->disassemble(&culprit->insn, text, sizeof(text)))
		diagnosis->scene.instruction = text_of("%s", text);
}

static bool address_of(const struct culprit *culprit, const ZydisDecodedOperand *operand,
		       uint64_t *address)
{
	bool pushes = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
		      operand->mem.base == ZYDIS_REGISTER_RSP &&
		      operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM)
		return false;
	*address = culprit->insn.ip + culprit->insn.length + operand->mem.disp.value;
	if (operand->mem.base != ZYDIS_REGISTER_RIP &&
	    !effective_address(&culprit->execution, operand, address))
		return false;
	*address -= pushes ? operand->size / 8 : 0;
	return true;
}

/* Follows a register or memory operand's own value, and gives it. */
static struct held follow_operand(struct diagnosis *diagnosis, const struct culprit *culprit,
				  const ZydisDecodedOperand *operand, enum role role)
{
	struct slot slot = {};
	struct held held = {};
	uint64_t address;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		slot = slot_named(operand->reg.value);
		held = execution_held(&culprit->execution, slot, false);
	} else if (address_of(culprit, operand, &address)) {
		slot = memory_slot(address, operand->size / 8);
		held = stage_held(diagnosis->stage, culprit->at, slot);
	}
	diagnosis_follow(diagnosis, culprit->at, slot, held, role);
	return held;
}

static bool find_unmapping(struct diagnosis *diagnosis)
{
	struct instant at = diagnosis->crash->at;
	struct itrace_range range = { .start = diagnosis->address.number, .length = 1 };
	struct stage *stage = diagnosis->stage;
	struct itrace_hit hit = find_hit(stage->history, (struct itrace_search){
		.what = ITRACE_FIND_MAPPING,
		.backwards = true,
		.from = at.position,
		.pid = at.pid,
		.ranges = &range,
		.range_count = 1,
	});
	struct atlas before = {};
	bool was_valid;

	if (!hit.what)
		return false;
	diagnosis->cause.syscall = hit.number;
	hit = find_latest(stage->history, ITRACE_FIND_SYSCALL, hit.tid, hit.position);
	hit = find_latest(stage->history, ITRACE_FIND_INSN, hit.tid, hit.position);
	atlas_take(&before, stage->history, at.pid, hit.position);
	was_valid = hit.what && atlas_is_pointer(&before, range.start);
	atlas_clear(&before);
	if (was_valid) {
		diagnosis->cause.kind = CAUSE_UNMAPPING;
		scene_take(&diagnosis->cause.scene, stage, instant_of(&hit));
	}
	return was_valid;
}

static enum mishap judge_address(struct diagnosis *diagnosis)
{
	const struct atlas *atlas = &diagnosis->atlas;
	const struct crash *crash = diagnosis->crash;
	uint64_t address = diagnosis->address.number;

	if (address < NULL_AREA)
		return MISHAP_NULL_POINTER;
	if (atlas_at(atlas, address) && atlas_is_pointer(atlas, address)) {
		if (crash->code == SI_KERNEL || (crash->signal == SIGBUS && crash->code == BUS_ADRALN))
			return MISHAP_MISALIGNED;
		return crash->signal == SIGBUS ? MISHAP_PAST_FILE : MISHAP_PROTECTED;
	}
	if (find_unmapping(diagnosis))
		return MISHAP_UNMAPPED;
	if (diagnosis->attempt < ATTEMPT_CALL && address % PAGE < 64 &&
	    atlas_is_pointer(atlas, address - address % PAGE - 1))
		return MISHAP_OVERRUN;
	return atlas_at(atlas, address) || (crash->signal == SIGSEGV && crash->code == SEGV_ACCERR) ?
	       MISHAP_PROTECTED : MISHAP_WILD_POINTER;
}

static bool is_indirect_branch(const struct decoded *decoded)
{
	ZydisMnemonic mnemonic = decoded->insn.mnemonic;

	return mnemonic == ZYDIS_MNEMONIC_RET ||
	       ((mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_JMP) &&
		!x86_is_direct(decoded));
}

static void diagnose_branch(struct diagnosis *diagnosis, const struct culprit *culprit)
{
	const ZydisDecodedOperand *target = culprit->decoded.operands;
	ZydisMnemonic mnemonic = culprit->decoded.insn.mnemonic;
	struct held held;

	while (mnemonic == ZYDIS_MNEMONIC_RET && target->type != ZYDIS_OPERAND_TYPE_MEMORY)
		target++;
	held = follow_operand(diagnosis, culprit, target, ROLE_BAD_POINTER);
	if (!diagnosis->address.known)
		diagnosis->address = held;
	diagnosis->attempt = mnemonic == ZYDIS_MNEMONIC_CALL ? ATTEMPT_CALL : ATTEMPT_JUMP;
	if (mnemonic == ZYDIS_MNEMONIC_RET)
		diagnosis->mishap = MISHAP_SMASHED_RETURN;
	else if (diagnosis->address.known)
		diagnosis->mishap = judge_address(diagnosis);
}

/* If a branch has led to where there is no code, that branch is the crash. */
static bool diagnose_arrival(struct diagnosis *diagnosis)
{
	struct stage *stage = diagnosis->stage;
	struct instant at = diagnosis->crash->at;
	struct itrace_hit last = find_latest(stage->history, ITRACE_FIND_INSN, at.tid, at.position);
	const struct itrace_event *event = last.what ? stage_go(stage, instant_of(&last)) : NULL;
	struct culprit culprit = { .at = instant_of(&last) };

	if (!event || !event->insn.taken || event->insn.target != diagnosis->scene.ip)
		return false;
	culprit.insn = *event->insn.code;
	take_registers(&culprit, stage->reader);
	if (!x86_decode(&culprit.insn, &culprit.decoded) || !is_indirect_branch(&culprit.decoded))
		return false;
	diagnosis->address = (struct held){ true, diagnosis->scene.ip };
	scene_clear(&diagnosis->scene);
	scene_take_whole(&diagnosis->scene, stage, culprit.at);
	diagnose_branch(diagnosis, &culprit);
	return true;
}

/* A stack ends at a guard, and the main one grows without the trace saying so. */
static bool is_below_stack(const struct diagnosis *diagnosis)
{
	uint64_t address = diagnosis->address.number, sp = diagnosis->scene.sp;
	const struct itrace_mapping *mapping;

	if (address < NULL_AREA || address + FRAME_REACH < sp)
		return false;
	for_each_item(mapping, &diagnosis->atlas.mappings) {
		bool grows = mapping->flags & ITRACE_REGION_GROWS;

		if (!(mapping->flags & ITRACE_REGION_WRITE) ||
		    mapping->start + mapping->length <= MIN(address, sp))
			continue;
		return mapping->start > address && sp < mapping->start + PAGE &&
		       mapping->start - sp + PAGE < (grows ? MAIN_STACK_REACH : THREAD_STACK_REACH) &&
		       (!grows || address - sp + FRAME_REACH < 2 * FRAME_REACH ||
			diagnosis->scene.depth < SHALLOW);
	}
	return false;
}

static void follow_address(struct diagnosis *diagnosis, const struct culprit *culprit,
			   const ZydisDecodedOperandMem *mem)
{
	struct slot terms[] = { slot_named(mem->base), slot_named(mem->index) };
	struct held base = execution_held(&culprit->execution, terms[0], false);
	struct held index = execution_held(&culprit->execution, terms[1], false);
	enum role role = ROLE_BAD_POINTER;
	bool of_index = !terms[0].kind;

	if (terms[0].kind && terms[1].kind)
		of_index = atlas_carrier(&diagnosis->atlas, &role, diagnosis->address.number,
					 (uint64_t[]){ base.number, index.number * mem->scale }) == 1;
	else if (atlas_is_pointer(&diagnosis->atlas, mem->disp.value))
		role = ROLE_BAD_OFFSET;
	diagnosis_follow(diagnosis, culprit->at, terms[of_index], of_index ? index : base, role);
}

static bool is_canonical(uint64_t address)
{
	return address + (1ULL << 47) < 1ULL << 48;
}

/* The kernel gives no address for one that is not canonical, or not aligned. */
static bool explains_fault(const struct crash *crash, const struct culprit *culprit,
			   const ZydisDecodedOperand *operand, uint64_t address)
{
	uint64_t size = MAX(operand->size / 8, 1);

	if (crash->code != SI_KERNEL && !(crash->signal == SIGBUS && crash->code == BUS_ADRALN))
		return crash->address - address < size;
	return !is_canonical(address) || (address % size && !is_indirect_branch(&culprit->decoded));
}

static bool diagnose_access(struct diagnosis *diagnosis, const struct culprit *culprit)
{
	const struct crash *crash = diagnosis->crash;

	for (unsigned int i = 0; i < culprit->decoded.insn.operand_count; i++) {
		const ZydisDecodedOperand *operand = &culprit->decoded.operands[i];
		uint64_t address;

		if (!address_of(culprit, operand, &address) ||
		    !explains_fault(crash, culprit, operand, address))
			continue;
		diagnosis->address = (struct held){ true, crash->address ?: address };
		diagnosis->attempt = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ATTEMPT_WRITE :
											  ATTEMPT_READ;
		if (!is_below_stack(diagnosis)) {
			diagnosis->mishap = judge_address(diagnosis);
			follow_address(diagnosis, culprit, &operand->mem);
			return true;
		}
		diagnosis->mishap = MISHAP_STACK_OVERFLOW;
		if (diagnosis->scene.depth < SHALLOW)
			diagnosis_follow(diagnosis, culprit->at, register_slot(ITRACE_X86_RSP),
					 (struct held){ true, diagnosis->scene.sp }, ROLE_BAD_POINTER);
		return true;
	}
	return false;
}

static void diagnose_memory(struct diagnosis *diagnosis, const struct culprit *culprit)
{
	const struct crash *crash = diagnosis->crash;

	if (culprit && diagnose_access(diagnosis, culprit))
		return;
	if (crash->code != SI_KERNEL) {
		diagnosis->address = (struct held){ true, crash->address };
		diagnosis->mishap = is_below_stack(diagnosis) ? MISHAP_STACK_OVERFLOW :
								judge_address(diagnosis);
	} else if (culprit && is_indirect_branch(&culprit->decoded)) {
		diagnose_branch(diagnosis, culprit);
	}
}

static void diagnose_division(struct diagnosis *diagnosis, const struct culprit *culprit)
{
	ZydisMnemonic mnemonic = culprit->decoded.insn.mnemonic;

	if (mnemonic != ZYDIS_MNEMONIC_DIV && mnemonic != ZYDIS_MNEMONIC_IDIV)
		return;
	diagnosis->mishap = follow_operand(diagnosis, culprit, culprit->decoded.operands,
					   ROLE_VALUE).number ? MISHAP_DIVISION_OVERFLOW :
								MISHAP_DIVISION_BY_ZERO;
}

static bool is_trap(const struct decoded *decoded)
{
	return decoded->insn.mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       decoded->insn.mnemonic == ZYDIS_MNEMONIC_UD1;
}

void diagnose_fault(struct diagnosis *diagnosis)
{
	const struct crash *crash = diagnosis->crash;
	const struct itrace_mapping *code = atlas_at(&diagnosis->atlas, diagnosis->scene.ip);
	struct culprit culprit = { .at = crash->at };
	bool is_decoded;

	take_registers(&culprit, diagnosis->stage->reader);
	if ((!code || !(code->flags & ITRACE_REGION_EXECUTE)) && diagnose_arrival(diagnosis))
		return;
	is_decoded = decode_at_fault(diagnosis, &culprit);
	if (is_decoded)
		take_text(diagnosis, &culprit);

	if (crash->signal == SIGSEGV || crash->signal == SIGBUS) {
		diagnose_memory(diagnosis, is_decoded ? &culprit : NULL);
	} else if (crash->signal == SIGFPE && is_decoded) {
		diagnose_division(diagnosis, &culprit);
	} else if (crash->signal == SIGILL && is_decoded && is_trap(&culprit.decoded)) {
		diagnosis->mishap = MISHAP_TRAP;
		diagnosis_follow_test(diagnosis, crash->at);
	} else if (crash->signal == SIGILL) {
		diagnosis->mishap = MISHAP_ILLEGAL;
	}
}
