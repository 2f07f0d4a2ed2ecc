// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/calls/syscalls.h"
#include "formats/print.h"

#define ERRNO_MAX	4095

/*
 * A letter for each argument: d int, l long, u unsigned, x hexadecimal, o octal, s string, w bytes
 * whose count comes next, and r bytes whose count is the result. With = that is an address.
 */
static const struct prototype {
	const char *name;
	const char *forms;
	const char *parameters[6];
} prototypes[] = {	/* in order of name */
	{ "accept", "dxx", { "fd", "addr", "addrlen" } },
	{ "accept4", "dxxx", { "fd", "addr", "addrlen", "flags" } },
	{ "access", "sd", { "path", "mode" } },
	{ "alarm", "u", { "seconds" } },
	{ "arch_prctl", "xx", { "op", "addr" } },
	{ "bind", "dxd", { "fd", "addr", "addrlen" } },
	{ "brk", "x=", { "addr" } },
	{ "chdir", "s", { "path" } },
	{ "chmod", "so", { "path", "mode" } },
	{ "chown", "sdd", { "path", "owner", "group" } },
	{ "clock_gettime", "dx", { "clockid", "tp" } },
	{ "clock_nanosleep", "dxxx", { "clockid", "flags", "request", "remain" } },
	{ "clone", "xx", { "flags", "stack" } },
	{ "clone3", "xu", { "args", "size" } },
	{ "close", "d", { "fd" } },
	{ "close_range", "ddx", { "first", "last", "flags" } },
	{ "connect", "dxd", { "fd", "addr", "addrlen" } },
	{ "copy_file_range", "dxdxux", { "fd_in", "off_in", "fd_out", "off_out", "len", "flags" } },
	{ "creat", "so", { "path", "mode" } },
	{ "dup", "d", { "oldfd" } },
	{ "dup2", "dd", { "oldfd", "newfd" } },
	{ "dup3", "ddx", { "oldfd", "newfd", "flags" } },
	{ "epoll_create1", "x", { "flags" } },
	{ "epoll_ctl", "dddx", { "epfd", "op", "fd", "event" } },
	{ "epoll_pwait", "dxddx", { "epfd", "events", "maxevents", "timeout", "sigmask" } },
	{ "epoll_wait", "dxdd", { "epfd", "events", "maxevents", "timeout" } },
	{ "eventfd2", "dx", { "initval", "flags" } },
	{ "execve", "sxx", { "path", "argv", "envp" } },
	{ "execveat", "dsxxx", { "dirfd", "path", "argv", "envp", "flags" } },
	{ "exit", "d", { "status" } },
	{ "exit_group", "d", { "status" } },
	{ "faccessat", "dsd", { "dirfd", "path", "mode" } },
	{ "faccessat2", "dsdx", { "dirfd", "path", "mode", "flags" } },
	{ "fadvise64", "dlld", { "fd", "offset", "len", "advice" } },
	{ "fallocate", "dxll", { "fd", "mode", "offset", "len" } },
	{ "fchdir", "d", { "fd" } },
	{ "fchmod", "do", { "fd", "mode" } },
	{ "fchmodat", "dso", { "dirfd", "path", "mode" } },
	{ "fchown", "ddd", { "fd", "owner", "group" } },
	{ "fchownat", "dsddx", { "dirfd", "path", "owner", "group", "flags" } },
	{ "fcntl", "ddx", { "fd", "op", "arg" } },
	{ "fdatasync", "d", { "fd" } },
	{ "flock", "dd", { "fd", "op" } },
	{ "fork", "", {} },
	{ "fstat", "dx", { "fd", "statbuf" } },
	{ "fstatfs", "dx", { "fd", "buf" } },
	{ "fsync", "d", { "fd" } },
	{ "ftruncate", "dl", { "fd", "length" } },
	{ "futex", "xxdxxx", { "uaddr", "op", "val", "timeout", "uaddr2", "val3" } },
	{ "getcwd", "xu", { "buf", "size" } },
	{ "getdents64", "dxu", { "fd", "dirp", "count" } },
	{ "getegid", "", {} },
	{ "geteuid", "", {} },
	{ "getgid", "", {} },
	{ "getpeername", "dxx", { "fd", "addr", "addrlen" } },
	{ "getpgrp", "", {} },
	{ "getpid", "", {} },
	{ "getppid", "", {} },
	{ "getrandom", "xux", { "buf", "size", "flags" } },
	{ "getrusage", "dx", { "who", "usage" } },
	{ "getsockname", "dxx", { "fd", "addr", "addrlen" } },
	{ "getsockopt", "dddxx", { "fd", "level", "optname", "optval", "optlen" } },
	{ "gettid", "", {} },
	{ "gettimeofday", "xx", { "tv", "tz" } },
	{ "getuid", "", {} },
	{ "getxattr", "ssxu", { "path", "name", "value", "size" } },
	{ "io_uring_enter", "dddxxu", { "fd", "to_submit", "min_complete", "flags", "arg", "size" } },
	{ "ioctl", "dxx", { "fd", "op", "arg" } },
	{ "kill", "dd", { "pid", "sig" } },
	{ "lgetxattr", "ssxu", { "path", "name", "value", "size" } },
	{ "link", "ss", { "oldpath", "newpath" } },
	{ "listen", "dd", { "fd", "backlog" } },
	{ "lseek", "dld", { "fd", "offset", "whence" } },
	{ "lstat", "sx", { "path", "statbuf" } },
	{ "madvise", "xud", { "addr", "length", "advice" } },
	{ "memfd_create", "sx", { "name", "flags" } },
	{ "mkdir", "so", { "path", "mode" } },
	{ "mkdirat", "dso", { "dirfd", "path", "mode" } },
	{ "mmap", "xuxxdl=", { "addr", "length", "prot", "flags", "fd", "offset" } },
	{ "mprotect", "xux", { "addr", "length", "prot" } },
	{ "mremap", "xuuxx=", { "old_address", "old_size", "new_size", "flags", "new_address" } },
	{ "msync", "xux", { "addr", "length", "flags" } },
	{ "munmap", "xu", { "addr", "length" } },
	{ "nanosleep", "xx", { "request", "remain" } },
	{ "newfstatat", "dsxx", { "dirfd", "path", "statbuf", "flags" } },
	{ "open", "sxo", { "path", "flags", "mode" } },
	{ "openat", "dsxo", { "dirfd", "path", "flags", "mode" } },
	{ "openat2", "dsxu", { "dirfd", "path", "how", "size" } },
	{ "pause", "", {} },
	{ "pipe", "x", { "pipefd" } },
	{ "pipe2", "xx", { "pipefd", "flags" } },
	{ "poll", "xdd", { "fds", "nfds", "timeout" } },
	{ "ppoll", "xdxx", { "fds", "nfds", "timeout", "sigmask" } },
	{ "prctl", "dxxxx", { "op", "arg2", "arg3", "arg4", "arg5" } },
	{ "pread64", "drul", { "fd", "buf", "count", "offset" } },
	{ "prlimit64", "ddxx", { "pid", "resource", "new_limit", "old_limit" } },
	{ "pselect6", "dxxxxx", { "nfds", "readfds", "writefds", "exceptfds", "timeout", "sigmask" } },
	{ "pwrite64", "dwul", { "fd", "buf", "count", "offset" } },
	{ "read", "dru", { "fd", "buf", "count" } },
	{ "readlink", "sru", { "path", "buf", "size" } },
	{ "readlinkat", "dsru", { "dirfd", "path", "buf", "size" } },
	{ "readv", "dxd", { "fd", "iov", "iovcnt" } },
	{ "recvfrom", "druxxx", { "fd", "buf", "size", "flags", "addr", "addrlen" } },
	{ "recvmsg", "dxx", { "fd", "msg", "flags" } },
	{ "rename", "ss", { "oldpath", "newpath" } },
	{ "renameat", "dsds", { "olddirfd", "oldpath", "newdirfd", "newpath" } },
	{ "renameat2", "dsdsx", { "olddirfd", "oldpath", "newdirfd", "newpath", "flags" } },
	{ "rmdir", "s", { "path" } },
	{ "rseq", "xdxx", { "rseq", "length", "flags", "sig" } },
	{ "rt_sigaction", "dxxu", { "sig", "act", "oldact", "sigsetsize" } },
	{ "rt_sigprocmask", "dxxu", { "how", "set", "oldset", "sigsetsize" } },
	{ "rt_sigreturn", "", {} },
	{ "rt_sigsuspend", "xu", { "mask", "sigsetsize" } },
	{ "sched_getaffinity", "dux", { "pid", "size", "mask" } },
	{ "sched_setaffinity", "dux", { "pid", "size", "mask" } },
	{ "sched_yield", "", {} },
	{ "select", "dxxxx", { "nfds", "readfds", "writefds", "exceptfds", "timeout" } },
	{ "sendfile", "ddxu", { "out_fd", "in_fd", "offset", "count" } },
	{ "sendmsg", "dxx", { "fd", "msg", "flags" } },
	{ "sendto", "dwuxxd", { "fd", "buf", "size", "flags", "addr", "addrlen" } },
	{ "set_robust_list", "xu", { "head", "size" } },
	{ "set_tid_address", "x", { "tidptr" } },
	{ "setitimer", "dxx", { "which", "new_value", "old_value" } },
	{ "setpgid", "dd", { "pid", "pgid" } },
	{ "setsid", "", {} },
	{ "setsockopt", "dddxd", { "fd", "level", "optname", "optval", "optlen" } },
	{ "shmat", "dxx=", { "shmid", "addr", "flags" } },
	{ "shutdown", "dd", { "fd", "how" } },
	{ "sigaltstack", "xx", { "ss", "old_ss" } },
	{ "socket", "dxd", { "domain", "type", "protocol" } },
	{ "socketpair", "dxdx", { "domain", "type", "protocol", "sv" } },
	{ "stat", "sx", { "path", "statbuf" } },
	{ "statfs", "sx", { "path", "buf" } },
	{ "statx", "dsxxx", { "dirfd", "path", "flags", "mask", "statxbuf" } },
	{ "symlink", "ss", { "target", "linkpath" } },
	{ "sysinfo", "x", { "info" } },
	{ "tgkill", "ddd", { "tgid", "tid", "sig" } },
	{ "truncate", "sl", { "path", "length" } },
	{ "umask", "o", { "mask" } },
	{ "uname", "x", { "buf" } },
	{ "unlink", "s", { "path" } },
	{ "unlinkat", "dsx", { "dirfd", "path", "flags" } },
	{ "utimensat", "dsxx", { "dirfd", "path", "times", "flags" } },
	{ "vfork", "", {} },
	{ "wait4", "dxxx", { "pid", "wstatus", "options", "rusage" } },
	{ "waitid", "ddxx", { "idtype", "id", "infop", "options" } },
	{ "write", "dwu", { "fd", "buf", "count" } },
	{ "writev", "dxd", { "fd", "iov", "iovcnt" } },
};

