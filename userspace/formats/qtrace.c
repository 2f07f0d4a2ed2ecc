// SPDX-License-Identifier: GPL-2.0
/*
 * The trace format of POWER's performance models, as qtrace-tools reads it. It is
 * big-endian. A record holds no address of its own, but the next one's if that is
 * not the following word, so each is written when the next is known.
 */
#include <elf.h>
#include <endian.h>
#include <string.h>

#include "formats/builtin.h"
#include "formats/one_thread.h"

#define VERSION			0x07010000

#define HAS_ADDRESS_CHANGE	0x8000
#define HAS_NODE		0x4000
#define HAS_TERMINATION		0x2000
#define HAS_DATA_ADDRESS	0x0800
#define HAS_NEXT_ADDRESS	0x0040
#define HAS_MORE_FLAGS		0x0001
/* Among those further flags */
#define IS_HEADER		0x0002
#define HEADER_HAS_VERSION	0x4000
#define HEADER_HAS_ADDRESS	0x2000

enum termination { ENDS_NOT, ENDS_ALWAYS = 0x08, ENDS_EXCEPTION = 0x10, ENDS_CONDITIONAL = 0x80 };

#define WORD		4
#define OP_PREFIX	1

struct record {
	uint64_t ip;
	uint64_t next_ip;	/* as far as the instruction itself tells */
	uint64_t data_address;
	uint32_t word;
	bool has_data;
	enum termination termination;
};

struct qtrace {
	struct one_thread one;
	struct record waiting;
	bool begun;
};

static void put(FILE *out, uint64_t value, size_t size)
{
	uint64_t bytes = htobe64(value << (64 - 8 * size));

	fwrite_unlocked(&bytes, size, 1, out);
}

static void put_header(FILE *out, uint64_t ip)
{
	put(out, 0, WORD);
	put(out, HAS_MORE_FLAGS, 2);
	put(out, IS_HEADER, 2);
	put(out, HEADER_HAS_VERSION | HEADER_HAS_ADDRESS, 2);
	put(out, VERSION, 4);
	put(out, ip, 8);
}

/* What no branch or system call explains is an exception: a signal, a filter or a gap. */
static void put_record(FILE *out, const struct record *record, uint64_t next_ip)
{
	bool jumps = next_ip != record->ip + WORD;
	enum termination termination = record->termination ?: jumps ? ENDS_EXCEPTION : ENDS_NOT;

	put(out, record->word, WORD);
	put(out, HAS_MORE_FLAGS | (termination ? HAS_NODE | HAS_TERMINATION : 0) |
		 (record->has_data ? HAS_DATA_ADDRESS : 0) |
		 (jumps ? HAS_ADDRESS_CHANGE | HAS_NEXT_ADDRESS : 0), 2);
	put(out, 0, 2);
	/* The two nodes before it are 0. */
	if (termination)
		put(out, termination, 3);
	if (record->has_data)
		put(out, record->data_address, 8);
	if (jumps)
		put(out, next_ip, 8);
}

static void add_record(struct itrace_conversion *conversion, struct record record)
{
	struct qtrace *qtrace = conversion->state;

	if (qtrace->begun)
		put_record(conversion->out, &qtrace->waiting, record.ip);
	else
		put_header(conversion->out, record.ip);
	qtrace->waiting = record;
	qtrace->begun = true;
}

static uint32_t word_of(const struct itrace_insn *insn, size_t offset)
{
	uint32_t word;

	memcpy(&word, insn->bytes + offset, WORD);
	return le32toh(word);
}

static enum termination termination_of(const struct itrace_insn *insn)
{
	if (insn->kind == ITRACE_INSN_OTHER)
		return ENDS_NOT;
	return insn->kind == ITRACE_INSN_JUMP_CONDITIONAL ? ENDS_CONDITIONAL : ENDS_ALWAYS;
}

static int add_insn(struct itrace_conversion *conversion, const struct itrace_event *event,
		    size_t index)
{
	const struct itrace_insn *insn = event->block.code->insns[index];
	bool taken = event->block.taken && index == event->block.code->insn_count - 1;
	size_t first = index && event->block.access_count ? event->block.access_ends[index - 1] : 0;
	struct record record = {
		.ip = insn->ip,
		.next_ip = taken ? event->block.target : insn->ip + insn->length,
		.word = word_of(insn, 0),
		.has_data = event->block.access_count && event->block.access_ends[index] > first,
		.termination = termination_of(insn),
	};
	bool prefixed = record.word >> 26 == OP_PREFIX;

	/* A word of 0 would read as a header. */
	if (!record.word || insn->length != (prefixed ? 2 * WORD : WORD))
		return itrace_fail(EILSEQ, "there is no POWER instruction at %#llx",
				   (unsigned long long)insn->ip);
	if (record.has_data)
		record.data_address = event->block.accesses[first].address;
	if (prefixed) {
		add_record(conversion, (struct record){ .ip = record.ip, .word = record.word });
		record.ip += WORD;
		record.word = word_of(insn, WORD);
	}
	add_record(conversion, record);
	return 0;
}

static int qtrace_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct qtrace *qtrace = conversion->state;
	int err = 0;

	if (!is_own_block(conversion->reader, &qtrace->one, event))
		return 0;
	if (event->machine != EM_PPC64)
		return itrace_fail(ENOEXEC, "qtrace is for traces from ppc64le, and this is not one");
	for (size_t i = 0; i < event->block.code->insn_count && !err; i++)
		err = add_insn(conversion, event, i);
	return err;
}

static int qtrace_end(struct itrace_conversion *conversion)
{
	struct qtrace *qtrace = conversion->state;

	if (qtrace->begun)
		put_record(conversion->out, &qtrace->waiting, qtrace->waiting.next_ip);
	return 0;
}

const struct itrace_format format_qtrace = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_ACCESSES,
	.name = "qtrace",
	.summary = "one thread's POWER instructions and addresses, for qtrace-tools",
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct qtrace),
	.event = qtrace_event,
	.end = qtrace_end,
};
