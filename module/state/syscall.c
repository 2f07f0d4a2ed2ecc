// SPDX-License-Identifier: GPL-2.0
/* The structures that lead to a call's buffers are read again after it, and are untrusted. */

#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/mman.h>
#include <linux/sched.h>
/* It does not include all that it needs. */
#include <linux/futex.h>

#include <asm/unistd.h>

#include "state/syscall.h"
#include "state/write_table.h"

/* Of reads and of ranges, for one call. Interrupts are off. */
#define STEPS_MAX		2048
/* No call transfers more. */
#define TRANSFER_MAX		(1ULL << 31)
/* With more descriptors, the array as a whole is in doubt. */
#define POLLED_ONE_BY_ONE	4

/* These are the same on every port. Most are not in the kernel's headers for user space. */
#define ERROR_MAX		4095
#define NO_SUCH_CALL		(-38)
#define RESTART_BLOCK		(-516)
#define FLAG_TRUNCATE		0x20
#define LEVEL_IP		0
#define LEVEL_SOCKET		1
#define LEVEL_TCP		6
#define LEVEL_IPV6		41
#define OPTION_GET_FILTER	26
#define OPTION_ZEROCOPY		35
#define OPTION_NETFILTER	64	/* the first */
#define ADDRESS_MAX		128
#define ADVICE_GUARD		102

struct vector {
	u64 addr, size;
};

struct message {
	u64 name;
	s32 name_size;
	u64 vectors, nr_vectors;
	u64 control, control_size;
	u32 flags;
};

struct batched_message {
	struct message message;
	u32 size;
};

struct walk {
	const struct itrace_syscall *call;
	const struct itrace_syscall_ops *ops;
	void *context;
	int steps;	/* that are left; once they are used up, all memory is in doubt */
};

static bool failed(const struct itrace_syscall *call)
{
	return call->result < 0 && call->result >= -ERROR_MAX;
}

/* It may have got half way. */
static bool broke_off(const struct itrace_syscall *call)
{
	return call->result == -EFAULT || call->result == -EIO;
}

static void give_up(struct walk *walk)
{
	walk->steps = -1;
}

static bool peek(struct walk *walk, u64 addr, void *to, size_t size)
{
	if (--walk->steps >= 0 && walk->ops->peek(addr, to, size))
		return true;
	give_up(walk);
	return false;
}

static void wrote(struct walk *walk, bool certainly, u64 addr, u64 size)
{
	size = min_t(u64, size, ~addr);
	if (addr && size && --walk->steps >= 0)
		walk->ops->wrote(walk->context,
				 certainly ? ITRACE_MEMORY_SYSCALL : ITRACE_MEMORY_PERHAPS, addr, size);
}

static void wrote_if(struct walk *walk, bool done, u64 addr, u64 size)
{
	if (done || broke_off(walk->call))
		wrote(walk, done, addr, size);
}

/* A count of bytes is a size_t, and any other an int. */
static u64 room_of(const struct itrace_syscall *call, struct itrace_write_rule rule)
{
	u64 count = call->args[rule.count];

	return min_t(u64, rule.size == 1 ? count : (u64)(u32)count * rule.size, TRANSFER_MAX);
}

/* Bytes that came into a buffer, from a file unless @fd is -1. */
struct transfer {
	int fd;
	bool certain;
	u64 left;
	bool unbounded;		/* the rest of the room is in doubt */
	bool ended;
};

static struct transfer transfer_of(const struct itrace_syscall *call, int fd, s64 size, u64 flags)
{
	/* TCP then discards the data, and other sockets count more than they gave. */
	return (struct transfer) {
		.fd = fd,
		.certain = !(flags & FLAG_TRUNCATE),
		.left = size < 0 ? 0 : size,
		.unbounded = broke_off(call),
		.ended = size < 0 && !broke_off(call),
	};
}

static void fill(struct walk *walk, struct transfer *transfer, u64 addr, u64 room)
{
	u64 used = min_t(u64, room, transfer->left);

	wrote(walk, transfer->certain, addr, used);
	transfer->left -= used;
	room = min_t(u64, room - used, TRANSFER_MAX);
	if (!room || transfer->ended)
		return;
	if (transfer->unbounded || walk->ops->may_overrun(transfer->fd, addr + used, room)) {
		transfer->unbounded = true;
		wrote(walk, false, addr + used, room);
	} else {
		transfer->ended = true;
	}
}

