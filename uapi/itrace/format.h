/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The stream that the module writes and libitrace reads.
 * sysfs-docs/reference/format.md is the specification.
 *
 * Fixed-size fields are little-endian. In the field lists below, a plain name
 * is an unsigned LEB128 number, "s:" marks a zigzag-encoded signed one, and
 * "b:" a LEB128 length followed by that many bytes.
 */
#ifndef _UAPI_ITRACE_FORMAT_H
#define _UAPI_ITRACE_FORMAT_H

#include <linux/types.h>

#define ITRACE_FORMAT_VERSION	3
#define ITRACE_CHUNK_MAGIC	0x43544989	/* "\x89ITC" */

#define ITRACE_CHUNK_MAX	65536	/* bytes, with the header */
#define ITRACE_SPAN_BLOCKS	262144	/* block ids are below this */
#define ITRACE_SPAN_MAPS	256	/* map slots are below this; 0 is "unknown" */
#define ITRACE_BLOCK_INSNS	32	/* instructions in a block */
#define ITRACE_BLOCK_SITES	64	/* access sites in a block */
#define ITRACE_STEP_ACCESSES	32	/* accesses in a STEP record */
#define ITRACE_INSN_MAX		15	/* bytes in an instruction */
#define ITRACE_VALUE_MAX	64	/* bytes in a value */
#define ITRACE_BUILD_ID_MAX	32
#define ITRACE_MEMORY_MAX	4096	/* bytes of contents in a MEMORY record */

#define ITRACE_CHUNK_ACCESSES	(1 << 0)	/* step mode: accesses are recorded */
#define ITRACE_CHUNK_VALUES	(1 << 1)	/* and their values */
#define ITRACE_CHUNK_OVERWRITE	(1 << 2)	/* earlier chunks may be gone by design */
#define ITRACE_CHUNK_OVERRUN	(1 << 3)	/* the CPU's previous chunk was overwritten */
#define ITRACE_CHUNK_CYCLES	(1 << 4)	/* trace hardware counted cycles */
#define ITRACE_CHUNK_IMPORTED	(1 << 5)	/* it is from trace hardware, not the module */

/**
 * struct itrace_chunk - consecutive records of one thread on one CPU
 * @magic: ITRACE_CHUNK_MAGIC
 * @version: ITRACE_FORMAT_VERSION
 * @header_size: offset of the first record
 * @size: of header and records; the next chunk follows without padding
 * @flags: ITRACE_CHUNK_*
 * @machine: the kernel's ELF machine number
 * @cpu: whose buffer held the chunk
 * @group: a random number that tells one group's chunks from another's
 * @pid: in the pid namespace of whoever enabled tracing
 * @tid: likewise; exec can change it
 * @thread: names the thread within the group and is not reused; 0 for a
 *	chunk that belongs to no thread, which holds only a LOST record
 * @sequence: counts the thread's chunks from 0
 * @time: CLOCK_MONOTONIC in ns, made strictly increasing within the group, so
 *	sorting by it keeps the order of every thread and of every CPU
 * @tsc: the time stamp counter at @time
 * @span: counts the spans of this CPU
 * @span_index: counts the span's chunks; at 0 all blocks and maps are forgotten
 */
struct itrace_chunk {
	__le32 magic;
	__le16 version;
	__le16 header_size;
	__le32 size;
	__le16 flags;
	__le16 machine;
	__le32 cpu;
	__le32 group;
	__le32 pid;
	__le32 tid;
	__le32 thread;
	__le32 sequence;
	__le64 time;
	__le64 tsc;
	__le32 span;
	__le32 span_index;
};

/**
 * struct itrace_chunk_order - follows the header, if header_size leaves room for it
 * @stamp: that of the stretch which the chunk goes on with: see ITRACE_REC_STAMP
 * @instructions: how many the chunk's records hold, with the kernel's
 * @reserved: 0
 */
struct itrace_chunk_order {
	__le64 stamp;
	__le32 instructions;
	__le32 reserved;
};

