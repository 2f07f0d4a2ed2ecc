// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <inttypes.h>
#include <unistd.h>

#include "resolve/process.h"

#define DELETED		" (deleted)"
#define CGROUP_TARGET	"cgroup:"
#define CGROUP_MOUNT	"/sys/fs/cgroup"
#define THREAD_TARGET	"tid:"

struct mapping {
	struct code_range range;
	uint64_t offset;
	bool executable;
	bool shared;
	char *path;		/* empty for anonymous memory */
};

struct loaded *process_add(struct process *process, struct image *image)
{
	struct loaded *loaded;

	for_each_item(loaded, &process->objects) {
		if (loaded->image == image)
			return loaded;
	}
	loaded = append(&process->objects, struct loaded);
	loaded->image = image;
	return loaded;
}

void process_destroy(struct process *process)
{
	free(process->objects.items);
	free(process->code.items);
}

/* map_files leads to the very file, though deleted or in a container, but needs privilege. */
static struct image *mapped_image(pid_t pid, const struct mapping *mapping)
{
	char *link, *by_name;
	struct image *image;

	if (*mapping->path != '/')
		return NULL;
	link = text_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->range.start,
		       mapping->range.end);
	by_name = text_of("/proc/%d/root%s", pid, mapping->path);
	image = image_get(access(link, F_OK) ? by_name : link, mapping->path, pid);
	free(link);
	free(by_name);
	return image;
}

/* Returns whether @mapping can be of @segment. */
static bool find_bias(const struct mapping *mapping, const GElf_Phdr *segment, uint64_t *bias)
{
	uint64_t page_mask = getpagesize() - 1;

	*bias = mapping->range.start - mapping->offset + segment->p_offset - segment->p_vaddr;
	return mapping->offset >= (segment->p_offset & ~page_mask) &&
	       mapping->offset < segment->p_offset + segment->p_filesz;
}

static void add_code(struct process *process, const struct mapping *code)
{
	struct image *image = mapped_image(process->pid, code);
	const GElf_Phdr *segment;
	uint64_t bias;

	*append(&process->code, struct code_range) = code->range;
	if (!image)
		return;
	for_each_item(segment, &image->segments) {
		if (segment->p_flags & PF_X && find_bias(code, segment, &bias))
			process_add(process, image)->bias = bias;
	}
}

/*
 * Huge-page loaders put a copy in the place of a file's code. The file is then only named by
 * the mapping of its @data, which is next to @code on the @side -1 or 1.
 */
static void add_replaced(struct process *process, const struct mapping *code, int side)
{
	const struct mapping *data = code + side;
	const GElf_Phdr *segments;
	struct image *image;
	uint64_t bias;

	if (data->executable || data->shared || !strcmp(data->path, code->path))
		return;
	image = mapped_image(process->pid, data);
	if (!image)
		return;
	segments = image->segments.items;
	for (size_t i = 0; i < image->segments.count; i++) {
		const GElf_Phdr *text = &segments[i];

		if (text->p_flags & PF_X && i + side < image->segments.count &&
		    find_bias(data, text + side, &bias) && text->p_vaddr + bias < code->range.end &&
		    text->p_vaddr + text->p_filesz + bias > code->range.start)
			process_add(process, image)->bias = bias;
	}
}

/* The gaps between a file's segments, which allow no access, are left out. */
static void read_mapping(struct vector *mappings, char *line)
{
	struct mapping mapping;
	char access[5], *mark;
	int used = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.range.start,
		   &mapping.range.end, access, &mapping.offset, &used) != 4 ||
	    !strpbrk(access, "rwx"))
		return;
	mapping.executable = strchr(access, 'x');
	mapping.shared = strchr(access, 's');
	mapping.path = text_of("%s", line + used);
	mark = strstr(mapping.path, DELETED);
	if (mark && !mark[strlen(DELETED)])
		*mark = '\0';
	*append(mappings, struct mapping) = mapping;
}

static void add_objects(struct process *process, const struct mapping *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!mappings[i].executable)
			continue;
		add_code(process, &mappings[i]);
		if (i)
			add_replaced(process, &mappings[i], -1);
		if (i + 1 < count)
			add_replaced(process, &mappings[i], 1);
	}
}

static void put_program_first(struct process *process)
{
	char *link = text_of("/proc/%d/exe", process->pid);
	struct loaded *first = process->objects.items, *loaded;
	struct stat status;
	bool known = !stat(link, &status);

	free(link);
	for_each_item(loaded, &process->objects) {
		struct loaded program = *loaded;

		if (!known || program.image->file.status.st_dev != status.st_dev ||
		    program.image->file.status.st_ino != status.st_ino)
			continue;
		program.is_program = true;
		*loaded = *first;
		*first = program;
		return;
	}
}

static FILE *open_proc_file(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

int process_read(struct process *process, pid_t pid)
{
	FILE *maps = open_proc_file(pid, "maps");
	struct vector mappings = {};
	struct mapping *mapping;
	char *line = NULL;
	size_t size = 0;

	*process = (struct process){ .pid = pid };
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	while (getline(&line, &size, maps) > 0)
		read_mapping(&mappings, line);
	free(line);
	fclose(maps);
	add_objects(process, mappings.items, mappings.count);
	for_each_item(mapping, &mappings)
		free(mapping->path);
	free(mappings.items);
	put_program_first(process);
	return 0;
}

static bool in_cgroup(pid_t pid, const char *cgroup)
{
	FILE *file = open_proc_file(pid, "cgroup");
	size_t size = 0, length;
	bool found = false;
	char *line = NULL;

	if (!file)
		return false;
	if (!strncmp(cgroup, CGROUP_MOUNT, strlen(CGROUP_MOUNT)))
		cgroup += strlen(CGROUP_MOUNT);
	for (length = strlen(cgroup); length && cgroup[length - 1] == '/'; )
		length--;
	while (!found && getline(&line, &size, file) > 0)
		found = !strncmp(line, "0::", 3) && !strncmp(line + 3, cgroup, length) &&
			strchr("/\n", line[3 + length]);
	free(line);
	fclose(file);
	return found;
}

void target_members(struct vector *pids, const char *target)
{
	bool is_cgroup = !strncmp(target, CGROUP_TARGET, strlen(CGROUP_TARGET));
	bool is_thread = !strncmp(target, THREAD_TARGET, strlen(THREAD_TARGET));
	pid_t number = atoi(target + (is_thread ? strlen(THREAD_TARGET) : 0));
	const struct dirent *entry;
	DIR *all;

	if (number > 0) {
		*append(pids, pid_t) = number;
		return;
	}
	all = opendir("/proc");
	if (!all)
		die("/proc: %m");
	while ((entry = readdir(all))) {
		pid_t pid = atoi(entry->d_name);

		if (pid > 0 && pid != getpid() &&
		    (is_cgroup ? in_cgroup(pid, target + strlen(CGROUP_TARGET)) :
				 getpgid(pid) == -number))
			*append(pids, pid_t) = pid;
	}
	closedir(all);
}