static void fill_vectors(struct walk *walk, struct transfer transfer, u64 addr, u32 count)
{
	struct vector vector;

	for (; count-- && !transfer.ended; addr += sizeof(vector)) {
		if (!peek(walk, addr, &vector, sizeof(vector)))
			return;
		fill(walk, &transfer, vector.addr, vector.size);
	}
}

/* The call has turned the @room at @length_at into the size that it had to give. */
static void wrote_name(struct walk *walk, u64 addr, u64 length_at, s32 room)
{
	s32 size;

	if (!addr)
		return;
	if (failed(walk->call)) {
		wrote_if(walk, false, addr, min_t(u32, room, ADDRESS_MAX));
		wrote_if(walk, false, length_at, sizeof(size));
	} else if (peek(walk, length_at, &size, sizeof(size))) {
		wrote(walk, room >= 0, addr, min_t(u32, room, size));
		wrote(walk, true, length_at, sizeof(size));
	}
}

static bool is_netfilter_option(int level, int option)
{
	return (level == LEVEL_IP || level == LEVEL_IPV6) && option >= OPTION_NETFILTER &&
	       option % 32 < 3;
}

/* Protocols differ in what they make of the length, and some follow pointers in the value. */
static void wrote_option(struct walk *walk)
{
	const struct itrace_syscall *call = walk->call;
	int level = call->args[1], option = call->args[2];
	s32 room = call->lengths[0], size;

	if (room < 0 || (level == LEVEL_SOCKET && option == OPTION_GET_FILTER) ||
	    (level == LEVEL_TCP && option == OPTION_ZEROCOPY) ||
	    !peek(walk, call->args[4], &size, sizeof(size))) {
		give_up(walk);
	} else if (!failed(call) && (level == LEVEL_SOCKET || level == LEVEL_TCP)) {
		wrote(walk, true, call->args[3], min_t(u32, room, size));
		wrote(walk, true, call->args[4], sizeof(size));
	} else {
		wrote(walk, false, call->args[3], room);
		wrote(walk, false, call->args[4], sizeof(size));
	}
}

static void wrote_message(struct walk *walk, u64 addr, const struct message *message, s64 size,
			  u64 flags, s32 name_room)
{
	bool done = !failed(walk->call);

	fill_vectors(walk, transfer_of(walk->call, -1, size, flags), message->vectors,
		     message->nr_vectors);
	wrote_name(walk, message->name, addr + offsetof(struct message, name_size), name_room);
	wrote_if(walk, done, message->control, min_t(u64, message->control_size, TRANSFER_MAX));
	wrote_if(walk, done, addr + offsetof(struct message, control_size),
		 sizeof(message->control_size) + sizeof(message->flags));
}

static s32 length_before(const struct itrace_syscall *call, u64 index)
{
	return index < ITRACE_SYSCALL_LENGTHS ? call->lengths[index] : -1;
}

static void received_batch(struct walk *walk)
{
	const struct itrace_syscall *call = walk->call;
	struct batched_message entry;
	u64 addr = call->args[1];
	s64 i;

	if (broke_off(call))
		give_up(walk);
	for (i = 0; i < call->result && peek(walk, addr, &entry, sizeof(entry)); i++) {
		wrote_message(walk, addr, &entry.message, entry.size, call->args[3],
			      length_before(call, i));
		wrote(walk, true, addr + offsetof(struct batched_message, size), sizeof(entry.size));
		addr += sizeof(entry);
	}
}

static void sent_batch(struct walk *walk)
{
	u64 addr = walk->call->args[1] + offsetof(struct batched_message, size);
	s64 i;

	for (i = 0; i < walk->call->result && walk->steps >= 0; i++)
		wrote(walk, true, addr + i * sizeof(struct batched_message), sizeof(u32));
}

static void polled(struct walk *walk)
{
	const struct itrace_syscall *call = walk->call;
	u64 addr = call->args[0], count = (u32)call->args[1];

	if (call->result == -EINVAL)
		return;
	if (count > POLLED_ONE_BY_ONE || failed(call)) {
		wrote(walk, false, addr, count * sizeof(u64));
		return;
	}
	/* The last two of an entry's eight bytes. */
	for (; count--; addr += sizeof(u64))
		wrote(walk, true, addr + sizeof(u64) - sizeof(u16), sizeof(u16));
}

/* The kernel stops at the end of its table of descriptors, which has a word's worth at least. */
static void selected(struct walk *walk)
{
	const struct itrace_syscall *call = walk->call;
	u64 words = ((u64)(u32)call->args[0] + 63) / 64;
	unsigned int set;

	for (set = 1; set <= 3 && (!failed(call) || broke_off(call)); set++)
		wrote(walk, words == 1 && !failed(call), call->args[set], words * sizeof(u64));
}