/*
 * A record starts with a number whose low two bits are its form. For a run
 * the other bits name a block, all of which was executed: s:its id minus the
 * expected one. That is 0 at a chunk's start, and then the id after the last
 * run's. A block has a remembered target, at first its end address.
 *
 * With ITRACE_CHUNK_ACCESSES a run ends with, for each site in order:
 *   s:address minus the site's previous address
 * and with ITRACE_CHUNK_VALUES, for a site of up to 8 bytes:
 *   s:value minus the site's previous value, modulo the site's width
 * or for a wider site the value's bytes. Previous address and value are 0
 * when the block is defined, and change only when they are recorded.
 */
#define ITRACE_FORM_BITS	2
enum itrace_form {
	ITRACE_FORM_TYPED,	/* the other bits are a type; then b:payload */
	ITRACE_FORM_RUN,	/* no branch was taken */
	ITRACE_FORM_RUN_TAKEN,	/* branched to the remembered target */
	ITRACE_FORM_RUN_TARGET,	/* s:target minus remembered target, which it replaces */
};

/*
 * Readers skip unknown types, and bytes after the fields that they know.
 * "time" is nanoseconds since the chunk's time.
 */
enum itrace_record_type {
	/*
	 * slot, start, size, file offset, file size, mtime in ns, b:build id,
	 * b:path. Comes before any BLOCK, STEP, PARTIAL or run of its chunk.
	 * A slot may be defined again; blocks keep the map that they were
	 * defined with. The path is empty for anonymous memory, or "[vdso]".
	 */
	ITRACE_REC_MAP = 1,
	/*
	 * id, map slot, address, ITRACE_BLOCK_* flags, instruction count; for
	 * each instruction: enum itrace_insn_kind, b:bytes, site count, and
	 * for each site: size << 1 | is_store, or an ITRACE_RESULT. Only the last
	 * instruction may be a branch. Ids count up from 0 in each span.
	 */
	ITRACE_REC_BLOCK,
	/* id, instruction count, site data as in a run: only the first few ran. */
	ITRACE_REC_PARTIAL,
	/*
	 * One instruction, the first of a block, with its accesses spelled out:
	 * id, ITRACE_STEP_* flags, if taken s:target minus the instruction's end,
	 * access count; for each: size << 2 | ITRACE_ACCESS_* flags, s:address
	 * minus that of the chunk's previous STEP access, the value's bytes. Then,
	 * with ITRACE_STEP_REGISTERS, a list of registers as they are after it.
	 */
	ITRACE_REC_STEP,
	/* b:name. Repeated in each span that the thread writes to. */
	ITRACE_REC_COMM,
	/* time, parent pid, parent tid (both 0 for a thread that was enabled) */
	ITRACE_REC_START,
	/* time: tracing was disabled for the thread */
	ITRACE_REC_STOP,
	/* time, wait status */
	ITRACE_REC_EXIT,
	/* time, child pid, child tid, 1 if it shares the parent's memory or else 0 */
	ITRACE_REC_FORK,
	/* time, b:path */
	ITRACE_REC_EXEC,
	/*
	 * time, s:number, 1 for the 32-bit ABI or else 0, six arguments. Then, perhaps,
	 * 1: it only repeats the call that the thread is in, as COMM does the name.
	 */
	ITRACE_REC_SYSCALL,
	/* time, s:result */
	ITRACE_REC_SYSRET,
	/* time, signal, s:si_code, handler (0 default, 1 ignored) */
	ITRACE_REC_SIGNAL,
	/* time, ip, address: the instruction at ip did not complete; SIGNAL follows */
	ITRACE_REC_FAULT,
	/* time, ip: the thread goes on here, which no instruction explains */
	ITRACE_REC_RESUME,
	/* time, 1 if still runnable or else 0: the thread left the CPU */
	ITRACE_REC_SWITCH,
	/* time, enum itrace_lost_reason */
	ITRACE_REC_LOST,
	/* time, enum itrace_passed_reason: kernel code ran that is not stepped */
	ITRACE_REC_PASSED,
	/*
	 * time, enum itrace_window_change, the window's number in the group.
	 * A window that a thread is in from its START has no opening.
	 */
	ITRACE_REC_WINDOW,
	/* time, count: instructions of a window ran that ranges or counts leave out */
	ITRACE_REC_SKIPPED,
	/*
	 * time, ip, a bit for each signed argument, a bit for each that could
	 * not be read, argument count, s:each argument, b:"provider:name"
	 */
	ITRACE_REC_MARKER,
	/* time, the thread's tag from here on. Unless it is 0, repeated in each span. */
	ITRACE_REC_TAG,
	/*
	 * time, address, size, value, 1 if the instruction before stored it or
	 * else 0, b:name of a watched variable. Repeated early in each span.
	 */
	ITRACE_REC_VALUE,
	/*
	 * Stamp minus the chunk's previous one, lead. Begins a stretch: what follows
	 * happened after the stamp, and what came before happened before it, less the
	 * lead. With a lead, the next instruction is atomic, and ran between the two.
	 * Stamps are CLOCK_MONOTONIC in ns. They never fall on a CPU or in a thread,
	 * and they rise when a thread changes CPUs.
	 */
	ITRACE_REC_STAMP,
	/* enum itrace_registers_cause, a list of registers as they are now */
	ITRACE_REC_REGISTERS,
	/* enum itrace_memory_cause, address, size, b:its first bytes as they are now */
	ITRACE_REC_MEMORY,
	/*
	 * enum itrace_region_cause, ITRACE_REGION_* flags, and a mapping of any kind as
	 * in a MAP record from its start on
	 */
	ITRACE_REC_REGION,
	/* cycles, count: what the thread's next instructions took, all in one stretch */
	ITRACE_REC_CYCLES,
};

