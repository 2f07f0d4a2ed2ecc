/* SPDX-License-Identifier: LGPL-2.1 */
/* Reading a trace as a sequence of events. Part of <itrace/itrace.h>. */
#ifndef ITRACE_READ_H
#define ITRACE_READ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <itrace/format.h>

#ifdef __cplusplus
extern "C" {
#endif

struct itrace_reader;

/* Give INSN events in place of BRANCH events for a branch trace too. */
#define ITRACE_READ_EVERY_INSN	(1 << 0)
/* Give neither INSN nor BRANCH events. They are still counted. */
#define ITRACE_READ_NO_INSNS	(1 << 1)
/* Give BLOCK events in place of both, for any trace. Much faster where counting will do. */
#define ITRACE_READ_BLOCKS	(1 << 2)
/* Keep each thread's call stack, and give ENTER and LEAVE events: see <itrace/stack.h>. */
#define ITRACE_READ_STACKS	(1 << 3)
/* With that: inlined calls have no frames, and do not end blocks. Faster. */
#define ITRACE_READ_NO_INLINED	(1 << 4)
/* Work out the registers: see <itrace/registers.h>. */
#define ITRACE_READ_REGISTERS	(1 << 5)
/* Give MEMORY and REGION events. Mapped files that hold no code are then objects too. */
#define ITRACE_READ_MEMORY	(1 << 7)
/* Unpack and decode ahead on other threads, if there are cores for them. The events are the same. */
#define ITRACE_READ_PARALLEL	(1 << 8)
/*
 * With BLOCKS or NO_INSNS, for those who only count: most runs of a block that has
 * run before come later, in a REPEATS event. Its thread then has the name, tag and
 * window that it had at those runs. What only they entered gets no ENTER or LEAVE,
 * and positions and stretches mean nothing. With PARALLEL this uses every core.
 */
#define ITRACE_READ_REPEATS	(1 << 9)

struct itrace_options {
	size_t size;		/* sizeof(struct itrace_options) */
	uint64_t flags;		/* ITRACE_READ_* */
	/* Told of damage, truncation and objects whose symbols cannot be had. */
	void (*warn)(void *context, const char *message);
	void *context;
	/* A copy of the traced boot's /proc/kallsyms to name kernel code from, or NULL. */
	const char *kallsyms;
	/* A folder that stands for the traced machine's root, where files are sought first; or NULL */
	const char *sysroot;
	/* The traced kernel's ELF file, for its source lines; or NULL to seek it by build id */
	const char *vmlinux;
	/*
	 * Told now and then, on the reading thread, how far a pass over the trace has
	 * come. @done is @total when the pass ends or output is due. May be NULL.
	 */
	void (*progress)(void *context, uint64_t done, uint64_t total);
};

/* What has been decoded so far, which may be up to a block ahead of the events. */
struct itrace_counts {
	size_t size;
	uint64_t instructions;	/* in user mode, with those skipped */
	uint64_t kernel_instructions;
	uint64_t branches;	/* taken */
	uint64_t loads;
	uint64_t stores;
	uint64_t syscalls;
	uint64_t lost;		/* gaps */
	uint64_t skipped;	/* instructions that were stepped but left out by a filter */
	uint64_t windows;	/* that opened */
	uint64_t markers;
	uint64_t lost_ns;	/* the length of the gaps that have ended */
	uint64_t overwritten;	/* those of @lost that on_full=overwrite made by design */
	uint64_t cycles;	/* that trace hardware measured */
	uint64_t cycle_counts;	/* how many counts it gave them in */
	uint64_t measured;	/* the instructions that those cover, in either mode */
};

/* One for each pair of pid and tid. Lives as long as the reader. */
struct itrace_thread {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	uint32_t pid;
	uint32_t tid;
	const char *name;	/* the latest, or "" */
	const struct itrace_counts *counts;
	uint64_t tag;		/* as of the current event */
};

/* A mapped file, "[vdso]", "[kernel]", "[MODULE]" or "[bpf]". Lives as long as the reader. */
struct itrace_object {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	const char *path;
	const uint8_t *build_id;
	size_t build_id_size;	/* 0 if it has none */
};

struct itrace_map {
	size_t size;
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	const struct itrace_object *object;	/* NULL for anonymous memory */
};

/* The part of an instruction that is the same each time it runs. */
struct itrace_insn {
	uint16_t size;
	uint16_t machine;	/* EM_* */
	uint16_t flags;		/* ITRACE_BLOCK_32BIT, ITRACE_BLOCK_KERNEL */
	uint8_t kind;		/* enum itrace_insn_kind */
	uint8_t length;
	uint64_t ip;
	uint8_t bytes[16];
	const struct itrace_map *map;	/* NULL if unknown */
};

/*
 * Consecutive instructions of one function, of which only the last may branch.
 * With inlined frames they are also of one inlined call.
 * Blocks may overlap, so add up their counts by instruction.
 */
struct itrace_block {
	size_t size;
	/*
	 * Counts from 0 in order of appearance. The same code of an object has
	 * the same index wherever it is loaded, so counts kept by index take
	 * memory by the code's size. itrace_block_at() gives the block back.
	 */
	size_t index;
	size_t insn_count;
	const struct itrace_insn *const *insns;
};

struct itrace_frame;

/* An element of an array, so it never grows. */
struct itrace_access {
	uint64_t address;
	uint64_t size;
	uint64_t value;		/* the first 8 of @bytes as a little-endian number, or 0 */
	const uint8_t *bytes;	/* all @size bytes; NULL if the value is unknown */
	bool store;
};

/* Memory that the kernel wrote, or of which it tells something else. It never grows either. */
struct itrace_write {
	uint64_t address;
	uint64_t length;	/* 0 stands for all of the process's memory */
	const uint8_t *bytes;	/* the first @known of them; NULL if there are none */
	uint32_t known;
	uint32_t cause;		/* enum itrace_memory_cause */
};

/* A part of a process's address space. Likewise. */
struct itrace_mapping {
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	const struct itrace_object *object;	/* NULL for anonymous memory */
	uint32_t flags;		/* ITRACE_REGION_* */
};

enum itrace_event_type {
	ITRACE_EVENT_INSN = 1,
	ITRACE_EVENT_BRANCH,
	ITRACE_EVENT_MAP,
	ITRACE_EVENT_COMM,
	ITRACE_EVENT_START,
	ITRACE_EVENT_STOP,
	ITRACE_EVENT_EXIT,
	ITRACE_EVENT_FORK,
	ITRACE_EVENT_EXEC,
	ITRACE_EVENT_SYSCALL,
	ITRACE_EVENT_SYSRET,
	ITRACE_EVENT_SIGNAL,
	ITRACE_EVENT_FAULT,
	ITRACE_EVENT_RESUME,
	ITRACE_EVENT_SWITCH,
	ITRACE_EVENT_LOST,
	ITRACE_EVENT_PASSED,
	ITRACE_EVENT_WINDOW,
	ITRACE_EVENT_SKIPPED,
	ITRACE_EVENT_MARKER,
	ITRACE_EVENT_TAG,
	ITRACE_EVENT_VALUE,
	ITRACE_EVENT_BLOCK,
	ITRACE_EVENT_ENTER,
	ITRACE_EVENT_LEAVE,
	ITRACE_EVENT_MEMORY,
	ITRACE_EVENT_REGION,
	ITRACE_EVENT_CYCLES,
	ITRACE_EVENT_REPEATS,
};

/* Gaps that the reader finds. Those that the module marks are enum itrace_lost_reason. */
#define ITRACE_LOST_MISSING	256	/* chunks are not in the input, or lack their span */
#define ITRACE_LOST_DAMAGED	257	/* a chunk could not be decoded */
#define ITRACE_LOST_OVERWRITTEN	258	/* on_full=overwrite reused the chunks */

/* A time for which a thread's instructions are missing. LOST events within it add no other. */
struct itrace_gap {
	size_t size;
	const struct itrace_thread *thread;	/* NULL if it concerns a whole CPU */
	uint64_t time;		/* when it began, or if that is unknown when it was found */
	uint64_t ns;		/* its length, as far as the trace shows it */
	uint32_t reason;	/* ITRACE_LOST_* */
	bool whole;		/* the trace shows both of its ends */
};

/* An event and what it points to last until the next one, unless said otherwise above. */
struct itrace_event {
	size_t size;
	enum itrace_event_type type;
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	/* NULL only in a LOST event that concerns a whole CPU, where pid and tid are 0. */
	const struct itrace_thread *thread;
	/* CLOCK_MONOTONIC in ns. An instruction has that of the last timed record or chunk. */
	uint64_t time;
	/* The chunk that holds the event: when it began, and its ITRACE_CHUNK_* flags. */
	uint64_t chunk_time;
	uint64_t chunk_tsc;
	uint32_t chunk_flags;
	uint32_t machine;	/* EM_* */
	union {
		/* INSN, and BRANCH, which is always taken and has no accesses */
		struct {
			const struct itrace_insn *code;
			const struct itrace_access *accesses;
			size_t access_count;
			uint64_t target;	/* if taken */
			bool taken;
			bool accesses_unknown;	/* it may have some that are not listed */
		} insn;
		/*
		 * BLOCK: all of its instructions ran. REPEATS has no stack or target,
		 * and its accesses only tell loads from stores.
		 */
		struct {
			const struct itrace_block *code;
			const struct itrace_access *accesses;
			size_t access_count;
			uint64_t target;	/* if taken */
			bool taken;		/* by the last instruction */
			bool accesses_unknown;
			/* For each instruction: how many accesses it and the earlier ones made */
			const uint8_t *access_ends;
			uint64_t repeats;	/* 1 in a BLOCK */
		} block;
		/* ENTER and LEAVE */
		const struct itrace_frame *frame;
		/* MAP: given again in each span that runs code from it */
		const struct itrace_map *map;
		/* COMM: only when the name changes */
		struct {
			const char *name;
		} comm;
		/* START: both are 0 for a thread that was enabled */
		struct {
			uint32_t parent_pid;
			uint32_t parent_tid;
		} start;
		struct {
			int status;		/* as from wait() */
		} exit;
		struct {
			uint32_t child_pid;
			uint32_t child_tid;
			bool shares_memory;	/* as after vfork; older traces do not say */
		} fork;
		struct {
			const char *path;
		} exec;
		/* SYSCALL, and SYSRET, which repeats the call's fields; nr is -1 if unseen */
		struct {
			int64_t nr;
			uint64_t args[6];
			int64_t result;		/* SYSRET only */
			bool compat;		/* the 32-bit ABI */
			/* SYSRET only: what the call wrote, or perhaps wrote */
			const struct itrace_write *writes;
			size_t write_count;
		} syscall;
		struct {
			int number;
			int code;		/* si_code */
			uint64_t handler;	/* 0 default, 1 ignored */
		} signal;
		struct {
			uint64_t ip;
			uint64_t address;
			/* With stacks, one of length 0 to ask for the place's names; else NULL */
			const struct itrace_insn *code;
		} fault;
		struct {
			uint64_t ip;
		} resume;
		/* SWITCH */
		struct {
			bool runnable;
		} sched;
		struct {
			uint32_t reason;	/* ITRACE_LOST_* */
		} lost;
		/* PASSED: kernel code ran that is not stepped */
		struct {
			uint32_t reason;	/* ITRACE_PASSED_* */
		} passed;
		struct {
			uint64_t number;	/* in the group */
			bool open;
		} window;
		/* SKIPPED: instructions ran that ranges or counts leave out */
		struct {
			uint64_t count;
		} skipped;
		struct {
			const char *provider;
			const char *name;
			uint64_t ip;
			const uint64_t *args;	/* signed ones are sign-extended */
			size_t arg_count;
			uint64_t is_signed;	/* a bit for each argument */
			uint64_t unreadable;	/* likewise */
		} marker;
		/* TAG: only when it changes */
		struct {
			uint64_t value;
		} tag;
		/* VALUE of a watched variable: in each window its first, then stores and changes */
		struct {
			const char *name;
			uint64_t address;
			uint64_t value;		/* sign-extended if it is signed */
			uint32_t size;
			bool is_signed;
			bool stored;		/* by the instruction before */
		} value;
		/* MEMORY: one record's worth, so a long write is several */
		struct itrace_write memory;
		struct {
			struct itrace_mapping mapping;
			uint32_t cause;		/* enum itrace_region_cause */
		} region;
		/* CYCLES: what the thread's next instructions took together */
		struct {
			uint64_t count;
			uint64_t instructions;
		} cycles;
		uint64_t reserved[16];
	};
};

/*
 * Opens one trace made of @count files: recorded files, raw per-CPU streams in
 * any order, concatenations of those, or "-" for standard input. @options may
 * be NULL. Fails with -ENODATA if all are empty, -EBADMSG if one is no trace,
 * and -EPROTONOSUPPORT if one is of a version that it does not read.
 */
int itrace_open(struct itrace_reader **reader, const char *const *paths, size_t count,
		const struct itrace_options *options);
void itrace_close(struct itrace_reader *reader);

/* Replaces the options' ITRACE_READ_* flags. Only before the first event. */
int itrace_set_flags(struct itrace_reader *reader, uint64_t flags);

/* Returns 1 with the next event, 0 at the end, or an error. Damage is not an error. */
int itrace_next(struct itrace_reader *reader, const struct itrace_event **event);
/*
 * Whether the current event is of an instruction that the processor stepped, as
 * opposed to instructions that the fast engine interpreted, or anything else.
 */
bool itrace_stepped(const struct itrace_reader *reader);
/*
 * For each instruction of the current BLOCK or INSN event, its even share of the
 * cycle count that covers it. NULL if none does. It lasts until the next event.
 */
const uint64_t *itrace_cycles(struct itrace_reader *reader);

/* False if the trace is cut short or damaged. Final once itrace_next() has returned 0. */
bool itrace_complete(const struct itrace_reader *reader);
/* The gaps so far; NULL past the last. Both results last until the next event. */
const struct itrace_gap *itrace_gap_at(const struct itrace_reader *reader, size_t index);
/* The whole gap that the current event ends, or NULL. */
const struct itrace_gap *itrace_gap_ended(const struct itrace_reader *reader);
/* The sum over all threads so far; good until the next call on @reader. */
const struct itrace_counts *itrace_totals(struct itrace_reader *reader);
/* The threads and objects seen so far; NULL past the last. */
const struct itrace_thread *itrace_thread_at(const struct itrace_reader *reader, size_t index);
const struct itrace_object *itrace_object_at(const struct itrace_reader *reader, size_t index);
/*
 * Likewise. The block and its instructions last as long as the reader, and may
 * be asked about at any time. Their addresses and map are those of its first run.
 */
const struct itrace_block *itrace_block_at(const struct itrace_reader *reader, size_t index);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_READ_H */
