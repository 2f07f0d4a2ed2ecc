// SPDX-License-Identifier: GPL-2.0
/* The common commands of the calls that have many. */

#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/msg.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <linux/seccomp.h>
#include <linux/sem.h>
#include <linux/sockios.h>

#include <asm/ioctls.h>
#include <asm/shmbuf.h>
#include <asm/termios.h>
#include <asm/unistd.h>

#ifdef __NR_arch_prctl
#include <asm/prctl.h>
#endif

#include "state/write_table.h"

#define INT		sizeof(int)
#define LONG		sizeof(long)
#define IFREQ		40
#define TASK_NAME	16

#define QUIET(command)	{ command, NOTHING }

struct command {
	u32 command;
	struct itrace_write_rule rule;
};

static const struct command ioctls[] = {
	{ TCGETS, FIXED(2, sizeof(struct termios)) },
#ifdef TCGETS2
	{ TCGETS2, FIXED(2, sizeof(struct termios2)) },
	QUIET(TCSETS2), QUIET(TCSETSW2), QUIET(TCSETSF2),
#endif
	{ TIOCGWINSZ, FIXED(2, sizeof(struct winsize)) },
	{ TIOCGPGRP, FIXED(2, INT) },
	{ TIOCGSID, FIXED(2, INT) },
	{ TIOCGPTN, FIXED(2, INT) },
	{ TIOCGETD, FIXED(2, INT) },
	{ TIOCMGET, FIXED(2, INT) },
	{ TIOCOUTQ, FIXED(2, INT) },
	{ FIONREAD, FIXED(2, INT) },
	{ FS_IOC_GETFLAGS, FIXED(2, INT) },
	{ BLKSSZGET, FIXED(2, INT) },
	{ BLKGETSIZE64, FIXED(2, LONG) },
	{ SIOCATMARK, FIXED(2, INT) },
	{ SIOCGIFNAME, MAYBE(2, IFREQ) },
	{ SIOCGIFINDEX, MAYBE(2, IFREQ) },
	{ SIOCGIFFLAGS, MAYBE(2, IFREQ) },
	{ SIOCGIFADDR, MAYBE(2, IFREQ) },
	{ SIOCGIFNETMASK, MAYBE(2, IFREQ) },
	{ SIOCGIFHWADDR, MAYBE(2, IFREQ) },
	{ SIOCGIFMTU, MAYBE(2, IFREQ) },
	QUIET(TCSETS), QUIET(TCSETSW), QUIET(TCSETSF), QUIET(TCFLSH), QUIET(TCSBRK),
	QUIET(TCXONC), QUIET(TIOCSWINSZ), QUIET(TIOCSPGRP), QUIET(TIOCSCTTY), QUIET(TIOCNOTTY),
	QUIET(TIOCSPTLCK), QUIET(TIOCGPTPEER), QUIET(FIONBIO), QUIET(FIOASYNC), QUIET(FIOCLEX),
	QUIET(FIONCLEX), QUIET(FICLONE), QUIET(FICLONERANGE), QUIET(FS_IOC_SETFLAGS),
	{}
};

static const struct command fcntls[] = {
	{ F_GETLK, FIXED(2, sizeof(struct flock)) },
	{ F_OFD_GETLK, FIXED(2, sizeof(struct flock)) },
	{ F_GETOWN_EX, FIXED(2, sizeof(struct f_owner_ex)) },
	{ F_GET_RW_HINT, FIXED(2, LONG) },
	QUIET(F_DUPFD), QUIET(F_DUPFD_CLOEXEC), QUIET(F_GETFD), QUIET(F_SETFD), QUIET(F_GETFL),
	QUIET(F_SETFL), QUIET(F_SETLK), QUIET(F_SETLKW), QUIET(F_OFD_SETLK), QUIET(F_OFD_SETLKW),
	QUIET(F_GETOWN), QUIET(F_SETOWN), QUIET(F_SETOWN_EX), QUIET(F_GETSIG), QUIET(F_SETSIG),
	QUIET(F_GETLEASE), QUIET(F_SETLEASE), QUIET(F_NOTIFY), QUIET(F_GETPIPE_SZ),
	QUIET(F_SETPIPE_SZ), QUIET(F_GET_SEALS), QUIET(F_ADD_SEALS), QUIET(F_SET_RW_HINT),
	{}
};

