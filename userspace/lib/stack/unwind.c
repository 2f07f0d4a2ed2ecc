// SPDX-License-Identifier: LGPL-2.1
#include <elf.h>

#include "lib/stack/stack.h"

#define POINTS_MAX	16384
/* How far back a call is sought from, and how far into a function its frame pointer is set */
#define CODE_MAX	(256 * 1024)
#define PROLOGUE_MAX	96
#define CALL_SIZE	5

struct point_key {
	const struct itrace_map *map;
	uint64_t ip;
	uint64_t returned_to;	/* 1 if @ip comes after a call */
};

/* An address at which a frame can be */
struct point {
	struct point_key key;
	bool examined;
	bool is_signal_return;
	bool has_frame_pointer;	/* as far as can be told; it counts where there are no rules */
	Dwarf_Frame *rules;
	uint64_t site_ip;	/* 0 if no call can return there */
	uint64_t entry_ip;	/* of its function, or 0 */
	const struct known_block *site;
	const struct function *function;
};

/* Code as its file has it */
struct text {
	const struct elf_file *file;	/* NULL if that is not here */
	const struct itrace_map *map;
};

/* The bytes from @ip on, to be freed; or NULL */
static uint8_t *read_text(const struct text *text, uint64_t ip, uint64_t size)
{
	uint8_t *bytes = text->file && size <= CODE_MAX ? malloc(size + 1) : NULL;

	if (!bytes || !read_at(text->file->fd, bytes, size, ip - text->map->start + text->map->file_offset))
		return bytes;
	free(bytes);
	return NULL;
}

static bool is_call(const uint8_t *code, size_t size)
{
	size_t at = 0;

	while (at + 1 < size && code[at] != 0xe8 && code[at] != 0xff &&
	       ((code[at] & 0xf0) == 0x40 || (code[at] & 0xfc) == 0x64 || code[at] == 0x2e ||
		code[at] == 0x3e || code[at] == 0xf2))
		at++;
	return at + 1 < size && (code[at] == 0xe8 || (code[at] == 0xff && (code[at + 1] & 0x38) == 0x10));
}

/* The call that ends at @end, by decoding from the instruction at @start; or 0 */
static uint64_t call_from(const struct text *text, uint64_t start, uint64_t end)
{
	uint8_t *code = read_text(text, start, end - start);
	size_t at = 0, length = 0;
	bool found;

	while (code && at < end - start) {
		length = arch_x86_64.insn_length((struct bytes){ code + at, end - start - at });
		if (!length)
			break;
		at += length;
	}
	found = length && is_call(code + at - length, length);
	free(code);
	return found ? end - length : 0;
}

/* @start is that of an earlier instruction, or 0. Without the file, any byte of the call will do. */
static uint64_t find_call(const struct text *text, uint64_t start, uint64_t end)
{
	uint64_t site;

	if (!text->file)
		return end - 1;
	if (start && end - start <= CODE_MAX)
		return call_from(text, start, end);
	site = call_from(text, end - CALL_SIZE, end);
	for (unsigned int size = 2; !site && size < 8; size++)
		site = call_from(text, end - size, end);
	return site;
}

static bool sets_frame_pointer(const uint8_t *code, size_t size)
{
	/* mov %rsp,%rbp in its two encodings, and lea N(%rsp),%rbp as Go has it */
	return (size == 3 && (!memcmp(code, "\x48\x89\xe5", 3) || !memcmp(code, "\x48\x8b\xec", 3))) ||
	       (size > 4 && (!memcmp(code, "\x48\x8d\x6c\x24", 4) || !memcmp(code, "\x48\x8d\xac\x24", 4)));
}

static bool prologue_sets_frame_pointer(const struct text *text, uint64_t entry, uint64_t ip)
{
	size_t size = MIN(ip - entry, PROLOGUE_MAX), length = 1;
	uint8_t *code = read_text(text, entry, size);
	bool sets = false;

	for (size_t at = 0; code && length && !sets && at < size; at += length) {
		length = arch_x86_64.insn_length((struct bytes){ code + at, size - at });
		sets = sets_frame_pointer(code + at, length);
	}
	free(code);
	return sets;
}

