// SPDX-License-Identifier: GPL-2.0

#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/userfaultfd_k.h>

#include "compat.h"
#include "mm/build_id.h"
#include "state/memory.h"
#include "state/regions.h"
#include "stream/cpu_state.h"

/* A piece takes some 70 microseconds. */
#define PIECE_COST	SZ_64K
#define REGION_COST	64
#define FILE_COST	768

/* The program's and its interpreter's, of which each may have two. */
#define TAILS_MAX	4

static_assert(ITRACE_IMAGE_HEAD <= PATH_MAX);

struct survey {
	struct itrace_output *out;
	enum itrace_patching patching;
	bool alone;		/* no other thread can be storing to what is described */
	bool after_exec;
	const struct file *described;	/* which the CPU's scratch area holds */
	size_t bytes, cost;
	unsigned int nr_tails;
	struct { u64 addr, size; } tails[TAILS_MAX];
};

static const char *special_name(struct vm_area_struct *vma)
{
	return (vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL) ?: "";
}

/* Compiled code, or the page in which uprobes runs instructions. */
static bool is_ours(struct vm_area_struct *vma)
{
	const struct dentry *dentry = vma->vm_file ? vma->vm_file->f_path.dentry : NULL;

	if (!dentry)
		return str_has_prefix(special_name(vma), "[uprobes");
	return dentry->d_sb->s_magic == TMPFS_MAGIC && IS_ROOT(dentry) &&
	       !strcmp(dentry->d_name.name, KBUILD_MODNAME);
}

static struct vm_area_struct *next_region(struct vma_iterator *iterator)
{
	struct vm_area_struct *vma;

	for_each_vma(*iterator, vma)
		if (!is_ours(vma))
			break;
	return vma;
}

/* Whether its contents can change with no store by the process. */
static bool is_shared(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_MAYSHARE | VM_IO | VM_PFNMAP | VM_MIXEDMAP | ITRACE_VM_UNSTEADY) ||
	    userfaultfd_armed(vma))
		return true;
	return vma->vm_file ? !S_ISREG(file_inode(vma->vm_file)->i_mode) : !vma_is_anonymous(vma);
}

/* How many bytes before @end are zeros, as far back as the page's start. */
static size_t zeros_before(u64 end)
{
	u64 words[32];
	size_t done = 0, limit = offset_in_page(end - 1) + 1;

	while (done < limit) {
		size_t size = min(limit - done, sizeof(words));
		const u8 *byte = (u8 *)words + size;

		if (!itrace_memory_peek(end - done - size, words, size))
			break;
		for (; byte > (u8 *)words; done++)
			if (*--byte)
				return done;
	}
	return done;
}

/* An exec writes from the stack pointer upwards, but a script's can leave a name below that. */
static bool is_fresh_stack(struct vm_area_struct *vma)
{
	u64 sp = user_stack_pointer(task_pt_regs(current));
	u8 byte;

	return sp > vma->vm_start && sp < vma->vm_end &&
	       zeros_before(sp) == offset_in_page(sp - 1) + 1 &&
	       !itrace_memory_peek(((sp - 1) & PAGE_MASK) - 1, &byte, sizeof(byte));
}

/* It also clears what a file's last page of data holds beyond the variables. */
static bool keep_tail(struct survey *survey, struct vm_area_struct *vma)
{
	size_t size = zeros_before(vma->vm_end);

	if (!size || survey->nr_tails == TAILS_MAX)
		return false;
	survey->tails[survey->nr_tails].addr = vma->vm_end - size;
	survey->tails[survey->nr_tails++].size = size;
	return true;
}

/* A private mapping gets its anon_vma at the first write, whoever makes it. */
static bool is_pristine(struct survey *survey, struct vm_area_struct *vma)
{
	bool writable = vma->vm_flags & VM_WRITE;

	if (writable && (!survey->alone || (vma->vm_file && survey->patching != ITRACE_UNPATCHED)))
		return false;
	if (vma->vm_flags & VM_EXEC && survey->patching == ITRACE_BEING_PATCHED)
		return false;
	if (!READ_ONCE(vma->anon_vma))
		return true;
	if (!survey->after_exec || !writable)
		return false;
	return vma->vm_file ? keep_tail(survey, vma) : is_fresh_stack(vma);
}

static unsigned int flags_of(struct survey *survey, struct vm_area_struct *vma)
{
	unsigned int flags = (vma->vm_flags & VM_READ ? ITRACE_REGION_READ : 0) |
			     (vma->vm_flags & VM_WRITE ? ITRACE_REGION_WRITE : 0) |
			     (vma->vm_flags & VM_EXEC ? ITRACE_REGION_EXECUTE : 0) |
			     (vma->vm_flags & VM_GROWSDOWN ? ITRACE_REGION_GROWS : 0);

	if (is_shared(vma))
		return flags | ITRACE_REGION_SHARED;
	return flags | (is_pristine(survey, vma) ? ITRACE_REGION_PRISTINE : 0);
}