static const struct command prctls[] = {
	{ PR_GET_NAME, FIXED(1, TASK_NAME) },
	{ PR_GET_PDEATHSIG, FIXED(1, INT) },
	{ PR_GET_CHILD_SUBREAPER, FIXED(1, INT) },
	{ PR_GET_TSC, FIXED(1, INT) },
	{ PR_GET_TID_ADDRESS, FIXED(1, LONG) },
#ifdef PR_GET_AUXV
	{ PR_GET_AUXV, RULE(UP_TO, 1, 2, 1) },
#endif
	QUIET(PR_SET_NAME), QUIET(PR_SET_PDEATHSIG), QUIET(PR_SET_CHILD_SUBREAPER),
	QUIET(PR_SET_TSC), QUIET(PR_GET_DUMPABLE), QUIET(PR_SET_DUMPABLE), QUIET(PR_GET_KEEPCAPS),
	QUIET(PR_SET_KEEPCAPS), QUIET(PR_GET_SECCOMP), QUIET(PR_SET_SECCOMP),
	QUIET(PR_CAPBSET_READ), QUIET(PR_CAPBSET_DROP), QUIET(PR_CAP_AMBIENT),
	QUIET(PR_GET_SECUREBITS), QUIET(PR_SET_SECUREBITS), QUIET(PR_GET_TIMERSLACK),
	QUIET(PR_SET_TIMERSLACK), QUIET(PR_GET_NO_NEW_PRIVS), QUIET(PR_SET_NO_NEW_PRIVS),
	QUIET(PR_GET_THP_DISABLE), QUIET(PR_SET_THP_DISABLE), QUIET(PR_GET_SPECULATION_CTRL),
	QUIET(PR_SET_SPECULATION_CTRL), QUIET(PR_GET_TAGGED_ADDR_CTRL),
	QUIET(PR_SET_TAGGED_ADDR_CTRL), QUIET(PR_SVE_GET_VL), QUIET(PR_SVE_SET_VL),
	QUIET(PR_TASK_PERF_EVENTS_DISABLE), QUIET(PR_TASK_PERF_EVENTS_ENABLE),
	QUIET(PR_SET_PTRACER), QUIET(PR_SET_VMA), QUIET(PR_SET_SYSCALL_USER_DISPATCH),
	{}
};

#ifdef __NR_arch_prctl
static const struct command arch_prctls[] = {
	{ ARCH_GET_FS, FIXED(1, LONG) },
	{ ARCH_GET_GS, FIXED(1, LONG) },
	{ ARCH_GET_XCOMP_SUPP, FIXED(1, LONG) },
	{ ARCH_GET_XCOMP_PERM, FIXED(1, LONG) },
	QUIET(ARCH_SET_FS), QUIET(ARCH_SET_GS), QUIET(ARCH_GET_CPUID), QUIET(ARCH_SET_CPUID),
	QUIET(ARCH_REQ_XCOMP_PERM),
	{}
};
#endif

static const struct command ptraces[] = {
	{ PTRACE_PEEKTEXT, FIXED(3, LONG) },
	{ PTRACE_PEEKDATA, FIXED(3, LONG) },
	{ PTRACE_PEEKUSR, FIXED(3, LONG) },
	{ PTRACE_GETEVENTMSG, FIXED(3, LONG) },
	QUIET(PTRACE_TRACEME), QUIET(PTRACE_ATTACH), QUIET(PTRACE_SEIZE), QUIET(PTRACE_DETACH),
	QUIET(PTRACE_SETOPTIONS), QUIET(PTRACE_CONT), QUIET(PTRACE_SYSCALL),
	QUIET(PTRACE_SINGLESTEP), QUIET(PTRACE_INTERRUPT), QUIET(PTRACE_LISTEN),
	QUIET(PTRACE_POKETEXT), QUIET(PTRACE_POKEDATA), QUIET(PTRACE_POKEUSR),
	{}
};

static const struct command seccomps[] = {
	{ SECCOMP_GET_NOTIF_SIZES, FIXED(2, sizeof(struct seccomp_notif_sizes)) },
	QUIET(SECCOMP_SET_MODE_STRICT), QUIET(SECCOMP_SET_MODE_FILTER),
	QUIET(SECCOMP_GET_ACTION_AVAIL),
	{}
};

static const struct command msgctls[] = {
	{ IPC_STAT, FIXED(2, sizeof(struct msqid64_ds)) },
	QUIET(IPC_SET), QUIET(IPC_RMID),
	{}
};

static const struct command semctls[] = {
	{ IPC_STAT, FIXED(3, sizeof(struct semid64_ds)) },
	QUIET(IPC_SET), QUIET(IPC_RMID), QUIET(GETPID), QUIET(GETVAL), QUIET(GETNCNT),
	QUIET(GETZCNT), QUIET(SETVAL), QUIET(SETALL),
	{}
};

static const struct command shmctls[] = {
	{ IPC_STAT, FIXED(2, sizeof(struct shmid64_ds)) },
	QUIET(IPC_SET), QUIET(IPC_RMID),
	{}
};

static const struct command *commands_of(long nr)
{
	switch (nr) {
	case __NR_ioctl:
		return ioctls;
	case __NR_fcntl:
		return fcntls;
	case __NR_prctl:
		return prctls;
#ifdef __NR_arch_prctl
	case __NR_arch_prctl:
		return arch_prctls;
#endif
	case __NR_ptrace:
		return ptraces;
	case __NR_seccomp:
		return seccomps;
	case __NR_msgctl:
		return msgctls;
	case __NR_semctl:
		return semctls;
	case __NR_shmctl:
		return shmctls;
	default:
		return NULL;
	}
}

struct itrace_write_rule itrace_command_rule(long nr, u32 command)
{
	const struct command *known = commands_of(nr);

	while (known->rule.kind != WRITES_UNLISTED && known->command != command)
		known++;
	return known->rule;
}