#define ITRACE_BLOCK_32BIT	(1 << 0)
#define ITRACE_BLOCK_KERNEL	(1 << 1)

#define ITRACE_STEP_TAKEN	(1 << 0)
#define ITRACE_STEP_UNKNOWN	(1 << 1)	/* it may have accesses that are not listed */
#define ITRACE_STEP_INTERPRETED	(1 << 2)	/* the processor did not step it */
/* If it was stepped the list has all that changed; else those that replay cannot work out. */
#define ITRACE_STEP_REGISTERS	(1 << 3)

#define ITRACE_ACCESS_STORE	(1 << 0)
#define ITRACE_ACCESS_VALUE	(1 << 1)

/*
 * JUMP to RETURN are the branches. A conditional one counts as taken when the
 * next instruction is not the one after it; the others are always taken.
 */
enum itrace_insn_kind {
	ITRACE_INSN_OTHER,
	ITRACE_INSN_JUMP,
	ITRACE_INSN_JUMP_CONDITIONAL,
	ITRACE_INSN_JUMP_INDIRECT,
	ITRACE_INSN_CALL,
	ITRACE_INSN_CALL_INDIRECT,
	ITRACE_INSN_RETURN,
	ITRACE_INSN_SYSCALL,
};

/*
 * A list of registers is a number with a bit for each, and then their values. On
 * x86-64 the first 16 are the general ones, numbered as in instructions.
 */
#define ITRACE_X86_FLAGS	16
#define ITRACE_X86_FS_BASE	17
#define ITRACE_X86_GS_BASE	18
#define ITRACE_X86_REGISTERS	19

enum itrace_registers_cause {
	ITRACE_REGISTERS_CHANGED,	/* by something that is no recorded instruction */
	ITRACE_REGISTERS_REPEATED,	/* all, as replay should have them */
};

/*
 * An instruction's last site may be no access, but a result that replay cannot
 * work out. Its data are those of an 8-byte site. The value is the whole of the
 * register whose number is in the low bits. The address is the low byte of the
 * flags, with the overflow flag as bit 8. What is not announced is 0.
 */