static const struct itrace_mapping *describe(struct survey *survey, struct vm_area_struct *vma)
{
	struct itrace_mapping *mapping = (void *)this_cpu_read(itrace_cpu_state)->scratch;

	if (vma->vm_file && vma->vm_file == survey->described)
		return mapping;
	survey->described = vma->vm_file;
	mapping->build_id_size = 0;
	if (vma->vm_file)
		survey->cost += FILE_COST;
	if (vma->vm_file && !is_shared(vma))
		mapping->build_id_size = itrace_cached_build_id(vma->vm_file, mapping->path,
								mapping->build_id);
	itrace_mapping_describe(mapping, vma);
	return mapping;
}

static bool put_region(struct survey *survey, enum itrace_region_cause cause, bool last,
		       struct vm_area_struct *vma, u64 start, u64 end)
{
	unsigned int flags = flags_of(survey, vma) | (last ? ITRACE_REGION_LAST : 0);
	const struct itrace_mapping *mapping = describe(survey, vma);
	u64 offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + start - vma->vm_start;
	struct itrace_output *out = survey->out;
	u8 *payload, *pos;
	size_t size;

	if (!itrace_output_room(out, ITRACE_TYPED_MAX + 8 * ITRACE_NUMBER_MAX + ITRACE_BUILD_ID_MAX +
				     mapping->path_size))
		return false;
	payload = itrace_begin_typed(out->encoder.pos, ITRACE_REC_REGION);
	pos = itrace_put(payload, cause);
	pos = itrace_put(pos, flags);
	pos = itrace_put(pos, start);
	pos = itrace_put(pos, end - start);
	pos = itrace_put(pos, vma->vm_file ? offset : 0);
	pos = itrace_end_typed(payload, itrace_put_map_identity(pos, mapping));

	size = pos - out->encoder.pos;
	out->encoder.pos = pos;
	out->span_state_bytes += size;
	survey->bytes += size;
	survey->cost += size + REGION_COST;
	return true;
}

static enum itrace_list_progress put_piece(struct itrace_region_list *list, struct survey *survey,
					   size_t room)
{
	struct vm_area_struct *vma, *next;

	VMA_ITERATOR(iterator, current->mm, list->next);

	/* The last one has gone since the piece before. */
	vma = next_region(&iterator);
	if (!vma)
		return ITRACE_LIST_BROKEN;
	for (; vma; vma = next) {
		if (survey->cost >= PIECE_COST)
			return ITRACE_LIST_PAUSED;
		next = next_region(&iterator);
		if (survey->bytes >= room || itrace_output_low(survey->out) ||
		    !put_region(survey, list->next ? ITRACE_REGION_NEXT : ITRACE_REGION_FIRST, !next,
				vma, max_t(u64, vma->vm_start, list->next), vma->vm_end))
			return ITRACE_LIST_STUCK;
		list->next = vma->vm_end;
	}
	return ITRACE_LIST_ENDED;
}

enum itrace_list_progress itrace_record_regions(struct itrace_region_list *list,
						struct itrace_output *out,
						enum itrace_patching patching, bool after_exec)
{
	size_t room = itrace_state_room(out, ITRACE_FOR_REGIONS);
	enum itrace_list_progress progress;
	struct survey survey = {
		.out = out,
		.patching = patching,
		.alone = atomic_read(&current->signal->live) == 1,
		.after_exec = after_exec,
	};
	unsigned int i;

	if (!room || !mmap_read_trylock(current->mm))
		return ITRACE_LIST_STUCK;
	progress = put_piece(list, &survey, room);
	mmap_read_unlock(current->mm);

	list->cost += survey.cost;
	for (i = 0; i < survey.nr_tails; i++)
		itrace_record_written(out, ITRACE_MEMORY_KERNEL, survey.tails[i].addr,
				      survey.tails[i].size);
	return progress;
}

bool itrace_record_mapped(struct itrace_output *out, u64 addr, u64 size,
			  enum itrace_patching patching)
{
	/* Other threads have yet to learn its address. */
	struct survey survey = { .out = out, .patching = patching, .alone = true };
	struct vm_area_struct *vma;
	bool done;

	if (itrace_output_low(out) || !mmap_read_trylock(current->mm))
		return false;
	/* It may have merged with its neighbours. */
	vma = vma_lookup(current->mm, addr);
	done = !vma || put_region(&survey, ITRACE_REGION_MAPPED, false, vma, addr,
				  min_t(u64, vma->vm_end, addr + PAGE_ALIGN(size)));
	mmap_read_unlock(current->mm);
	return done;
}
