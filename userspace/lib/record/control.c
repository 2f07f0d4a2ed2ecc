// SPDX-License-Identifier: LGPL-2.1
/* A session's sysfs and debugfs files, and what their errors mean to a user. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/util.h"

#define SYSFS		"/sys/kernel/itrace"
#define DEBUGFS_MOUNT	"/sys/kernel/debug"
#define DEBUGFS		DEBUGFS_MOUNT "/itrace"
#define NEEDS_ROOT	"tracing needs root (CAP_SYS_ADMIN in the initial user namespace); use sudo"

struct itrace_session {
	int fd;
	char name[NAME_MAX + 1];
	struct vector cpus;	/* of unsigned int */
};

static int explain_open(int error)
{
	struct statfs filesystem;

	if (access(SYSFS, F_OK))
		return fail(ENODEV, "the itrace module is not loaded; as root, run: modprobe itrace");
	if (error == EACCES || error == EPERM)
		return fail(error, "permission denied: " NEEDS_ROOT);
	if (error == ENOSPC)
		return fail(error, "the limit on groups is reached; end another recording, or delete a group of "
			    SYSFS "/groups");
	if (statfs(DEBUGFS_MOUNT, &filesystem) || filesystem.f_type != DEBUGFS_MAGIC)
		return fail(error, "debugfs is not mounted; as root, run: mount -t debugfs none "
			    DEBUGFS_MOUNT);
	return fail(error, "cannot open " DEBUGFS "/session: %m");
}

/* Reads a short file and drops its newline. Returns 0 or -errno. */
static int read_line(int fd, char *line, size_t size)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(fd, line, size - 1));

	if (count <= 0)
		return count ? -errno : -ENODATA;
	line[count] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

static int find_buffers(struct itrace_session *session)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *directory;
	int err = 0;

	snprintf(path, sizeof(path), DEBUGFS "/%s", session->name);
	directory = opendir(path);
	if (!directory)
		return fail(errno, "%s: %m", path);
	while (!err && (entry = readdir(directory))) {
		unsigned int cpu;

		if (strncmp(entry->d_name, "cpu", 3) != 0)
			continue;
		cpu = strtoul(entry->d_name + 3, NULL, 10);
		err = vector_append(&session->cpus, &cpu, 1, sizeof(cpu));
	}
	closedir(directory);
	return err;
}

int itrace_session_open(struct itrace_session **result)
{
	struct itrace_session *session = calloc(1, sizeof(*session));
	int err;

	*result = NULL;
	if (!session)
		return out_of_memory();
	session->fd = open(DEBUGFS "/session", O_RDONLY | O_CLOEXEC);
	if (session->fd < 0) {
		err = explain_open(errno);
	} else {
		err = read_line(session->fd, session->name, sizeof(session->name));
		err = err ? fail(-err, DEBUGFS "/session: %m") : find_buffers(session);
	}
	if (err)
		itrace_session_close(session);
	else
		*result = session;
	return err;
}

void itrace_session_close(struct itrace_session *session)
{
	if (!session)
		return;
	if (session->fd >= 0)
		close(session->fd);
	free(session->cpus.items);
	free(session);
}

const char *itrace_session_name(const struct itrace_session *session)
{
	return session->name;
}

/* Returns a descriptor or -errno. */
static int open_setting(const struct itrace_session *session, const char *folder, const char *name,
			int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), SYSFS "/groups/%s/%s%s", session->name, folder, name);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Returns 0 or -errno. */
static int write_setting(const struct itrace_session *session, const char *name, const char *value)
{
	size_t size = strlen(value);
	int fd, err;

	/* sysfs would take the first page alone, and might cut a pid in two. */
	if (size >= (size_t)getpagesize())
		return -E2BIG;
	if (!size)
		return -EINVAL;
	fd = open_setting(session, "", name, O_WRONLY);
	if (fd < 0)
		return fd;
	err = write_all(fd, value, size);
	close(fd);
	return err;
}

int itrace_session_set(struct itrace_session *session, const char *setting, const char *value)
{
	int error = -write_setting(session, setting, value);
	bool is_kernel = !strcmp(setting, "kernel");
	const char *cause;

	switch (error) {
	case 0:
		return 0;
	case EOPNOTSUPP:
		cause = is_kernel ? "the kernel cannot be stepped safely on this machine (Xen PV, SEV-ES, SEV-SNP, FRED, arm64, or POWER's hash MMU), or the module was built with CONFIG_ITRACE_KERNEL=n" :
				    "the loaded module does not support that on this machine";
		break;
	case EPERM:
		cause = is_kernel ? "kernel lockdown (confidentiality) forbids it; see /sys/kernel/security/lockdown" :
				    NEEDS_ROOT;
		break;
	case ENOENT:
		cause = "the loaded module has no such setting";
		break;
	case ERANGE:
		cause = "that is above the module's limit";
		break;
	default:
		cause = strerror(error);
	}
	return fail(error, "cannot set %s to %s: %s", setting, value, cause);
}

static const char *enable_cause(int error)
{
	switch (error) {
	case ESRCH:
		return "no such process";
	case ENOENT:
		return "no such cgroup; give its path as in /proc/PID/cgroup";
	case EINVAL:
		return "it is a kernel thread, or not a valid target; only user processes can be traced";
	case EBUSY:
		return "it is already traced, or is the recorder itself; see " SYSFS "/enable and "
		       SYSFS "/groups/*/enable";
	case EALREADY:
		return "the window that 'nth' names has closed";
	case EPERM:
		return NEEDS_ROOT;
	case ENOSPC:
		return "a limit on traced threads, cgroups or buffer memory is reached; trace less, or use smaller buffers";
	case ENOMEM:
		return "not enough free memory for a buffer on each CPU; use smaller buffers";
	default:
		return strerror(error);
	}
}

int itrace_session_enable(struct itrace_session *session, const char *targets)
{
	int error = -write_setting(session, "enable", targets);

	return error ? fail(error, "cannot trace %s: %s", targets, enable_cause(error)) : 0;
}

int itrace_session_disable(struct itrace_session *session, const char *targets)
{
	int error = -write_setting(session, "disable", targets);

	return error ? fail(error, "cannot stop tracing %s: %m", targets) : 0;
}

int itrace_session_stat(struct itrace_session *session, const char *name, uint64_t *value)
{
	int fd = open_setting(session, "stats/", name, O_RDONLY);
	char line[32];
	int err = fd < 0 ? fd : read_line(fd, line, sizeof(line));

	if (fd >= 0)
		close(fd);
	if (err)
		return fail(-err, "cannot read stats/%s: %m", name);
	*value = strtoull(line, NULL, 10);
	return 0;
}

int itrace_session_open_file(struct itrace_session *session, const char *name)
{
	int fd = open_setting(session, "", name, O_RDONLY);

	return fd < 0 ? fail(-fd, "cannot open the group's %s file: %m", name) : fd;
}

unsigned int itrace_session_buffers(const struct itrace_session *session)
{
	return session->cpus.count;
}

int itrace_session_open_buffer(struct itrace_session *session, unsigned int buffer)
{
	const unsigned int *cpus = session->cpus.items;
	char path[PATH_MAX];
	int fd;

	if (buffer >= session->cpus.count)
		return fail(EINVAL, "there is no buffer %u", buffer);
	snprintf(path, sizeof(path), DEBUGFS "/%s/cpu%u", session->name, cpus[buffer]);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? fail(errno, "%s: %m", path) : fd;
}
