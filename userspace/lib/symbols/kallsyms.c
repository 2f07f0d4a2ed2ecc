// SPDX-License-Identifier: LGPL-2.1
#include <elf.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/symbols/kallsyms.h"
#include "lib/symbols/symtab.h"

#define BPF_FUNCTIONS_MAX	256
/* No function is this long; it stops one from reaching into another part of memory. */
#define FUNCTION_MAX		(256 * 1024)
#define SMALLEST_PAGE		4096

/* Among aliases the later role wins. A boundary only ends the symbol before it. */
enum role { BOUNDARY, VARIABLE, FUNCTION };

struct entry {
	uint64_t address;
	uint64_t length;
	enum role role;
	size_t order;		/* among aliases the kernel lists its favourite first */
	const char *name;
	const char *owner;
};

struct bpf_function {
	uint64_t address;
	uint64_t length;
};

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	return syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

/* 0 after the last */
static uint32_t next_bpf_program(uint32_t id)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.start_id = id;
	return bpf(BPF_PROG_GET_NEXT_ID, &request) ? 0 : request.next_id;
}

static int add_bpf_functions(struct vector *functions, uint32_t id)
{
	uint64_t addresses[BPF_FUNCTIONS_MAX] = {};
	uint32_t lengths[BPF_FUNCTIONS_MAX] = {};
	struct bpf_prog_info info;
	union bpf_attr request;
	int fd, err = 0;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;
	fd = bpf(BPF_PROG_GET_FD_BY_ID, &request);
	if (fd < 0)
		return 0;
	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = BPF_FUNCTIONS_MAX;
	info.nr_jited_func_lens = BPF_FUNCTIONS_MAX;
	info.jited_ksyms = (uintptr_t)addresses;
	info.jited_func_lens = (uintptr_t)lengths;
	request.info.bpf_fd = fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	bpf(BPF_OBJ_GET_INFO_BY_FD, &request);
	close(fd);

	for (size_t i = 0; i < BPF_FUNCTIONS_MAX && lengths[i] && !err; i++)
		err = vector_append(functions, &(struct bpf_function){ addresses[i], lengths[i] },
				    1, sizeof(struct bpf_function));
	return err;
}

uint64_t kallsyms_fingerprint(void)
{
	FILE *modules = fopen("/proc/modules", "re");
	uint32_t newest = 0, crc = 0;
	size_t capacity = 0;
	char *line = NULL;

	/* The name and the address, but not the use count between them */
	while (modules && getline(&line, &capacity, modules) > 0) {
		const char *address = strstr(line, " 0x") ?: "";

		crc = crc32(crc, (const Bytef *)line, strcspn(line, " "));
		crc = crc32(crc, (const Bytef *)address, strlen(address));
	}
	if (modules)
		fclose(modules);
	free(line);
	for (uint32_t id = next_bpf_program(0); id; id = next_bpf_program(id))
		newest = id;
	return (uint64_t)(newest + 1) << 32 | crc;
}

/* The whole file as one string to free */
static int read_text(const char *path, char **text)
{
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	int err = 0;

	if (!file)
		return fail(errno, "%s: %m", path);
	if (getdelim(text, &capacity, '\0', file) < 0)
		err = fail(feof(file) ? ENODATA : errno, "%s: %m", path);
	fclose(file);
	return err;
}

static enum role role_of(char type, const struct entry *entry)
{
	const char *name = entry->name;

	/* Per-CPU variables are listed by their small offsets. */
	if (strchr("dDbBrR", type))
		return !entry->owner && (int64_t)entry->address < 0 ? VARIABLE : BOUNDARY;
	return strchr("tTwW", type) && strncmp(name, "__pfx_", 6) != 0 &&
	       strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0 ? FUNCTION : BOUNDARY;
}

/* Lines are "ADDRESS TYPE NAME", then "[OWNER]" outside the core kernel. */
static int parse_entries(struct vector *entries, char *text, bool with_core)
{
	char *lines, *words;
	char *line = strtok_r(text, "\r\n", &lines);

	for (; line; line = strtok_r(NULL, "\r\n", &lines)) {
		struct entry entry = { .address = strtoull(line, &line, 16) };
		const char *type = strtok_r(line, " \t", &words);

		entry.order = entries->count;
		entry.name = strtok_r(NULL, " \t", &words);
		entry.owner = strtok_r(NULL, " \t", &words);
		if (!entry.address || !type || !entry.name || (!entry.owner && !with_core))
			continue;
		entry.role = role_of(*type, &entry);
		entry.owner = entry.owner ?: KERNEL_OBJECT;
		if (vector_append(entries, &entry, 1, sizeof(entry)))
			return -ENOMEM;
	}
	return 0;
}

static int compare_by_address(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_numbers(b->role, a->role) ?:
	       compare_numbers(a->order, b->order);
}

static int compare_by_owner(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->owner, b->owner) ?: compare_numbers(a->address, b->address);
}