/* NULL if there are none. Sets *@entry to the linked start of their function, if that is known. */
static Dwarf_Frame *find_rules(struct stacks *stacks, const struct text *text, uint64_t address,
			       uint64_t *entry)
{
	struct unwinder *unwinder = stacks->unwinder;
	const struct itrace_object *object = text->map->object;
	Dwarf_CFI **table = itrace_array_at(&unwinder->tables, object->index, sizeof(void *));
	Dwarf_Frame *rules;
	Dwarf *dwarf;

	if (table && !*table && text->file)
		*table = dwarf_getcfi_elf(text->file->elf);
	if (table && *table && !dwarf_cfi_addrframe(*table, address, &rules)) {
		*entry = *entry ?: cfi_function_start(text->file->elf, address);
		return rules;
	}
	dwarf = unwinder->dwarf_of(stacks->catalog->reader, object);
	return dwarf && !dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &rules) ? rules : NULL;
}

static void examine(struct stacks *stacks, struct point *point)
{
	const struct itrace_map *map = point->key.map;
	uint64_t ip = point->key.ip, inside = ip - point->key.returned_to, entry, row = 0, bias;
	bool is_file = map->object && map->object->path[0] == '/' && !map_jit(map);
	struct text text = { .map = map };
	struct itrace_location location;

	point->examined = true;
	point->site_ip = inside;
	/* JIT compilers and the vdso keep frame pointers, for profilers. */
	point->has_frame_pointer = !is_file;
	if (!is_file)
		return;
	text.file = stacks->unwinder->file_of(stacks->catalog->reader, map->object);
	objects_locate(&stacks->catalog->decoder->objects, map, inside, &location);
	if (!location.address)
		return;
	bias = inside - location.address;
	entry = location.symbol ? location.symbol->address : 0;
	point->rules = find_rules(stacks, &text, location.address, &entry);
	point->entry_ip = entry ? entry + bias : 0;
	if (point->rules)
		dwarf_frame_info(point->rules, &row, NULL, &point->is_signal_return);
	else
		point->has_frame_pointer = entry ? prologue_sets_frame_pointer(&text, entry + bias, ip) :
						   !!text.file;
	if (point->is_signal_return)
		point->site_ip = ip;
	else if (point->key.returned_to)
		point->site_ip = find_call(&text, MAX(row, entry) ? MAX(row, entry) + bias : 0, ip);
}

static void forget_points(struct unwinder *unwinder)
{
	for (size_t i = 0; i < unwinder->points.count; i++)
		free(((struct point *)unwinder->points.entries[i])->rules);
	itrace_table_clear(&unwinder->points);
}

static int name_point(struct stacks *stacks, struct point *point)
{
	struct insn insn = { .public = {
		.size = sizeof(insn.public), .machine = EM_X86_64, .ip = point->site_ip,
		.map = point->key.map,
	} };
	struct itrace_location location;

	point->site = catalog_place(stacks->catalog, &insn);
	if (!point->site)
		return out_of_memory();
	location = *location_of(point->site);
	if (!location.symbol && point->entry_ip)
		objects_locate(&stacks->catalog->decoder->objects, point->key.map, point->entry_ip,
			       &location);
	point->function = catalog_function(stacks->catalog, &location);
	return point->function ? 0 : out_of_memory();
}

/* Leaves @found NULL if no frame can be there. */
static int find_point(struct stacks *stacks, uint32_t pid, uint64_t ip, bool returned_to,
		      const struct point **found)
{
	struct point_key key = { stacks_map_at(stacks, pid, ip - returned_to), ip, returned_to };
	struct unwinder *unwinder = stacks->unwinder;
	struct point *point;
	int err = key.map ? 0 : preview_map_at(&unwinder->preview, stacks->catalog->decoder, pid,
					       ip - returned_to, &key.map);

	*found = NULL;
	if (!key.map)
		return err;
	if (unwinder->points.count >= POINTS_MAX)
		forget_points(unwinder);
	point = itrace_table_get(&unwinder->points, &key, sizeof(key), sizeof(*point));
	if (!point)
		return out_of_memory();
	if (!point->examined)
		examine(stacks, point);
	if (!point->site_ip)
		return 0;
	*found = point;
	/* A JIT compiler's names change. */
	return point->function && !map_jit(key.map) ? 0 : name_point(stacks, point);
}

