// SPDX-License-Identifier: GPL-2.0
/* A call that is missing here may have written anywhere, so a doubtful one is left out. */

#include <linux/aio_abi.h>
#include <linux/eventpoll.h>
#include <linux/nospec.h>
#include <linux/resource.h>
#include <linux/sysinfo.h>
#include <linux/timex.h>
#include <linux/utsname.h>

#include <asm/stat.h>
#include <asm/statfs.h>
#include <asm/unistd.h>

#include "state/write_table.h"

#define CALLS		480

/* Sizes that all the 64-bit architectures agree on. */
#define INT		4
#define LONG		8
#define TIME		16	/* a timespec or a timeval */
#define TIMER		(2 * TIME)
#define RLIMIT		16
#define SIGACTION	32
#define SIGSET		8
#define SIGSTACK	24
#define SIGINFO		128
#define STATX		256
#define MQ_ATTR		64
#define FILE_HANDLE	136	/* at its longest */

#define QUIET(name)			\
	[__NR_##name] = { NOTHING }
#define FOUND(pointer, size)		RULE(FOUND, pointer, 0, size)
#define EARLY(pointer, size)		RULE(EARLY, pointer, 0, size)
#define ON_ERROR(pointer, size)		RULE(ON_ERROR, pointer, 0, size)
#define ON_RESTART(pointer, size)	RULE(ON_RESTART, pointer, 0, size)
#define RESULT(pointer, count, size)	RULE(RESULT, pointer, count, size)
#define BYTES(pointer)			RESULT(pointer, (pointer) + 1, 1)
#define UP_TO(pointer, count, size)	RULE(UP_TO, pointer, count, size)
#define SUMMARY(pointer, count, size)	RULE(SUMMARY, pointer, count, size)
#define BY_COMMAND(argument)		RULE(BY_COMMAND, argument, 0, 0)
#define SOCKADDR(pointer)		RULE(SOCKADDR, pointer, 0, 0)
#define OWN(kind)			{ WRITES_##kind, 0, 0, 0 }
#define EVENTS				RESULT(1, 2, sizeof(struct epoll_event))

static const struct itrace_write_rule table[CALLS][ITRACE_WRITE_RULES] = {
	/* Files */
	[__NR_read] = { OWN(READ) },
	[__NR_pread64] = { OWN(READ) },
	[__NR_readv] = { OWN(READV) },
	[__NR_preadv] = { OWN(READV) },
	[__NR_preadv2] = { OWN(READV) },
	[__NR_vmsplice] = { OWN(VMSPLICE) },
	[__NR_sendfile] = { EARLY(2, LONG) },
	[__NR_splice] = { MAYBE(1, LONG), MAYBE(3, LONG) },
	[__NR_copy_file_range] = { FOUND(1, LONG), FOUND(3, LONG) },
	[__NR_ioctl] = { BY_COMMAND(1) },
	[__NR_fcntl] = { BY_COMMAND(1) },
	[__NR_pipe2] = { FIXED(0, 2 * INT) },
	[__NR_fstat] = { FIXED(1, sizeof(struct stat)) },
	[__NR_newfstatat] = { FIXED(2, sizeof(struct stat)) },
	[__NR_statx] = { FIXED(4, STATX) },
	[__NR_statfs] = { FIXED(1, sizeof(struct statfs)) },
	[__NR_fstatfs] = { FIXED(1, sizeof(struct statfs)) },
	[__NR_getdents64] = { BYTES(1) },
	[__NR_getcwd] = { BYTES(0) },
	[__NR_readlinkat] = { BYTES(2) },
	[__NR_getxattr] = { BYTES(2) },
	[__NR_lgetxattr] = { BYTES(2) },
	[__NR_fgetxattr] = { BYTES(2) },
	[__NR_listxattr] = { BYTES(1) },
	[__NR_llistxattr] = { BYTES(1) },
	[__NR_flistxattr] = { BYTES(1) },
	[__NR_name_to_handle_at] = { MAYBE(2, FILE_HANDLE), MAYBE(3, LONG) },
	[__NR_io_setup] = { FIXED(1, LONG) },
	[__NR_io_getevents] = { RESULT(3, 2, sizeof(struct io_event)) },
	[__NR_io_pgetevents] = { RESULT(3, 2, sizeof(struct io_event)) },
	QUIET(write), QUIET(writev), QUIET(pwrite64), QUIET(pwritev), QUIET(pwritev2), QUIET(tee),
	QUIET(lseek), QUIET(openat), QUIET(openat2), QUIET(open_by_handle_at), QUIET(close),
	QUIET(close_range), QUIET(dup), QUIET(dup3), QUIET(flock), QUIET(fsync), QUIET(fdatasync),
	QUIET(sync), QUIET(syncfs), QUIET(truncate), QUIET(ftruncate), QUIET(fallocate),
	QUIET(fadvise64), QUIET(readahead), QUIET(chdir), QUIET(fchdir), QUIET(chroot),
	QUIET(umask), QUIET(mkdirat), QUIET(mknodat), QUIET(unlinkat), QUIET(renameat),
	QUIET(renameat2), QUIET(linkat), QUIET(symlinkat), QUIET(fchmod), QUIET(fchmodat),
	QUIET(fchown), QUIET(fchownat), QUIET(faccessat), QUIET(faccessat2), QUIET(utimensat),
	QUIET(setxattr), QUIET(lsetxattr), QUIET(fsetxattr), QUIET(removexattr),
	QUIET(lremovexattr), QUIET(fremovexattr), QUIET(inotify_init1), QUIET(inotify_add_watch),
	QUIET(inotify_rm_watch), QUIET(fanotify_init), QUIET(fanotify_mark), QUIET(memfd_create),
	QUIET(io_destroy), QUIET(mount), QUIET(umount2), QUIET(pivot_root), QUIET(open_tree),
	QUIET(move_mount), QUIET(fsopen), QUIET(fsconfig), QUIET(fsmount), QUIET(fspick),
	QUIET(mount_setattr),

	/* Waiting */
	[__NR_ppoll] = { OWN(POLL), MAYBE(2, TIME) },
	[__NR_pselect6] = { OWN(SELECT), MAYBE(4, TIME) },
	[__NR_epoll_pwait] = { EVENTS },
	[__NR_epoll_pwait2] = { EVENTS },
	[__NR_futex] = { OWN(FUTEX) },
	[__NR_nanosleep] = { ON_RESTART(1, TIME) },
	[__NR_clock_nanosleep] = { ON_RESTART(3, TIME) },
	[__NR_wait4] = { FOUND(1, INT), FOUND(3, sizeof(struct rusage)) },
	[__NR_waitid] = { OWN(WAITID), MAYBE(4, sizeof(struct rusage)) },
	QUIET(epoll_create1), QUIET(epoll_ctl), QUIET(eventfd2), QUIET(futex_waitv),
	QUIET(sched_yield), QUIET(membarrier),

	/* Sockets and messages */
	[__NR_socketpair] = { EARLY(3, 2 * INT) },
	[__NR_accept] = { SOCKADDR(1) },
	[__NR_accept4] = { SOCKADDR(1) },
	[__NR_getsockname] = { SOCKADDR(1) },
	[__NR_getpeername] = { SOCKADDR(1) },
	[__NR_getsockopt] = { RULE(GETSOCKOPT, 3, 0, 0) },
	[__NR_setsockopt] = { OWN(SETSOCKOPT) },
	[__NR_recvfrom] = { OWN(RECV), SOCKADDR(4) },
	[__NR_recvmsg] = { OWN(RECVMSG) },
	[__NR_recvmmsg] = { OWN(RECVMMSG), FOUND(4, TIME) },
	[__NR_sendmmsg] = { OWN(SENDMMSG) },
	[__NR_mq_timedreceive] = { BYTES(1), FIXED(3, INT) },
	[__NR_mq_getsetattr] = { FIXED(2, MQ_ATTR) },
	[__NR_msgrcv] = { OWN(MSGRCV) },
	[__NR_msgctl] = { BY_COMMAND(1) },
	[__NR_semctl] = { BY_COMMAND(2) },
	[__NR_shmctl] = { BY_COMMAND(1) },
	QUIET(socket), QUIET(bind), QUIET(listen), QUIET(connect), QUIET(shutdown), QUIET(sendto),
	QUIET(sendmsg), QUIET(mq_open), QUIET(mq_unlink), QUIET(mq_timedsend), QUIET(mq_notify),
	QUIET(msgget), QUIET(msgsnd), QUIET(semget), QUIET(semtimedop), QUIET(shmget),

	/* Mappings, whose coming and going is no write */
	[__NR_madvise] = { OWN(MADVISE) },
	[__NR_mincore] = { SUMMARY(2, 1, 4096) },
	[__NR_get_mempolicy] = { FIXED(0, INT), SUMMARY(1, 2, 8) },
	[__NR_move_pages] = { UP_TO(4, 1, INT) },
	[__NR_process_vm_readv] = { OWN(VECTOR) },
	QUIET(mmap), QUIET(munmap), QUIET(mremap), QUIET(mprotect), QUIET(pkey_mprotect),
	QUIET(brk), QUIET(shmat), QUIET(shmdt), QUIET(remap_file_pages), QUIET(msync),
	QUIET(mlock), QUIET(mlock2), QUIET(munlock), QUIET(mlockall), QUIET(munlockall),
	QUIET(mbind), QUIET(set_mempolicy), QUIET(set_mempolicy_home_node), QUIET(migrate_pages),
	QUIET(pkey_alloc), QUIET(pkey_free), QUIET(userfaultfd), QUIET(process_mrelease),
	QUIET(swapon), QUIET(swapoff),

	/* Processes */
	[__NR_clone] = { OWN(CLONE) },
	[__NR_clone3] = { OWN(CLONE3) },
	[__NR_prctl] = { BY_COMMAND(0) },
	[__NR_ptrace] = { BY_COMMAND(0) },
	[__NR_seccomp] = { BY_COMMAND(0) },
	[__NR_rseq] = { MAYBE(0, 4 * LONG) },
	[__NR_get_robust_list] = { FIXED(1, LONG), FIXED(2, LONG) },
	[__NR_getrlimit] = { FIXED(1, RLIMIT) },
	[__NR_prlimit64] = { FIXED(3, RLIMIT) },
	[__NR_getrusage] = { FIXED(1, sizeof(struct rusage)) },
	[__NR_times] = { FIXED(0, 4 * LONG) },
	[__NR_getresuid] = { FIXED(0, INT), FIXED(1, INT), FIXED(2, INT) },
	[__NR_getresgid] = { FIXED(0, INT), FIXED(1, INT), FIXED(2, INT) },
	[__NR_getgroups] = { RESULT(1, 0, INT) },
	[__NR_capget] = { MAYBE(0, INT), MAYBE(1, 6 * INT) },
	[__NR_capset] = { ON_ERROR(0, INT) },
	[__NR_getcpu] = { FIXED(0, INT), FIXED(1, INT) },
	[__NR_sched_getaffinity] = { RESULT(2, 1, 1) },
	[__NR_sched_getparam] = { FIXED(1, INT) },
	[__NR_sched_getattr] = { UP_TO(1, 2, 1) },
	[__NR_sched_setattr] = { ON_ERROR(1, INT) },
	[__NR_sched_rr_get_interval] = { FIXED(1, TIME) },
	[__NR_perf_event_open] = { ON_ERROR(0, 2 * INT) },
	QUIET(execve), QUIET(execveat), QUIET(exit), QUIET(exit_group), QUIET(unshare),
	QUIET(setns), QUIET(personality), QUIET(set_tid_address), QUIET(set_robust_list),
	QUIET(getpid), QUIET(getppid), QUIET(gettid), QUIET(getpgid), QUIET(setpgid),
	QUIET(getsid), QUIET(setsid), QUIET(getuid), QUIET(geteuid), QUIET(getgid),
	QUIET(getegid), QUIET(setuid), QUIET(setgid), QUIET(setreuid), QUIET(setregid),
	QUIET(setresuid), QUIET(setresgid), QUIET(setfsuid), QUIET(setfsgid), QUIET(setgroups),
	QUIET(setrlimit), QUIET(getpriority), QUIET(setpriority), QUIET(ioprio_get),
	QUIET(ioprio_set), QUIET(sched_setaffinity), QUIET(sched_setparam),
	QUIET(sched_getscheduler), QUIET(sched_setscheduler), QUIET(sched_get_priority_max),
	QUIET(sched_get_priority_min), QUIET(pidfd_open), QUIET(pidfd_getfd), QUIET(kcmp),
	QUIET(add_key), QUIET(request_key), QUIET(landlock_create_ruleset),
	QUIET(landlock_add_rule), QUIET(landlock_restrict_self),

	/* Signals and time */
	[__NR_rt_sigaction] = { FIXED(2, SIGACTION) },
	[__NR_rt_sigprocmask] = { FIXED(2, SIGSET) },
	[__NR_rt_sigpending] = { UP_TO(0, 1, 1) },
	[__NR_rt_sigtimedwait] = { FOUND(1, SIGINFO) },
	[__NR_sigaltstack] = { FIXED(1, SIGSTACK) },
	[__NR_gettimeofday] = { FIXED(0, TIME), FIXED(1, 2 * INT) },
	[__NR_clock_gettime] = { FIXED(1, TIME) },
	[__NR_clock_getres] = { FIXED(1, TIME) },
	[__NR_adjtimex] = { EARLY(0, sizeof(struct __kernel_timex)) },
	[__NR_clock_adjtime] = { FIXED(1, sizeof(struct __kernel_timex)) },
	[__NR_getitimer] = { FIXED(1, TIMER) },
	[__NR_setitimer] = { FIXED(2, TIMER) },
	[__NR_timer_create] = { EARLY(2, INT) },
	[__NR_timer_gettime] = { FIXED(1, TIMER) },
	[__NR_timer_settime] = { FIXED(3, TIMER) },
	[__NR_timerfd_gettime] = { FIXED(1, TIMER) },
	[__NR_timerfd_settime] = { FIXED(3, TIMER) },
	QUIET(kill), QUIET(tkill), QUIET(tgkill), QUIET(pidfd_send_signal),
	QUIET(rt_sigqueueinfo), QUIET(rt_tgsigqueueinfo), QUIET(rt_sigsuspend),
	QUIET(rt_sigreturn), QUIET(signalfd4), QUIET(settimeofday), QUIET(clock_settime),
	QUIET(timer_getoverrun), QUIET(timer_delete), QUIET(timerfd_create),

	/* The machine */
	[__NR_uname] = { FIXED(0, sizeof(struct new_utsname)) },
	[__NR_sysinfo] = { FIXED(0, sizeof(struct sysinfo)) },
	[__NR_getrandom] = { BYTES(0) },
	QUIET(sethostname), QUIET(setdomainname), QUIET(acct), QUIET(vhangup), QUIET(reboot),
	QUIET(kexec_load), QUIET(kexec_file_load), QUIET(init_module), QUIET(finit_module),
	QUIET(delete_module),

#ifdef __NR_open /* the old calls, which arm64 never had */
	[__NR_stat] = { FIXED(1, sizeof(struct stat)) },
	[__NR_lstat] = { FIXED(1, sizeof(struct stat)) },
	[__NR_getdents] = { BYTES(1) },
	[__NR_readlink] = { BYTES(1) },
	[__NR_pipe] = { FIXED(0, 2 * INT) },
	[__NR_poll] = { OWN(POLL) },
	[__NR_select] = { OWN(SELECT), MAYBE(4, TIME) },
	[__NR_epoll_wait] = { EVENTS },
	[__NR_time] = { FIXED(0, LONG) },
	QUIET(open), QUIET(creat), QUIET(access), QUIET(dup2), QUIET(rename), QUIET(mkdir),
	QUIET(rmdir), QUIET(mknod), QUIET(link), QUIET(unlink), QUIET(symlink), QUIET(chmod),
	QUIET(chown), QUIET(lchown), QUIET(utime), QUIET(utimes), QUIET(futimesat),
	QUIET(inotify_init), QUIET(epoll_create), QUIET(eventfd), QUIET(signalfd), QUIET(pause),
	QUIET(alarm), QUIET(fork), QUIET(vfork), QUIET(getpgrp),
#endif
#ifdef __NR_arch_prctl /* x86 */
	[__NR_arch_prctl] = { BY_COMMAND(0) },
	QUIET(iopl), QUIET(ioperm),
#endif
#ifdef __NR_sync_file_range2 /* POWER */
	[__NR__llseek] = { FIXED(3, LONG) },
	[__NR__newselect] = { OWN(SELECT), MAYBE(4, TIME) },
	[__NR_recv] = { OWN(RECV) },
	[__NR_waitpid] = { FOUND(1, INT) },
	[__NR_ugetrlimit] = { FIXED(1, RLIMIT) },
	[__NR_statfs64] = { FIXED(2, sizeof(struct statfs64)) },
	[__NR_fstatfs64] = { FIXED(2, sizeof(struct statfs64)) },
	QUIET(send), QUIET(nice), QUIET(signal), QUIET(sync_file_range2),
#else
	QUIET(semop), QUIET(sync_file_range),
#endif
#ifdef __NR_memfd_secret
	QUIET(memfd_secret),
#endif
#ifdef __NR_mseal /* these came between Linux 6.5 and 6.10 */
	[__NR_cachestat] = { FIXED(2, 5 * LONG) },
	[__NR_statmount] = { UP_TO(1, 2, 1) },
	[__NR_listmount] = { RESULT(1, 2, LONG) },
	QUIET(fchmodat2), QUIET(mseal),
#endif
#ifdef __NR_listxattrat
	[__NR_listxattrat] = { BYTES(3) },
	QUIET(setxattrat), QUIET(removexattrat),
#endif
};

const struct itrace_write_rule *itrace_write_rules(long nr)
{
	static const struct itrace_write_rule unlisted[ITRACE_WRITE_RULES];

	return (unsigned long)nr < CALLS ? table[array_index_nospec(nr, CALLS)] : unlisted;
}