/* The list has no sizes, so a function reaches to its owner's next symbol, or its page's end. */
static uint64_t measure(const struct entry *entry, const struct entry *next,
			const struct vector *bpf_functions)
{
	uint64_t room = (next ? next->address : UINT64_MAX) - entry->address;
	const struct bpf_function *known = NULL;

	/* Programs with no name, such as seccomp filters, lie between those that have one. */
	if (bpf_functions->count)
		known = bsearch(&entry->address, bpf_functions->items, bpf_functions->count,
				sizeof(*known), compare_addresses);
	if (known)
		return MIN(room, known->length);
	if (next && room <= FUNCTION_MAX && !strcmp(entry->owner, next->owner))
		return room;
	return MIN(room, SMALLEST_PAGE - entry->address % SMALLEST_PAGE);
}

/* Leaves one entry for each function and variable, with its length. */
static void keep_symbols(struct vector *entries, const struct vector *bpf_functions)
{
	struct entry *all = entries->items;
	size_t kept = 0, next;

	for (size_t i = 0; i < entries->count; i = next) {
		next = i + 1;
		while (next < entries->count && all[next].address == all[i].address)
			next++;
		if (all[i].role != BOUNDARY)
			all[i].length = measure(&all[i], next < entries->count ? &all[next] : NULL,
						bpf_functions);
		if (all[i].role == VARIABLE)
			all[i].owner = KERNEL_DATA;
		if (all[i].length)
			all[kept++] = all[i];
	}
	entries->count = kept;
}

static int encode_owners(struct vector *out, const struct vector *entries)
{
	const struct entry *all = entries->items;
	int err = 0;

	for (size_t i = 0; i < entries->count && !err;) {
		struct bytes owner = { (const uint8_t *)all[i].owner, strlen(all[i].owner) };
		size_t last = i;
		uint64_t end = 0;

		while (last + 1 < entries->count && !strcmp(all[last + 1].owner, all[i].owner))
			last++;
		err = put_string(out, owner) ?: put_number(out, 0) ?: put_number(out, last + 1 - i);
		for (; i <= last && !err; i++)
			err = symtab_put_symbol(out, &end, all[i].address, all[i].length,
						all[i].name, strlen(all[i].name), "");
	}
	return err;
}

static int encode(struct vector *out, const char *path, bool with_core,
		  const struct vector *bpf_functions)
{
	struct vector entries = {};
	char *text = NULL;
	int err = read_text(path, &text) ?: parse_entries(&entries, text, with_core);

	if (!err && with_core && !entries.count)
		err = fail(EACCES, "%s gives no addresses, so kernel code gets no names; read it as root, with sysctl kernel.kptr_restrict at 0 or 1",
			   path);
	vector_sort(&entries, sizeof(struct entry), compare_by_address);
	keep_symbols(&entries, bpf_functions);
	vector_sort(&entries, sizeof(struct entry), compare_by_owner);
	err = err ?: encode_owners(out, &entries);
	free(entries.items);
	free(text);
	return err;
}

static struct bytes find_build_id(struct bytes notes)
{
	struct cursor cursor = cursor_over(notes);

	while (cursor.at < cursor.end) {
		uint64_t name_size = get_fixed(&cursor, 4), size = get_fixed(&cursor, 4);
		uint64_t type = get_fixed(&cursor, 4);
		struct bytes name = get_bytes(&cursor, roundup(name_size, 4));
		struct bytes contents = get_bytes(&cursor, roundup(size, 4));

		if (!cursor.bad && type == NT_GNU_BUILD_ID &&
		    bytes_equal(name, (struct bytes){ (const uint8_t *)"GNU", sizeof("GNU") }))
			return (struct bytes){ contents.data, size };
	}
	return (struct bytes){};
}

static int encode_build_id(struct vector *out)
{
	FILE *file = fopen("/sys/kernel/notes", "re");
	uint8_t notes[SMALLEST_PAGE];
	struct bytes id;

	if (!file)
		return 0;
	id = find_build_id((struct bytes){ notes, fread(notes, 1, sizeof(notes), file) });
	fclose(file);
	if (!id.size)
		return 0;
	return put_number(out, strlen(KERNEL_BUILD_ID) + id.size) ?:
	       vector_append(out, KERNEL_BUILD_ID, strlen(KERNEL_BUILD_ID), 1) ?:
	       vector_append(out, id.data, id.size, 1) ?: put_number(out, 0) ?: put_number(out, 0);
}

int kallsyms_encode_file(struct vector *out, const char *path)
{
	return encode(out, path, true, &(struct vector){});
}

int kallsyms_encode_live(struct vector *out, bool with_core)
{
	struct vector functions = {};
	int err = 0;

	for (uint32_t id = next_bpf_program(0); id && !err; id = next_bpf_program(id))
		err = add_bpf_functions(&functions, id);
	vector_sort(&functions, sizeof(struct bpf_function), compare_addresses);
	err = err ?: encode(out, "/proc/kallsyms", with_core, &functions);
	if (!err && with_core)
		err = encode_build_id(out);
	free(functions.items);
	return err;
}
