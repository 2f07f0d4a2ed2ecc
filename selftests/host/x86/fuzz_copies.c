// SPDX-License-Identifier: GPL-2.0
/* Compiles any bytes, and puts back a thread with anything in its registers, slots and log. */

#include <assert.h>
#include <linux/minmax.h>
#include <stdlib.h>

#include "arch/x86/decode/results.h"
#include "arch/x86/compile/transfer.h"
#include "compiled/log.h"
#include "fuzz.h"

#define CAPACITY	32
#define ADDRESS		0x7e8000000000ULL
#define IP		0x1000
#define ROOM		1024

static struct itrace_area *area;

static size_t peek(u64 addr, void *to, size_t size)
{
	memset(to, 0, size);
	return addr & 1 ? 0 : size;
}

static void read_vector(unsigned int number, void *to, unsigned int size)
{
	assert(number < 32 && size <= ITRACE_VALUE_MAX);
	memset(to, 0, size);
}

static void compile_all(const u8 *code, size_t size, const struct input *input)
{
	if (!area)
		area = itrace_area_init(malloc(itrace_area_private_size(CAPACITY)), CAPACITY,
					ADDRESS, calloc(1, ITRACE_AREA_DATA),
					malloc(itrace_area_code_size(CAPACITY)));
	itrace_area_empty(area, (input->choices & 2 ? ITRACE_CHUNK_ACCESSES : 0) |
				(input->choices & (ITRACE_CHUNK_ACCESSES | ITRACE_CHUNK_VALUES |
						   ITRACE_COPY_BOUNDED)) |
				(input->gpr[7] & (ITRACE_COPY_REGISTERS | ITRACE_COPY_TIMED |
						  ITRACE_COPY_NO_ATOMICS)));
	for (size_t at = 0; at < size && !area->full;) {
		unsigned int part = size - at < ITRACE_BLOCK_CODE ? size - at : ITRACE_BLOCK_CODE;
		struct itrace_block *block;

		memcpy(itrace_draft_code(&area->draft, IP + at), code + at, part);
		block = itrace_area_add(area, IP + at, part, part,
					input->choices & ITRACE_COPY_GUARDED);
		if (block) {
			assert(itrace_entry_size(block->head) <= ITRACE_ENTRY_MAX);
			itrace_put_block(area->data, block, area->count, 0);
			itrace_area_add_gate(area, block);
		}
		at += block ? block->code_size : 1;
	}
	if (input->choices & 0x10)
		itrace_area_retire(area, IP + input->gs_base, IP + input->gs_base);
	itrace_area_tidy(area);
}

/* Mostly true heads, so that the reading gets past the first. Returns the end. */
static u32 scribble(const u8 *bytes, size_t size, const struct input *input)
{
	u32 at = area->log_start;

	for (u32 i = 0; i < ROOM + ITRACE_ENTRY_MAX; i++)
		area->data[at + i] = ((const u8 *)input)[i % sizeof(*input)];
	for (u32 i = 0; i < ITRACE_SLOTS_SIZE; i += sizeof(input->gpr))
		memcpy(area->data + i, input->gpr, sizeof(input->gpr));
	for (size_t i = 0; i < size && i < input->budget && at < ITRACE_LOG_END; i++) {
		u32 head = area->blocks[bytes[i] % area->count]->head;

		memcpy(area->data + at, &head, sizeof(head));
		at += itrace_entry_size(head) ?: ITRACE_HEAD_SIZE;
	}
	return at;
}

/* Each piece of the stream gets just the room that the module would make for it. */
static void drain(const struct itrace_stop *stop, const struct input *input)
{
	struct itrace_instant start = { input->gpr[3], (u32)input->gpr[4] };
	struct itrace_instant end = { input->gpr[5], start.ns + (input->gpr[6] >> 1) };
	struct itrace_registers thread = { .known = true }, logged;
	size_t taken = 0, size = stop->log_end - area->log_start;
	struct itrace_log log;

	assert(stop->log_end >= area->log_start &&
	       stop->log_end <= ITRACE_AREA_DATA - ITRACE_HEAD_SIZE);
	itrace_log_open(&log, area, stop);
	itrace_log_set_clock(&log, start, end);
	log.registers = &thread;
	while (log.block) {
		size_t room = ITRACE_LOG_GROWTH * itrace_entry_size(log.block->head);
		static struct itrace_executed insn;
		struct itrace_encoder encoder;
		u32 id = log.block->id;
		u64 began, ended;
		u8 *chunk;

		/* Of the flags, a log decides only those that a copy could change. */
		if (itrace_log_registers(&log, log.block, &logged))
			assert(!(logged.values[ITRACE_X86_FLAGS] & ~(X86_STATUS_FLAGS | X86_EFLAGS_DF)));
		if (log.block->atomic) {
			itrace_log_times(&log, &began, &ended);
			assert(min(began, ended) >= start.ns && max(began, ended) <= end.ns);
		}
		if (itrace_block_irregular(log.block)) {
			itrace_log_step(&log, &insn);
			room = itrace_step_max(insn.accesses.count);
			chunk = malloc(room);
			encoder = (struct itrace_encoder) { chunk, area->options };
			itrace_put_step(&encoder, &insn, id);
		} else {
			room += id & 1 ? 3 * ITRACE_ENTRY_MAX : 0;
			chunk = malloc(room);
			encoder = (struct itrace_encoder) { chunk, area->options };
			itrace_log_encode(&log, &encoder, chunk + room);
		}
		taken += encoder.pos - chunk;
		free(chunk);
	}
	assert(taken <= ITRACE_LOG_GROWTH * size);
	if (stop->nr_partial) {
		u8 *chunk = malloc(ITRACE_LOG_GROWTH * itrace_entry_size(stop->block->head));

		itrace_put_partial(&(struct itrace_encoder) { chunk, area->options }, stop->block,
				   stop->nr_partial, itrace_log_partial(&log));
		free(chunk);
	}
}

void check_copies(const u8 *code, size_t size, const struct input *input)
{
	static const struct x86_thread_reader reader = { peek, read_vector };
	struct x86_x87_pointers pointers = { ADDRESS + (u32)input->gpr[1], ADDRESS - input->gpr[2],
					     1 };
	struct x86_regs regs = { .flags = input->flags };
	struct x86_unfinished unfinished;
	struct itrace_stop stop;
	u32 first, end;

	compile_all(code, size, input);
	if (!area->count)
		return;
	x86_divert(area, area->blocks[0], &regs, ROOM, 0, U64_MAX);
	end = scribble(code, size, input);
	memcpy(regs.gpr, input->gpr, sizeof(regs.gpr));
	for (unsigned int i = X86_R8; !(input->choices & 0x20) && i < X86_NR_GPRS; i++)
		regs.gpr[i] = ADDRESS - ITRACE_AREA_DATA + end + (s8)input->fs_base / 8 * 8;
	first = itrace_copy_of(area->blocks[0])->start;
	regs.ip = ADDRESS + (input->choices & 0x40 ? input->gpr[0] % area->code_size :
			     first + input->gpr[0] % (area->code_used - first));

	x86_put_back(area, &regs, &reader, &stop, &unfinished);
	assert(!stop.nr_partial || (stop.block->head && stop.nr_partial < stop.block->nr_insns));
	x86_mend_x87(area, &pointers);
	drain(&stop, input);
	itrace_area_mend(area, &stop);
}