static void waited(struct walk *walk)
{
	u64 info = walk->call->args[2];

	if (!info)
		return;
	/* From si_signo to si_code, and from si_pid to si_status. */
	wrote(walk, !failed(walk->call), info, 3 * sizeof(int));
	wrote(walk, !failed(walk->call), info + 4 * sizeof(int), 3 * sizeof(int));
}

static void used_futex(struct walk *walk)
{
	const u64 *args = walk->call->args;

	switch ((u32)args[1] & ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		break;
	case FUTEX_WAKE_OP:
		wrote(walk, !failed(walk->call), args[4], sizeof(u32));
		break;
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
	case FUTEX_TRYLOCK_PI:
	case FUTEX_UNLOCK_PI:
		wrote(walk, false, args[0], sizeof(u32));
		break;
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_CMP_REQUEUE_PI:
		wrote(walk, false, args[4], sizeof(u32));
		break;
	default:
		give_up(walk);
	}
}

/* What is written in the child is the child's to record. */
static void cloned(struct walk *walk, u64 flags, u64 pidfd, u64 parent_tid)
{
	if (flags & CLONE_PIDFD)
		wrote(walk, !failed(walk->call), pidfd, sizeof(int));
	if (flags & CLONE_PARENT_SETTID && !failed(walk->call))
		wrote(walk, true, parent_tid, sizeof(int));
}

static void cloned3(struct walk *walk)
{
	struct clone_args args;

	if (peek(walk, walk->call->args[0], &args, offsetof(struct clone_args, exit_signal)))
		cloned(walk, args.flags, args.pidfd, args.parent_tid);
}

/* A reader knows what these discard when they succeed. Otherwise they may have got half way. */
static void advised(struct walk *walk)
{
	const struct itrace_syscall *call = walk->call;
	int advice = call->args[2];

	if ((failed(call) && (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED ||
			      advice == MADV_FREE || advice == MADV_REMOVE)) ||
	    advice == ADVICE_GUARD)
		wrote(walk, false, call->args[0], call->args[1]);
}

static void apply_own(struct walk *walk, struct itrace_write_rule rule)
{
	const struct itrace_syscall *call = walk->call;
	const u64 *args = call->args;
	struct transfer transfer = transfer_of(call, args[0], call->result, 0);
	struct message message;

	switch (rule.kind) {
	case WRITES_READ:
		fill(walk, &transfer, args[1], args[2]);
		break;
	case WRITES_RECV:
		transfer = transfer_of(call, -1, call->result, args[3]);
		fill(walk, &transfer, args[1], args[2]);
		break;
	case WRITES_READV:
	case WRITES_VECTOR:
	case WRITES_VMSPLICE:
		transfer.fd = rule.kind == WRITES_READV ? transfer.fd : -1;
		transfer.certain = rule.kind != WRITES_VMSPLICE;
		fill_vectors(walk, transfer, args[1], args[2]);
		break;
	case WRITES_SOCKADDR:
		wrote_name(walk, args[rule.pointer], args[rule.pointer + 1], call->lengths[0]);
		break;
	case WRITES_GETSOCKOPT:
		wrote_option(walk);
		break;
	case WRITES_SETSOCKOPT:
		if (is_netfilter_option(args[1], args[2]))
			give_up(walk);
		break;
	case WRITES_RECVMSG:
		if (!transfer.ended && peek(walk, args[1], &message, sizeof(message)))
			wrote_message(walk, args[1], &message, call->result, args[2],
				      call->lengths[0]);
		break;
	case WRITES_RECVMMSG:
		received_batch(walk);
		break;
	case WRITES_SENDMMSG:
		sent_batch(walk);
		break;
	case WRITES_MSGRCV:
		wrote_if(walk, !failed(call), args[1],
			 sizeof(u64) + (failed(call) ? args[2] : (u64)call->result));
		break;
	case WRITES_POLL:
		polled(walk);
		break;
	case WRITES_SELECT:
		selected(walk);
		break;
	case WRITES_WAITID:
		waited(walk);
		break;
	case WRITES_FUTEX:
		used_futex(walk);
		break;
	case WRITES_CLONE:
		cloned(walk, args[0], args[2], args[2]);
		break;
	case WRITES_CLONE3:
		cloned3(walk);
		break;
	case WRITES_MADVISE:
		advised(walk);
		break;
	}
}

