// SPDX-License-Identifier: GPL-2.0
/* Reads a core file. Notes go by their offsets, since the reading machine may be of another kind. */
#include <endian.h>

#include "analysis/core/core.h"
#include "support/list.h"

#define STATUS_TID		32
#define STATUS_REGISTERS	112
#define STATUS_SIZE		336
#define INFO_PID		24
#define INFO_SIZE		136

static uint64_t word_at(const uint8_t *bytes, size_t index)
{
	uint64_t word;

	memcpy(&word, bytes + index * sizeof(word), sizeof(word));
	return le64toh(word);
}

static void add_thread(struct core *core, const uint8_t *status)
{
	/* Each register's place in struct user_regs_struct */
	static const uint8_t places[] = {
		10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0,
		[ITRACE_X86_FLAGS] = 18,
		[ITRACE_X86_FS_BASE] = 21,
		[ITRACE_X86_GS_BASE] = 22,
		[ITRACE_X86_RIP] = 16,
	};
	struct core_thread *thread = append(&core->threads, struct core_thread);

	thread->tid = word_at(status + STATUS_TID, 0);
	thread->regs.size = sizeof(thread->regs);
	thread->regs.known = (UINT64_C(1) << ARRAY_SIZE(places)) - 1;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		thread->regs.values[i] = word_at(status + STATUS_REGISTERS, places[i]);
}

/* A count, a page's size, three words for each mapping, and then their paths */
static void add_mappings(struct core *core, const uint8_t *note, size_t size)
{
	size_t words = size / sizeof(uint64_t);
	uint64_t count = words < 2 ? 0 : word_at(note, 0);
	const uint8_t *path, *end;

	if (!count || count > (words - 2) / 3)
		return;
	path = note + (2 + 3 * count) * sizeof(uint64_t);
	for (size_t i = 0; i < count && (end = memchr(path, 0, note + size - path)); i++) {
		*append(&core->mappings, struct core_mapping) = (struct core_mapping){
			.start = word_at(note, 2 + 3 * i),
			.end = word_at(note, 3 + 3 * i),
			.file_offset = word_at(note, 4 + 3 * i) * word_at(note, 1),
			.path = (const char *)path,
		};
		path = end + 1;
	}
}

static void read_notes(struct core *core, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(core->file.elf, segment->p_offset, segment->p_filesz,
					      ELF_T_NHDR);
	size_t at = 0, name, contents;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &contents))) {
		const uint8_t *bytes = data->d_buf;

		if (note.n_namesz != sizeof("CORE") || memcmp(bytes + name, "CORE", note.n_namesz))
			continue;
		if (note.n_type == NT_PRSTATUS && note.n_descsz >= STATUS_SIZE)
			add_thread(core, bytes + contents);
		else if (note.n_type == NT_PRPSINFO && note.n_descsz >= INFO_SIZE)
			core->pid = word_at(bytes + contents + INFO_PID, 0);
		else if (note.n_type == NT_FILE)
			add_mappings(core, bytes + contents, note.n_descsz);
	}
}

/* Returns false if the file ends before them. */
static bool read_segments(struct core *core)
{
	uint64_t size = core->file.status.st_size;
	bool is_whole = true;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(core->file.elf, i, &segment); i++) {
		uint64_t length = MIN(segment.p_filesz, size - MIN(size, segment.p_offset));

		is_whole &= length == segment.p_filesz;
		if (segment.p_type == PT_NOTE)
			read_notes(core, &segment);
		else if (segment.p_type == PT_LOAD && length)
			*append(&core->segments, struct core_segment) =
				(struct core_segment){ segment.p_vaddr, length, segment.p_offset };
	}
	vector_sort(&core->segments, sizeof(struct core_segment), compare_addresses);
	vector_sort(&core->mappings, sizeof(struct core_mapping), compare_addresses);
	return is_whole;
}

struct core *core_open(const char *path)
{
	struct core *core = new_items(struct core, 1);
	int err = elf_file_open(&core->file, OWN_ROOT, path);
	GElf_Ehdr header;
	bool is_whole;

	if (err == -ENOEXEC)
		die("%s is not a core file; 'coredumpctl dump -o FILE' unpacks one of systemd's", path);
	if (err)
		die("%s: %s", path, itrace_error());
	if (!gelf_getehdr(core->file.elf, &header) || header.e_type != ET_CORE)
		die("%s is not a core file", path);
	if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
		die("%s is not the core file of a 64-bit x86 process", path);
	is_whole = read_segments(core);
	if (!core->pid)
		die("%s is damaged or cut short: it names no process", path);
	if (!is_whole)
		say("warning: %s is cut short, so it lacks some memory; see 'ulimit -c'", path);
	return core;
}

void core_close(struct core *core)
{
	if (!core)
		return;
	elf_file_close(&core->file);
	free(core->threads.items);
	free(core->segments.items);
	free(core->mappings.items);
	free(core);
}

size_t core_read(const struct core *core, uint64_t address, size_t size, uint8_t *bytes)
{
	size_t count = count_up_to(&core->segments, sizeof(struct core_segment), address);
	const struct core_segment *segment;
	uint64_t offset;

	if (!count)
		return 0;
	segment = (const struct core_segment *)core->segments.items + count - 1;
	offset = address - segment->address;
	if (offset >= segment->length)
		return 0;
	size = MIN(size, segment->length - offset);
	return read_at(core->file.fd, bytes, size, segment->file_offset + offset) ? 0 : size;
}

const struct core_thread *core_thread(const struct core *core, uint32_t tid)
{
	const struct core_thread *thread;

	for_each_item(thread, &core->threads) {
		if (thread->tid == tid)
			return thread;
	}
	return NULL;
}
