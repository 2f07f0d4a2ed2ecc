// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <inttypes.h>
#include <unistd.h>

#include "process.h"

#define DELETED		" (deleted)"
#define CGROUP_TARGET	"cgroup:"
#define CGROUP_MOUNT	"/sys/fs/cgroup"
#define THREAD_TARGET	"tid:"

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
static struct image *mapped_image(pid_t pid, struct code_range range, const char *path)
{
	char *link = text_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, range.start, range.end);
	char *by_name = text_of("/proc/%d/root%s", pid, path);
	struct image *image = image_get(access(link, F_OK) ? by_name : link, path, pid);

	free(link);
	free(by_name);
	return image;
}

static void add_mapping(struct process *process, struct code_range range, uint64_t offset,
			const char *path)
{
	struct image *image = mapped_image(process->pid, range, path);
	uint64_t page_mask = getpagesize() - 1;
	const GElf_Phdr *segment;

	if (!image)
		return;
	for_each_item(segment, &image->segments) {
		if (segment->p_flags & PF_X && offset >= (segment->p_offset & ~page_mask) &&
		    offset < segment->p_offset + segment->p_filesz)
			process_add(process, image)->bias =
				range.start - offset + segment->p_offset - segment->p_vaddr;
	}
}

static void read_mapping(struct process *process, char *line)
{
	struct code_range range;
	char access[5], *path, *mark;
	uint64_t offset;
	int used = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &range.start,
		   &range.end, access, &offset, &used) != 4 || !strchr(access, 'x'))
		return;
	*append(&process->code, struct code_range) = range;
	path = line + used;
	mark = strstr(path, DELETED);
	if (mark && !mark[strlen(DELETED)])
		*mark = '\0';
	if (*path == '/')
		add_mapping(process, range, offset, path);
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
	char *line = NULL;
	size_t size = 0;

	*process = (struct process){ .pid = pid };
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	while (getline(&line, &size, maps) > 0)
		read_mapping(process, line);
	free(line);
	fclose(maps);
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