#define ITRACE_RESULT		(1 << 8)
#define ITRACE_RESULT_REGISTER	(1 << 4)
#define ITRACE_RESULT_FLAGS	(1 << 5)

enum itrace_memory_cause {
	ITRACE_MEMORY_SYSCALL,		/* written by the call whose SYSRET follows */
	ITRACE_MEMORY_PERHAPS,		/* any of it may have been; all memory if the size is 0 */
	ITRACE_MEMORY_SIGNAL,		/* a signal's frame */
	ITRACE_MEMORY_KERNEL,		/* written otherwise, as at exec, fork or exit */
	ITRACE_MEMORY_STACK,		/* not written: a copy, for finding the callers */
	ITRACE_MEMORY_VOLATILE,		/* may be written unseen from now on; size 0 as above */
};

enum itrace_region_cause {
	ITRACE_REGION_FIRST,		/* begins a list of all that the process has mapped */
	ITRACE_REGION_NEXT,
	ITRACE_REGION_MAPPED,		/* by the call whose SYSRET came last */
};

#define ITRACE_REGION_READ	(1 << 0)
#define ITRACE_REGION_WRITE	(1 << 1)
#define ITRACE_REGION_EXECUTE	(1 << 2)
#define ITRACE_REGION_SHARED	(1 << 3)	/* or a device's, or the kernel's own */
#define ITRACE_REGION_PRISTINE	(1 << 4)	/* it still holds its file's bytes, or zeros */
#define ITRACE_REGION_GROWS	(1 << 5)	/* downwards */
#define ITRACE_REGION_LAST	(1 << 6)	/* of its list, which is then whole */

enum itrace_window_change {
	ITRACE_WINDOW_CLOSES,
	ITRACE_WINDOW_OPENS,
	ITRACE_WINDOW_RESUMES,	/* it has been open before, perhaps in another thread */
	ITRACE_WINDOW_REPEATED,	/* it is still open: said wherever COMM is repeated */
};

enum itrace_lost_reason {
	ITRACE_LOST_FULL = 1,	/* the buffer was full */
	ITRACE_LOST_UNSEEN,	/* instructions ran that could not be observed */
	ITRACE_LOST_CHILD,	/* a new thread or process could not be followed */
	ITRACE_LOST_PAUSED,	/* the group was in count mode */
	ITRACE_LOST_OVERFLOW,	/* trace hardware could not keep up */
	ITRACE_LOST_NO_CODE,	/* its trace could not be followed without the code that ran */
	ITRACE_LOST_KERNEL,	/* likewise, and that code was the kernel's */
};

enum itrace_passed_reason {
	ITRACE_PASSED_ENTRY = 1,	/* from the system call instruction to the first step */
	ITRACE_PASSED_EXIT,		/* from the last step to user mode, or the thread's end */
	ITRACE_PASSED_SWITCH,		/* the context switch itself */
	ITRACE_PASSED_INTERRUPT,	/* with any preemption on the way back from it */
	ITRACE_PASSED_NMI,
	ITRACE_PASSED_PAGE_FAULT,	/* one that the kernel resolved */
	ITRACE_PASSED_EXCEPTION,	/* one after which the thread went on elsewhere */
	ITRACE_PASSED_TRACER,		/* itrace's own code */
	ITRACE_PASSED_UNSAFE,		/* the rest of the call, which cannot be stepped safely */
	ITRACE_PASSED_TOO_LONG,		/* the rest of the call, which held up the CPU too long */
};

/**
 * struct itrace_object_offer - begins what one read of a group's "objects" gives
 * @fd: a new O_PATH descriptor of the mapped file, which the reader closes, or -1
 * @pid: of the process that runs code from it, as in a chunk
 *
 * Both are in the machine's byte order. The payload of a MAP record follows.
 */
struct itrace_object_offer {
	__s32 fd;
	__u32 pid;
};

#define ITRACE_OBJECT_OFFER_MAX	4352	/* bytes; a read must have room for them */

#endif /* _UAPI_ITRACE_FORMAT_H */
