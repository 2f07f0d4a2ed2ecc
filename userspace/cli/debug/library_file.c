// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>
#include <unistd.h>

#include "cli/debug/folder.h"
#include "cli/debug/library_file.h"
#include "cli/debug/stand_in.h"

/* gdb 13 cuts a library's path there. */
#define GDB_PATH_MAX	511
#define NAME_LENGTH_MAX	200
#define VDSO_MAX	(64 << 10)
#define USUAL_DEBUG_FILES	"/usr/lib/debug/"
#define XML_RESERVED	"<>&'"
/* U+FFFE and U+FFFF begin so, and are not allowed in XML. */
#define LAST_OF_PLANE	"\xef\xbf"

void print_xml_name(FILE *out, const char *name)
{
	itrace_print_name(out, name, strstr(name, LAST_OF_PLANE) ? XML_RESERVED LAST_OF_PLANE :
								   XML_RESERVED);
}

static char *xml_name(const char *name)
{
	char *text;
	size_t size;
	FILE *out = need(open_memstream(&text, &size));

	print_xml_name(out, name);
	fclose(out);
	return need(text);
}

/* For in the private folder */
static char *private_name(const struct library *library, size_t number)
{
	char *base = strndup(basename(library->object->path), NAME_LENGTH_MAX / 4);
	char *text = xml_name(need(base));
	char *name = text_of("%zu/%s", number, text[strspn(text, ".")] ? text : "object");

	free(base);
	free(text);
	return name;
}

static char *path_for_gdb(const char *path, const char *name)
{
	char *absolute = realpath(path, NULL) ?: need(strdup(path));
	char *text = xml_name(absolute);
	bool is_plain = !strcmp(text, absolute) && strlen(text) <= GDB_PATH_MAX;

	free(absolute);
	if (is_plain)
		return text;
	free(text);
	return folder_link(name, path);
}

/* `debug` tells gdb to look there, so that it has what --sysroot or debuginfod gave us. */
static void link_debug_file(const struct itrace_object *object, const char *path)
{
	char name[sizeof(".build-id/") + 2 * ITRACE_BUILD_ID_MAX + sizeof("/.debug")] = ".build-id/";
	char *at = name + strlen(name);

	if (object->build_id_size < 2 || object->build_id_size > ITRACE_BUILD_ID_MAX)
		return;
	for (size_t i = 0; i < object->build_id_size; i++)
		at += sprintf(at, i ? "%02x" : "%02x/", object->build_id[i]);
	strcpy(at, ".debug");
	free(folder_link(name, path));
}

static char *write_vdso_if_same(const struct library *library, const char *name, char *image,
				size_t size)
{
	const struct itrace_object *object = library->object;
	Elf *elf = elf_memory(image, size);
	bool is_same = elf &&
		       elf_has_build_id(elf, (struct bytes){ object->build_id, object->build_id_size });

	elf_end(elf);
	return is_same ? folder_write(name, image, size) : NULL;
}

/* It is no file. A core has it, and so do we if the kernel is the same. */
static char *write_vdso(const struct library *library, const struct core *core, const char *name)
{
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	char *image = new_items(char, VDSO_MAX), *path = NULL;
	size_t size = core ? core_read(core, library->image.start, VDSO_MAX, (uint8_t *)image) : 0;

	elf_version(EV_CURRENT);
	if (size)
		path = write_vdso_if_same(library, name, image, size);
	if (!path && own && own->e_ident[EI_CLASS] == ELFCLASS64) {
		/* The section headers come last. */
		size = MIN(own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr), VDSO_MAX);
		path = write_vdso_if_same(library, name, memcpy(image, own, size), size);
	}
	free(image);
	return path;
}

static void read_dynamic(Elf *elf, const GElf_Phdr *segment, bool *has_soname, bool *is_pie)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, segment->p_offset, segment->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		*has_soname |= entry.d_tag == DT_SONAME;
		*is_pie |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
	}
}

static void read_headers(struct library *library, Elf *elf)
{
	bool has_soname = false, is_pie = false;
	const Elf_Data *data;
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return;
	library->entry = library->image.bias + header.e_entry;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && !library->code.p_type) {
			library->code = segment;
		} else if (segment.p_type == PT_TLS) {
			library->tls = segment;
		} else if (segment.p_type == PT_DYNAMIC) {
			library->dynamic = library->image.bias + segment.p_vaddr;
			read_dynamic(elf, &segment, &has_soname, &is_pie);
		} else if (segment.p_type == PT_INTERP && !library->interpreter) {
			data = elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);
			if (data && data->d_buf)
				library->interpreter = need(strndup(data->d_buf, data->d_size));
		}
	}
	if (library->is_original)
		library->is_program = header.e_type == ET_EXEC || is_pie ||
				      (library->interpreter && !has_soname);
}

void library_find_file(struct library *library, const struct debuggee *debuggee, size_t number)
{
	const struct itrace_object *object = library->object;
	const char *debug = itrace_object_debug_file(debuggee->reader, object);
	const char *own = itrace_object_file(debuggee->reader, object);
	char *name = private_name(library, number);
	struct elf_file file = {};

	if (!own && *object->path == '/')
		say("warning: %s; %s", itrace_error(), debug ? "gdb has only its debug file" :
		    "gdb has only its functions' names. Try --sysroot");
	library->is_original = own;
	library->is_program = *object->path == '/' && !strstr(basename(object->path), ".so");
	library->is_interpreter = !strncmp(basename(object->path), "ld-", strlen("ld-"));
	if (debug && strncmp(debug, USUAL_DEBUG_FILES, strlen(USUAL_DEBUG_FILES)))
		link_debug_file(object, debug);
	if (own || debug)
		library->path = path_for_gdb(own ?: debug, name);
	else if (!strcmp(object->path, VDSO_OBJECT))
		library->path = write_vdso(library, debuggee->core, name);
	library->path = library->path ?: write_stand_in(debuggee->reader, object, name);
	free(name);
	if (elf_file_open(&file, OWN_ROOT, library->path))
		return;
	read_headers(library, file.elf);
	elf_file_close(&file);
}