/* The return address is at @slot, and if @saved is not 0 the caller's rbp is there. */
static bool pop_frame(const struct outset *outset, struct cfi_state *state, uint64_t slot,
		      uint64_t saved)
{
	bool above = slot >= state->values[CFI_RSP];

	/* Where it keeps the other registers, only its rules would tell. */
	if (saved)
		state->known = 1 << CFI_RBP | 1 << CFI_RSP | 1 << CFI_RIP;
	state->values[CFI_RSP] = slot + 8;
	return above && outset_read(outset, slot, &state->values[CFI_RIP]) &&
	       (!saved || outset_read(outset, saved, &state->values[CFI_RBP]));
}

static bool changes_stack_pointer(const struct itrace_insn *insn)
{
	struct itrace_description description = {};

	return !arch_x86_64.describe(insn, &description) ||
	       memchr(description.written.numbers, ITRACE_REGISTER_SP, description.written.count);
}

/* How far above rsp the return address is, if the instructions ahead show that; else -1 */
static int slot_ahead(const struct known_block *block, const struct function *function)
{
	const uint8_t push_rbp = 0x55;

	if (block->is_entry && !function->public.cold)
		return 0;
	for (size_t i = 0; i < block->public.insn_count; i++) {
		const struct itrace_insn *insn = &block->insns[i].public;
		const struct itrace_insn *next = &block->insns[MIN(i + 1, block->public.insn_count - 1)].public;

		if (insn->kind == ITRACE_INSN_RETURN ||
		    (insn->bytes[0] == push_rbp && next->length == 3 && sets_frame_pointer(next->bytes, 3)))
			return 0;
		if (insn->length == 3 && sets_frame_pointer(insn->bytes, 3))
			return 8;
		if (changes_stack_pointer(insn))
			break;
	}
	return -1;
}

/* @block is NULL but for the innermost frame. */
static bool step(const struct point *point, const struct known_block *block,
		 const struct outset *outset, struct cfi_state *state)
{
	uint64_t sp = state->values[CFI_RSP], bp = state->values[CFI_RBP];
	int offset;

	/* A handler may have a stack of its own. */
	if (point->rules)
		return cfi_step(point->rules, outset, state) &&
		       (point->is_signal_return || state->values[CFI_RSP] > sp);
	offset = block ? slot_ahead(block, point->function) : -1;
	if (offset >= 0)
		return pop_frame(outset, state, sp + offset, 0);
	return point->has_frame_pointer && state->known >> CFI_RBP & 1 && bp && bp % 8 == 0 &&
	       pop_frame(outset, state, bp + 8, bp);
}

static struct cfi_state first_state(const struct outset *outset, uint64_t ip)
{
	struct cfi_state state = { .known = 1 << CFI_RIP, .values[CFI_RIP] = ip };
	struct itrace_reg reg;

	for (unsigned int number = 0; number < CFI_RIP && itrace_dwarf_reg(number, &reg); number++) {
		state.values[number] = outset->registers.values[reg.number];
		state.known |= (outset->registers.listed >> reg.number & 1) << number;
	}
	return state;
}

int unwind(struct stacks *stacks, uint32_t pid, const struct outset *outset,
	   const struct known_block *block, uint64_t ip)
{
	struct vector *frames = &stacks->unwinder->frames;
	struct cfi_state state = first_state(outset, ip);
	struct unwound_frame *frame = NULL;
	bool returned_to = false;

	frames->count = 0;
	for (size_t i = 0; i < UNWOUND_MAX && state.known >> CFI_RSP & 1; i++, block = NULL) {
		const struct point *point;
		int err = find_point(stacks, pid, state.values[CFI_RIP], returned_to, &point);

		if (err || !point)
			return err;
		/* What a handler returns to is no frame until it runs. */
		if (!point->is_signal_return || !returned_to) {
			frame = vector_extend(frames, 1, sizeof(*frame));
			if (!frame)
				return out_of_memory();
			*frame = (struct unwound_frame){
				.function = point->function,
				.site = &point->site->insns[0].public,
				.site_ip = point->site_ip,
				.return_ip = returned_to ? state.values[CFI_RIP] : 0,
				.slot = returned_to ? state.values[CFI_RSP] - 8 : 0,
			};
		}
		frame->by_signal = point->is_signal_return;
		returned_to = !point->is_signal_return;
		if (!step(point, block, outset, &state))
			break;
	}
	return 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	Dwarf_CFI **tables = unwinder->tables.items;

	forget_points(unwinder);
	for (size_t i = 0; i < unwinder->tables.count; i++) {
		if (tables[i])
			dwarf_cfi_end(tables[i]);
	}
	free(tables);
	preview_destroy(&unwinder->preview);
	free(unwinder->frames.items);
}