static const struct prototype unlisted = {
	NULL, "xxxxxx", { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" },
};

static int compare_with_prototype(const void *name, const void *item)
{
	return strcmp(name, ((const struct prototype *)item)->name);
}

/* The 32-bit calls split some arguments, and take others in memory. */
static const struct prototype *prototype_of(const struct call *call, const struct itrace_event *event)
{
	if (event->syscall.compat)
		return &unlisted;
	return bsearch(call->name, prototypes, ARRAY_SIZE(prototypes), sizeof(*prototypes),
		       compare_with_prototype) ?: &unlisted;
}

static void print_argument(struct scribe *scribe, char form, const uint64_t *argument, uint32_t pid)
{
	if (form == 'd')
		print_integer(scribe->out, (int32_t)*argument, true);
	else if (form == 'l' || form == 'u')
		print_integer(scribe->out, *argument, form == 'l');
	else if (form == 'o')
		fprintf(scribe->out, "%#o", (unsigned int)*argument);
	else if ((form != 's' && form != 'w') ||
		 !memory_print_text(scribe->out, recall_memory(&scribe->recall, pid), *argument,
				    form == 's' ? UP_TO_NUL : argument[1]))
		print_hex(scribe->out, *argument);
}

void describe_syscall(struct scribe *scribe, struct call *call, const struct itrace_event *event)
{
	const char *name = itrace_syscall_name(event->machine, event->syscall.compat, event->syscall.nr);
	const struct prototype *prototype;
	struct argument *next;

	call->name = name ?: "syscall";
	prototype = prototype_of(call, event);
	call->has_arguments = true;
	call->arguments = new_items(struct argument, ARRAY_SIZE(prototype->parameters) + 1);
	next = call->arguments;
	if (!name)
		*next++ = (struct argument){ "number", text_of("%" PRId64, event->syscall.nr) };
	for (size_t i = 0; i < strcspn(prototype->forms, "="); i++) {
		print_argument(scribe, prototype->forms[i], &event->syscall.args[i], event->pid);
		*next++ = (struct argument){ prototype->parameters[i], scribe_take(scribe) };
	}
	call->argument_count = next - call->arguments;
}

void describe_sysret(struct scribe *scribe, struct call *call, const struct itrace_event *event)
{
	const char *forms = prototype_of(call, event)->forms, *filled = strchr(forms, 'r');
	int64_t result = event->syscall.result;
	bool has_failed = result < 0 && result >= -ERRNO_MAX;

	if (filled && result >= 0 &&
	    memory_print_text(scribe->out, recall_memory(&scribe->recall, event->pid),
			      event->syscall.args[filled - forms],
			      MIN((uint64_t)result, event->syscall.args[filled - forms + 1]))) {
		free(call->arguments[filled - forms].text);
		call->arguments[filled - forms].text = scribe_take(scribe);
	}
	if (has_failed || !strchr(forms, '='))
		print_integer(scribe->out, result, true);
	else
		print_hex(scribe->out, result);
	if (has_failed && strerrorname_np(-result))
		fprintf(scribe->out, " %s", strerrorname_np(-result));
	call->returned = scribe_take(scribe);
	call->has_returned = true;
}
