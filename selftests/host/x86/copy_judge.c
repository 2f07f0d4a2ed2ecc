// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "arch/x86/compile/transfer.h"
#include "arch/x86/decode/results.h"
#include "compiled/compiler.h"
#include "copy_judge.h"

#define CAPACITY	128
#define AREA_DATA	0x3c0000000000ULL
#define MOMENTS		48
#define STEPS_MAX	4000
#define LOGGED_MAX	640	/* bytes for one instruction */
#define WRITABLE	(WINDOW + PAGE)

/* The original's state before an instruction, and what that then accessed. */
static struct moment {
	struct whole_state state;
	u8 memory[PAGE];
	struct x86_insn insn;
	struct itrace_accesses accesses;
} moments[MOMENTS + 1];

static struct itrace_area *area;
static unsigned int code_size, copy_options;
static u64 diverted_at;
static struct verdict verdict;
static u64 fault_address;
static u8 memory_at_fault[PAGE];
static struct whole_state state_at_fault;
static bool begun, abandoned, ended;
static const struct whole_state *interrupted;

#define FAIL(...)	(fail((const u8 *)CODE, code_size, __VA_ARGS__), ended = true, false)

static void make_area(void)
{
	u8 *shared = mmap((void *)AREA_DATA, ITRACE_AREA_DATA + itrace_area_code_size(CAPACITY),
			  PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	void *private = malloc(itrace_area_private_size(CAPACITY));

	if (shared == MAP_FAILED || !private)
		err(1, "no memory for an area");
	area = itrace_area_init(private, CAPACITY, AREA_DATA + ITRACE_AREA_DATA, shared,
				shared + ITRACE_AREA_DATA);
}

static bool compiles_at(const u8 *code, unsigned int size, u64 ip, unsigned int options)
{
	if (!area)
		make_area();
	memcpy(itrace_draft_code(&area->draft, ip), code, size);
	itrace_compiler_plan(area, ip, size, size, options);
	return area->draft.nr_insns;
}

bool compiles(const u8 *code, unsigned int size)
{
	return compiles_at(code, size, CODE, 0);
}

static void note_values(struct itrace_accesses *accesses, u8 flags)
{
	for (struct itrace_access *at = accesses->list; at < accesses->list + accesses->count;
	     at++) {
		const u8 *bytes = at->size <= sizeof(at->value) ? window_bytes(at->addr, at->size) :
								  NULL;

		if (bytes && at->flags == flags) {
			memcpy(at->value, bytes, at->size);
			at->flags |= ITRACE_ACCESS_VALUE;
		}
	}
}

/* Returns false if the instruction could reach the test program's own memory. */
static bool note_accesses(struct moment *moment)
{
	const struct x86_regs *regs = &moment->state.regs;
	struct itrace_accesses *accesses = &moment->accesses;
	const struct x86_insn *insn = &moment->insn;
	u8 indices[ITRACE_VALUE_MAX];

	x86_accesses(insn, regs, accesses);
	if (insn->lanes.kind) {
		read_vector_of(&moment->state, insn->lanes.index, indices, sizeof(indices));
		x86_lane_accesses(insn, x86_effective_address(insn, regs),
				  insn->segment >= X86_FS ? regs->seg_base[insn->segment] : 0,
				  mask_of(&moment->state, &insn->lanes), indices, accesses);
	}
	for (unsigned int i = 0; i < accesses->count; i++)
		if (is_foreign(accesses->list[i].addr))
			return false;
	if (insn->special != X86_SPECIAL_REP)
		note_values(accesses, 0);
	return insn->special != X86_SPECIAL_REP || regs->gpr[X86_RCX] < 100;
}

static void note_completion(struct moment *moment, const struct x86_regs *after)
{
	struct itrace_access *list = moment->accesses.list;

	if (moment->insn.special == X86_SPECIAL_REP) {
		x86_rep_accesses(&moment->insn, &moment->state.regs, after, &moment->accesses);
		note_values(&moment->accesses, 0);
	}
	note_values(&moment->accesses, ITRACE_ACCESS_STORE);
	if (moment->insn.special == X86_SPECIAL_REP && moment->insn.action == X86_DO_MOVS)
		memcpy(list[0].value, list[1].value, sizeof(list->value));
}

static bool resumable(const struct x86_insn *insn)
{
	return insn->special == X86_SPECIAL_REP || insn->lanes.kind == X86_LANES_INDEXED;
}

static bool look_at_original(const struct whole_state *now, int signal, u64 addr)
{
	struct moment *moment = &moments[verdict.completed];
	u64 offset = now->regs.ip - CODE;

	verdict.signal = signal;
	fault_address = addr;
	if (signal)
		state_at_fault = *now;
	if (signal || (begun && resumable(&moment->insn) && now->regs.ip == moment->state.regs.ip))
		return true;
	if (begun) {
		note_completion(moment++, &now->regs);
		verdict.completed++;
	}
	begun = true;
	/* Only five-level paging gets here. A copy leaves such a branch to the original. */
	abandoned = now->regs.ip != (u64)x86_sign_extend(now->regs.ip, 6);
	moment->state = *now;
	memcpy(moment->memory, window_bytes(WRITABLE, PAGE), PAGE);
	if (offset >= code_size || verdict.completed == MOMENTS ||
	    !compiles_at((const u8 *)now->regs.ip, code_size - offset, now->regs.ip, copy_options))
		return false;
	x86_decode((const u8 *)now->regs.ip, code_size - offset, true, &moment->insn);
	abandoned = !note_accesses(moment);
	return !abandoned;
}

static bool same_access(const struct itrace_access *real, u64 addr, u64 size, bool store,
			const void *value)
{
	return real->addr == addr && real->size == size &&
	       (real->flags & ITRACE_ACCESS_STORE) == store &&
	       (!(area->options & ITRACE_CHUNK_VALUES) || size > ITRACE_VALUE_MAX ||
		(value && !memcmp(real->value, value, size)));
}

static bool check_irregular(const struct itrace_block *block, const u8 *entry, unsigned int index)
{
	const struct itrace_accesses *real = &moments[index].accesses;
	struct itrace_accesses logged;

	itrace_compiler_accesses(block, entry, &logged);
	if (logged.count != real->count)
		return FAIL("instruction %u has %u accesses, not %u", index, logged.count,
			    real->count);
	for (unsigned int i = 0; i < real->count; i++) {
		const struct itrace_access *at = &logged.list[i];
		/* What a scatter's lane stored may have been overwritten by the next. */
		bool hidden = moments[index].insn.lanes.kind == X86_LANES_INDEXED &&
			      at->flags & ITRACE_ACCESS_STORE && i + 1 < real->count;

		if (!same_access(&real->list[i], at->addr, at->size,
				 at->flags & ITRACE_ACCESS_STORE,
				 hidden				 ? real->list[i].value :
				 at->flags & ITRACE_ACCESS_VALUE ? at->value :
								   NULL))
			return FAIL("access %u of instruction %u is logged wrongly", i, index);
	}
	return true;
}

static bool check_registers(const u8 *logged, unsigned int index)
{
	const struct x86_regs *real = &moments[index].state.regs;
	struct itrace_registers got = {};

	got.values[ITRACE_X86_FLAGS] = moments->state.regs.flags;
	itrace_compiler_registers(logged, &got);
	verdict.registers++;
	return (!memcmp(got.values, real->gpr, sizeof(real->gpr)) &&
		got.values[ITRACE_X86_FLAGS] == real->flags) ||
	       FAIL("the registers before instruction %u are logged wrongly", index);
}

/* The second time is later than any if the copy was stopped before it had that. */
static bool check_times(const u64 *times, unsigned int index)
{
	verdict.times++;
	return (times[0] >= diverted_at && times[0] <= __rdtsc() && times[1] >= times[0] &&
		(times[1] <= __rdtsc() || times[1] >> 32 == (u32)~0)) ||
	       FAIL("instruction %u is timed from %llx to %llx", index, times[0], times[1]);
}

static bool check_places(const struct itrace_block *block, const u8 *entry, unsigned int index)
{
	const struct itrace_places *places = &itrace_copy_of(block)->places;
	bool timed = area->options & ITRACE_COPY_TIMED && x86_is_atomic(&moments[index].insn);

	if (timed != block->atomic || timed != !!places->times || (timed && block->nr_insns != 1) ||
	    (area->options & ITRACE_COPY_REGISTERS && !places->before))
		return FAIL("the block of instruction %u has the wrong form", index);
	return (!places->before || check_registers(entry + places->before, index)) &&
	       (!places->after || check_registers(entry + places->after, index + 1)) &&
	       (!timed || check_times((const u64 *)(entry + places->times), index));
}

/* Its first @count instructions are those from moment @index on. */
static bool check_entry(const struct itrace_block *block, const u8 *entry, unsigned int count,
			unsigned int index)
{
	const u64 *data = (const u64 *)(entry + ITRACE_HEAD_SIZE);
	const struct itrace_site *site = block->sites;

	if (index < verdict.completed && block->ip != moments[index].state.regs.ip)
		return FAIL("instruction %u is logged at %llx", index, block->ip);
	if (index < verdict.completed && !check_places(block, entry, index))
		return false;
	for (unsigned int i = 0; i < count && index < verdict.completed; i++, index++) {
		const struct itrace_accesses *real = &moments[index].accesses;
		bool has_result = result_site(block, i);
		unsigned int result = area->options & ITRACE_CHUNK_VALUES ?
				      x86_result(&moments[index].insn) : 0;

		if (result != (itrace_copy_of(block)->places.after ? X86_RESULT_ALL :
			       has_result ? result_site(block, i)->result : 0))
			return FAIL("instruction %u has the wrong kind of result", index);
		if (i && area->options & ITRACE_COPY_TIMED && x86_is_atomic(&moments[index].insn))
			return FAIL("instruction %u is not timed", index);
		if (itrace_block_irregular(block))
			return check_irregular(block, entry, index);
		if (real->unknown || real->count + has_result != block->insns[i].nr_sites)
			return FAIL("instruction %u has the wrong sites", index);
		for (unsigned int j = 0; area->options & ITRACE_CHUNK_ACCESSES && j < real->count;
		     j++, data += 1 + itrace_value_words(site++->size))
			if (!same_access(&real->list[j], *data, site->size, site->store, data + 1))
				return FAIL("access %u of instruction %u is logged as %llx, %llx",
					    j, index, data[0], data[1]);
		if (has_result && !result_matches(site++, data, &moments[index + 1].state.regs))
			return FAIL("instruction %u has the result %llx, %llx", index, data[0],
				    data[1]);
		data += 2 * has_result;
		verdict.results += has_result;
	}
	return true;
}

/* Returns how many instructions it holds. */
static unsigned int check_log(const struct itrace_stop *stop)
{
	const u8 *entry = area->data + area->log_start;
	unsigned int count = 0;

	while (entry < area->data + stop->log_end) {
		u32 head = *(const u32 *)entry;
		const struct itrace_block *block = area->blocks[head >> ITRACE_HEAD_SHIFT];

		EXPECT(block->head == head);
		check_entry(block, entry, block->nr_insns, count);
		count += block->nr_insns;
		entry += itrace_entry_size(head);
	}
	if (stop->nr_partial)
		check_entry(stop->block, entry, stop->nr_partial, count);
	return count + stop->nr_partial;
}

static size_t peek(u64 addr, void *to, size_t size)
{
	memcpy(to, window_bytes(addr, size), size);
	return size;
}

static void read_vector(unsigned int number, void *to, unsigned int size)
{
	read_vector_of(interrupted, number, to, size);
}

static void mend_x87(struct _libc_fpstate *legacy)
{
	struct x86_x87_pointers pointers = { legacy->rip, legacy->rdp, legacy->fop };

	x86_mend_x87(area, &pointers);
	legacy->rip = pointers.ip;
	legacy->rdp = pointers.data;
	legacy->fop = pointers.opcode;
}

static bool check_state(const struct whole_state *got, unsigned int index, u32 offset)
{
	bool faults = index == verdict.completed && verdict.signal;
	const struct moment *moment = &moments[index];
	const struct x86_regs *real = &moment->state.regs;

	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		if (got->regs.gpr[i] != real->gpr[i])
			return FAIL("at +%x, before %u: register %u is %llx, not %llx", offset,
				    index, i, got->regs.gpr[i], real->gpr[i]);
	if (got->regs.ip != real->ip || got->regs.flags != real->flags)
		return FAIL("at +%x, before %u: ip and flags are %llx %llx, not %llx %llx", offset,
			    index, got->regs.ip, got->regs.flags, real->ip, real->flags);
	if (!same_extended(got, &moment->state) && !(faults && same_extended(got, &state_at_fault)))
		return FAIL("at +%x, before %u: the vector or x87 state differs", offset, index);
	/* A call that is taken back has left its return address below the stack pointer. */
	if (faults && (moment->insn.action == X86_DO_CALL_INDIRECT ||
		       !memcmp(memory_at_fault, window_bytes(WRITABLE, PAGE), PAGE)))
		return true;
	if (memcmp(moment->memory, window_bytes(WRITABLE, PAGE), PAGE))
		return FAIL("at +%x, before %u: memory differs", offset, index);
	return true;
}

static void check_fault(unsigned int index, int signal, u64 addr, u64 copy_ip)
{
	const struct moment *moment = &moments[index];
	u64 real = fault_address;

	if (addr == copy_ip)
		addr = moment->state.regs.ip;
	/* Of two reasons to fault, a copy that loads first can meet the other. */
	if (index == verdict.completed && signal == SIGSEGV && verdict.signal == SIGSEGV &&
	    !window_bytes(moment->accesses.list->addr, moment->accesses.list->size) &&
	    (!real || moment->insn.action == X86_DO_CMPS))
		return;
	/* Which comes first of a wild rbp or rsp and a misaligned operand is up to the processor. */
	if (verdict.signal == SIGSEGV && signal == SIGBUS && !real &&
	    (moment->insn.base == X86_RSP || moment->insn.base == X86_RBP) &&
	    moment->accesses.count && moment->accesses.list->addr % 16)
		signal = SIGSEGV;
	/* A wild rbp or rsp gives SIGBUS only as a base, which it no longer is for these. */
	if (verdict.signal == SIGBUS && signal == SIGSEGV &&
	    (moment->insn.action == X86_DO_BIT_TEST || moment->insn.action == X86_DO_POP ||
	     moment->insn.lanes.kind))
		signal = SIGBUS;
	if (index != verdict.completed || signal != verdict.signal || (addr ^ real) >= PAGE)
		(void)FAIL("instruction %u got signal %d at %llx, where %u got %d at %llx", index,
			   signal, addr, verdict.completed, verdict.signal, real);
}

static bool look_at_copy(const struct whole_state *now, int signal, u64 addr)
{
	static const struct x86_thread_reader reader = { peek, read_vector };
	u32 offset = now->regs.ip - area->address;
	bool leaves = *(const u8 *)now->regs.ip == 0xcc;
	static u8 log[(MOMENTS + 1) * LOGGED_MAX];
	struct x86_unfinished unfinished;
	static struct whole_state got;
	struct itrace_stop stop;
	unsigned int index;
	size_t used = (verdict.completed + 1) * LOGGED_MAX;

	if (++verdict.interruptions == STEPS_MAX)
		return FAIL("the copy does not end");
	/* What putting back adds to the log must not cover for the copy. */
	memcpy(log, area->data + area->log_start, used);
	got = *now;
	interrupted = now;
	x86_put_back(area, &got.regs, &reader, &stop, &unfinished);
	mend_x87(&got.legacy);
	if (stop.spoiled || stop.stale)
		return FAIL("at +%x the copy is taken to be spoiled or stale", offset);
	index = check_log(&stop);
	memcpy(area->data + area->log_start, log, used);

	if (index > verdict.completed && verdict.signal)
		return FAIL("the copy does not fault");
	if (index > verdict.completed)
		return !(ended = true);
	if (!unfinished.begun && !check_state(&got, index, offset))
		return false;
	if (unfinished.begun && moments[index].insn.special == X86_SPECIAL_REP &&
	    area->options & ITRACE_CHUNK_VALUES &&
	    (unfinished.ax != moments[index].state.regs.gpr[X86_RAX] ||
	     unfinished.flags != moments[index].state.regs.flags))
		return FAIL("at +%x, the rep is taken to have begun otherwise", offset);
	if (signal && (index < verdict.completed || verdict.signal))
		check_fault(index, signal, addr, now->regs.ip);
	if (leaves && (index < verdict.completed ||
		       (verdict.signal && !itrace_kind_is_indirect(moments[index].insn.kind))))
		return FAIL("the copy leaves at instruction %u", index);
	ended |= signal || leaves;
	return !ended;
}

/* Only what the original ran: the rest could reach the test program's memory. */
static void compile_path(unsigned int options)
{
	unsigned int count = verdict.completed + !!verdict.signal;
	u64 end = CODE;

	itrace_area_empty(area, options & ~ITRACE_COPY_GUARDED);
	for (unsigned int i = 0; i < count; i++)
		if (moments[i].state.regs.ip + moments[i].insn.size > end)
			end = moments[i].state.regs.ip + moments[i].insn.size;
	for (unsigned int i = 0; i < count;) {
		u64 ip = moments[i].state.regs.ip;
		struct itrace_block *block = itrace_area_find(area, ip);

		memcpy(itrace_draft_code(&area->draft, ip), (const u8 *)ip, end - ip);
		block = block ?: itrace_area_add(area, ip, end - ip, end - ip,
						 options & ITRACE_COPY_GUARDED);
		if (i && itrace_kind_is_indirect(moments[i - 1].insn.kind))
			itrace_area_add_gate(area, block);
		i += block->nr_insns;
	}
}

struct verdict judge_copies(const struct whole_state *start, unsigned int size,
			    unsigned int options)
{
	static struct whole_state diverted;

	code_size = size;
	copy_options = options;
	verdict = (struct verdict) {};
	begun = false;
	abandoned = false;
	ended = false;
	step_through(start, look_at_original);
	memcpy(memory_at_fault, window_bytes(WRITABLE, PAGE), PAGE);
	memcpy(window_bytes(WRITABLE, PAGE), moments->memory, PAGE);
	if (abandoned || verdict.signal == SIGILL || (!verdict.completed && !verdict.signal))
		return (struct verdict) { .signal = verdict.signal };

	/* Bounds do not take in all of what rsp can hold. */
	for (unsigned int i = 0; i <= verdict.completed; i++)
		if (moments[i].state.regs.gpr[X86_RSP] >= X86_MEM_USER_END)
			options &= ~ITRACE_COPY_BOUNDED;
	compile_path(options);
	diverted = *start;
	x86_divert(area, area->blocks[0], &diverted.regs, ITRACE_LOG_SIZE, 0, U64_MAX);
	memset(area->data + area->log_start, 0xa5, (verdict.completed + 1) * LOGGED_MAX);
	diverted_at = __rdtsc();
	step_through(&diverted, look_at_copy);
	memcpy(window_bytes(WRITABLE, PAGE), moments->memory, PAGE);
	return verdict;
}