static void apply(struct walk *walk, struct itrace_write_rule rule)
{
	const struct itrace_syscall *call = walk->call;
	u64 addr = call->args[rule.pointer], room = room_of(call, rule);
	bool done = !failed(call);

	switch (rule.kind) {
	case WRITES_UNLISTED:
		give_up(walk);
		break;
	case WRITES_NOTHING:
		break;
	case WRITES_FIXED:
		wrote_if(walk, done, addr, rule.size);
		break;
	case WRITES_FOUND:
		wrote_if(walk, call->result > 0, addr, rule.size);
		break;
	case WRITES_EARLY:
		wrote(walk, done, addr, rule.size);
		break;
	case WRITES_ON_ERROR:
		wrote(walk, false, addr, done ? 0 : rule.size);
		break;
	case WRITES_ON_RESTART:
		wrote_if(walk, call->result == RESTART_BLOCK, addr, rule.size);
		break;
	case WRITES_MAYBE:
		wrote(walk, false, addr, rule.size);
		break;
	case WRITES_RESULT:
		wrote_if(walk, done, addr, done ? min_t(u64, call->result * rule.size, room) : room);
		break;
	case WRITES_UP_TO:
		wrote(walk, false, addr, room);
		break;
	case WRITES_SUMMARY:
		wrote(walk, false, addr, (call->args[rule.count] / rule.size / 8 + 1) * 8);
		break;
	default:
		apply_own(walk, rule);
	}
}

/* A driver may say EINVAL late, but the other calls say it of a command that they lack. */
static bool lacks_command(const struct itrace_syscall *call)
{
	return call->result == -EBADF || call->result == (call->nr == __NR_ioctl ? -ENOTTY : -EINVAL);
}

void itrace_syscall_end(struct itrace_syscall *call, s64 result,
			const struct itrace_syscall_ops *ops, void *context)
{
	const struct itrace_write_rule *rules = itrace_write_rules(call->nr);
	struct walk walk = { call, ops, context, STEPS_MAX };
	unsigned int i;

	call->result = result;
	if (result == NO_SUCH_CALL)
		return;
	if (rules->kind != WRITES_BY_COMMAND)
		apply(&walk, *rules);
	else if (!lacks_command(call))
		apply(&walk, itrace_command_rule(call->nr, call->args[rules->pointer]));
	for (i = 1; i < ITRACE_WRITE_RULES && rules[i].kind != WRITES_UNLISTED; i++)
		apply(&walk, rules[i]);
	if (walk.steps < 0)
		ops->wrote(context, ITRACE_MEMORY_PERHAPS, 0, 0);
}

static void keep_lengths(struct itrace_syscall *call, struct itrace_write_rule rule,
			 const struct itrace_syscall_ops *ops)
{
	u64 addr = call->args[1] + offsetof(struct message, name_size), count = 1, i;

	if (rule.kind == WRITES_SOCKADDR || rule.kind == WRITES_GETSOCKOPT)
		addr = call->args[rule.pointer + 1];
	else if (rule.kind == WRITES_RECVMMSG)
		count = (u32)call->args[2];
	else if (rule.kind != WRITES_RECVMSG)
		return;

	for (i = 0; i < ITRACE_SYSCALL_LENGTHS; i++)
		if (i >= count || !ops ||
		    !ops->peek(addr + i * sizeof(struct batched_message), &call->lengths[i],
			       sizeof(s32)))
			call->lengths[i] = -1;
}

void itrace_syscall_begin(struct itrace_syscall *call, long nr, const u64 *args,
			  const struct itrace_syscall_ops *ops)
{
	const struct itrace_write_rule *rules = itrace_write_rules(nr);
	unsigned int i;

	/* It goes on with the call before, and writes as that would have. */
	if (nr == __NR_restart_syscall && call->result == RESTART_BLOCK)
		return;
	call->nr = nr;
	call->result = 0;
	for (i = 0; i < ITRACE_SYSCALL_ARGS; i++)
		call->args[i] = args[i];
	for (i = 0; i < ITRACE_WRITE_RULES; i++)
		keep_lengths(call, rules[i], ops);
}

bool itrace_syscall_mapped(const struct itrace_syscall *call)
{
	return call->nr == __NR_mmap && !failed(call) &&
	       (call->args[3] & (MAP_TYPE | MAP_ANONYMOUS)) != (MAP_PRIVATE | MAP_ANONYMOUS);
}
