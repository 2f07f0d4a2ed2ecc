/* SPDX-License-Identifier: GPL-2.0 */
/* What each system call writes, as rules for syscall.c. Freestanding. */
#ifndef ITRACE_WRITE_TABLE_H
#define ITRACE_WRITE_TABLE_H

#include <linux/types.h>

/* A null pointer is never written to. Whatever could be is in doubt after EFAULT. */
enum itrace_write_kind {
	WRITES_UNLISTED,	/* as a call's first rule; as a later one, the end */
	WRITES_NOTHING,

	/* @size bytes */
	WRITES_FIXED,		/* if the call succeeds */
	WRITES_FOUND,		/* if its result is positive */
	WRITES_EARLY,		/* if it succeeds, and perhaps if it fails */
	WRITES_ON_ERROR,	/* perhaps, if it fails */
	WRITES_ON_RESTART,	/* if a signal cuts it short */
	WRITES_MAYBE,

	/* Elements of @size bytes, of which there is room for @count */
	WRITES_RESULT,		/* as many as the result says */
	WRITES_UP_TO,		/* perhaps all */
	WRITES_SUMMARY,		/* perhaps a byte for each @size of @count, in whole words */

	WRITES_BY_COMMAND,	/* which is in the argument @pointer */

	/* These have code of their own. */
	WRITES_READ,
	WRITES_READV,
	WRITES_VECTOR,		/* as readv(), but not from a file */
	WRITES_VMSPLICE,
	WRITES_RECV,
	WRITES_SOCKADDR,	/* its length is at the next argument */
	WRITES_GETSOCKOPT,	/* likewise */
	WRITES_SETSOCKOPT,
	WRITES_RECVMSG,
	WRITES_RECVMMSG,
	WRITES_SENDMMSG,
	WRITES_MSGRCV,
	WRITES_POLL,
	WRITES_SELECT,
	WRITES_WAITID,
	WRITES_FUTEX,
	WRITES_CLONE,
	WRITES_CLONE3,
	WRITES_MADVISE,
};

struct itrace_write_rule {
	u8 kind;
	u8 pointer : 4, count : 4;	/* the arguments that hold them */
	u16 size;
};

#define ITRACE_WRITE_RULES	3

/* ITRACE_WRITE_RULES of them. */
const struct itrace_write_rule *itrace_write_rules(long nr);
/* One, for a call that is WRITES_BY_COMMAND. */
struct itrace_write_rule itrace_command_rule(long nr, u32 command);

#define RULE(kind, pointer, count, size)	{ WRITES_##kind, pointer, count, size }
#define NOTHING					RULE(NOTHING, 0, 0, 0)
#define FIXED(pointer, size)			RULE(FIXED, pointer, 0, size)
#define MAYBE(pointer, size)			RULE(MAYBE, pointer, 0, size)

#endif /* ITRACE_WRITE_TABLE_H */
