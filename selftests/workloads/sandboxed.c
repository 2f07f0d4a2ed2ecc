// SPDX-License-Identifier: GPL-2.0
/* Has seccomp refuse a system call, in the way that the argument names. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int confine(const char *how)
{
	unsigned int action = !strcmp(how, "trap") ? SECCOMP_RET_TRAP :
			      !strcmp(how, "process") ? SECCOMP_RET_KILL_PROCESS :
							SECCOMP_RET_KILL_THREAD;
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	if (!strcmp(how, "strict"))
		return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void *offend(void *how)
{
	if (!confine(how))
		syscall(SYS_getpgid, 4242);
	_exit(1);
}

/* With a second thread, the kernel kills the offender without a signal. */
int main(int argc, char **argv)
{
	pthread_t thread;

	return argc != 2 || pthread_create(&thread, NULL, offend, argv[1]) ||
	       pthread_join(thread, NULL);
}
