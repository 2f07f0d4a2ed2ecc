// SPDX-License-Identifier: GPL-2.0
/*
 * Feeds CoreSight trace to OpenCSD, a fragment at a time. A TRBE's holds one CPU's
 * bytes as they are. Other sinks' hold frames, with the trace ids of several CPUs.
 */
#include <elf.h>

#include "cli/import/capture.h"
#include "support/list.h"

#if __has_include("opencsd/c_api/opencsd_c_api.h")

#include "cli/import/etm_source.h"
#include "cli/import/library.h"

/* The words of its AUXTRACE_INFO, after which come those of each CPU */
enum { INFO_VERSION, INFO_PMU_TYPE_AND_CPUS, INFO_FIRST_SOURCE = 3 };

#define INFO_VERSION_MAX	2
#define MAGIC_ETMV3		UINT64_C(0x3030303030303030)
#define MAGIC_ETMV4		UINT64_C(0x4040404040404040)
#define MAGIC_ETE		UINT64_C(0x5050505050505050)
#define VERSION_0_REGISTERS	7
#define TRACE_IDS		128
/* In the event's config. Not every perf has them among the registers too. */
#define CONFIG_CYCLES		(1 << 12)
#define CONFIG_RETURN_STACK	(1 << 29)
/* The time stamps are those of the kernel's clock. */
#define TIME_SOURCE_VIRTUAL	1

static struct {
	LIBRARY_FUNCTION(ocsd_create_dcd_tree);
	LIBRARY_FUNCTION(ocsd_dt_add_callback_trcid_mem_acc);
	LIBRARY_FUNCTION(ocsd_dt_create_decoder);
	LIBRARY_FUNCTION(ocsd_dt_process_data);
	LIBRARY_FUNCTION(ocsd_dt_set_gen_elem_outfn);
} opencsd;

/* OpenCSD's decoders for one sink. Nothing in them lasts from one fragment to the next. */
struct tree {
	uint32_t key[2];	/* whether it is for a TRBE; its CPU, or else the sink */
	dcd_tree_handle_t handle;
	struct capture *capture;
	struct queue *queue;
	uint32_t gap;		/* the reason for one before the fragment, or 0 */
	ocsd_trc_index_t index;	/* of the next byte; frames must follow without a jump in it */
	struct etm_source *sources[TRACE_IDS];
};

static struct vector sources;
static struct itrace_table trees;

static void load_opencsd(void)
{
	void *library = library_open("libopencsd_c_api", OCSD_VER_MAJOR, "CoreSight");

	library_bind(opencsd, library, ocsd_create_dcd_tree);
	library_bind(opencsd, library, ocsd_dt_add_callback_trcid_mem_acc);
	library_bind(opencsd, library, ocsd_dt_create_decoder);
	library_bind(opencsd, library, ocsd_dt_process_data);
	library_bind(opencsd, library, ocsd_dt_set_gen_elem_outfn);
}

/* Returns where the next source's words begin. */
static size_t add_source(struct capture *capture, size_t at)
{
	uint64_t magic = capture_info(capture, at++), count = VERSION_0_REGISTERS;
	struct etm_source *source = append(&sources, struct etm_source);
	const struct source_label *label;

	if (magic == MAGIC_ETMV3)
		die("%s holds an ETMv3 or PTM trace, of 32-bit Arm; only ETMv4 and ETE are read",
		    capture->file.path);
	source->is_ete = magic == MAGIC_ETE;
	source->cpu = capture_info(capture, at++);
	if (capture_info(capture, INFO_VERSION))
		count = capture_info(capture, at++);
	if ((magic != MAGIC_ETMV4 && magic != MAGIC_ETE) || at > capture->info.count ||
	    count > capture->info.count - at)
		die("%s is damaged: its description of the trace units makes no sense",
		    capture->file.path);
	for (size_t i = 0; i < MIN(count, ETM_REGISTERS); i++)
		source->registers[i] = capture_info(capture, at + i);
	if (capture->event.config & CONFIG_CYCLES)
		source->registers[ETM_CONFIGR] |= ETM_CONFIGR_CYCLES;
	if (capture->event.config & CONFIG_RETURN_STACK)
		source->registers[ETM_CONFIGR] |= ETM_CONFIGR_RETURN_STACK;

	label = itrace_table_find(&capture->labels, &source->cpu, sizeof(source->cpu));
	if (capture->labels.count)
		source->registers[ETM_TRACEIDR] = label ? label->label : 0;
	source->registers[ETM_TRACEIDR] %= TRACE_IDS;
	source->sink = label ? label->label >> 8 : 0;
	return at + count;
}

static void prepare(struct capture *capture)
{
	uint32_t count = capture_info(capture, INFO_PMU_TYPE_AND_CPUS);
	struct traced_system *system = &capture->system;
	const struct etm_source *source;

	if (capture_info(capture, INFO_VERSION) > INFO_VERSION_MAX)
		die("%s describes its trace units in a newer way; use a newer itrace", capture->file.path);
	for (size_t at = INFO_FIRST_SOURCE; !sources.count || sources.count < count;)
		at = add_source(capture, at);
	load_opencsd();

	system->has_clock = system->sink.scale.multiplier && capture->file.timed &&
			    !capture->event.use_clockid;
	for_each_item(source, &sources) {
		system->has_clock &= source->registers[ETE_DEVARCH + source->is_ete] == TIME_SOURCE_VIRTUAL;
		if (source->registers[ETM_CONFIGR] & ETM_CONFIGR_CYCLES)
			system->sink.flags |= ITRACE_CHUNK_CYCLES;
		if (capture->per_cpu)
			capture_queue(capture, source->cpu);
	}
	system->shares_clock = system->has_clock;
	if (!capture->file.timed)
		system->sink.scale.multiplier = 0;
}

static struct etm_source *source_of(const struct tree *tree, uint8_t id, bool may_begin)
{
	struct etm_source *source = tree->sources[tree->key[0] ? 0 : id % TRACE_IDS];
	struct queue *queue = tree->queue;

	if (!source || source->queue)
		return source;
	if (!may_begin)
		return NULL;
	etm_source_begin(source, queue,
			 queue->per_cpu ? &capture_queue(tree->capture, source->cpu)->track : &queue->track);
	if (tree->gap)
		track_gap(source->track, tree->gap);
	return source;
}

static ocsd_datapath_resp_t take_element(const void *tree, const ocsd_trc_index_t index,
					 const uint8_t id, const ocsd_generic_trace_elem *element)
{
	bool ends = element->elem_type == OCSD_GEN_TRC_ELEM_EO_TRACE;
	/* Each of the tree's decoders reports the end, whether or not it had any trace. */
	struct etm_source *source = source_of(tree, id, !ends);

	if (source)
		etm_source_take(source, element);
	return OCSD_RESP_CONT;
}

static uint32_t read_code(const void *tree, const ocsd_vaddr_t address,
			  const ocsd_mem_space_acc_t space, const uint8_t id, const uint32_t size,
			  uint8_t *to)
{
	struct etm_source *source = source_of(tree, id, true);

	return source ? etm_source_read(source, address, to, size) : 0;
}

static bool add_decoder(struct tree *tree, const struct etm_source *source)
{
	const uint64_t *registers = source->registers;
	ocsd_etmv4_cfg etm = {
		.reg_idr0 = registers[ETM_IDR0],
		.reg_idr1 = registers[ETM_IDR1],
		.reg_idr2 = registers[ETM_IDR2],
		.reg_idr8 = registers[ETM_IDR8],
		.reg_configr = registers[ETM_CONFIGR],
		.reg_traceidr = registers[ETM_TRACEIDR],
		/* From ETMv4.4 on, a processor may have branches with pointer authentication. */
		.arch_ver = (registers[ETM_IDR1] >> 4 & 15) >= 4 ? ARCH_AA64 : ARCH_V8r3,
		.core_prof = profile_CortexA,
	};
	ocsd_ete_cfg ete = {
		etm.reg_idr0, etm.reg_idr1, etm.reg_idr2, etm.reg_idr8, registers[ETE_DEVARCH],
		etm.reg_configr, etm.reg_traceidr, ARCH_AA64, profile_CortexA
	};
	unsigned char id;

	return !opencsd.ocsd_dt_create_decoder(tree->handle,
					       source->is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
					       OCSD_CREATE_FLG_FULL_DECODER,
					       source->is_ete ? (void *)&ete : &etm, &id);
}

static struct tree *tree_for(struct capture *capture, const struct queue *queue)
{
	bool is_raw = queue->fragment.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	uint32_t cpu = queue->per_cpu ? queue->id : queue->fragment.cpu, key[] = { is_raw, 0 };
	struct etm_source *source, *own = sources.items;
	struct tree *tree;

	for_each_item(source, &sources) {
		if (source->cpu == cpu || (own->cpu != cpu && !own->sink && source->sink))
			own = source;
	}
	key[1] = is_raw ? own->cpu : own->sink;
	tree = entry_for(&trees, &key, struct tree);
	if (tree->handle)
		return tree;
	tree->capture = capture;
	tree->handle = need(opencsd.ocsd_create_dcd_tree(is_raw ? OCSD_TRC_SRC_SINGLE :
								  OCSD_TRC_SRC_FRAME_FORMATTED,
							 OCSD_DFRMTR_FRAME_MEM_ALIGN |
							 OCSD_DFRMTR_RESET_ON_4X_FSYNC));
	for_each_item(source, &sources) {
		unsigned int id = is_raw ? 0 : source->registers[ETM_TRACEIDR];

		if ((is_raw ? source == own : id && source->sink == own->sink) && !tree->sources[id] &&
		    add_decoder(tree, source))
			tree->sources[id] = source;
	}
	if (opencsd.ocsd_dt_set_gen_elem_outfn(tree->handle, take_element, tree) ||
	    opencsd.ocsd_dt_add_callback_trcid_mem_acc(tree->handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						       read_code, tree))
		die("OpenCSD cannot be set up for the trace units of %s", capture->file.path);
	return tree;
}

static void signal_tree(const struct tree *tree, ocsd_datapath_op_t operation)
{
	opencsd.ocsd_dt_process_data(tree->handle, operation, 0, 0, NULL, NULL);
}

/* Of those that have had a part in the fragment so far */
static void end_sources(struct tree *tree, uint32_t gap)
{
	for (size_t id = 0; id < TRACE_IDS; id++) {
		struct etm_source *source = tree->sources[id];

		if (!source || !source->queue)
			continue;
		if (gap)
			track_gap(source->track, gap);
		track_pause(source->track);
		source->queue = NULL;
	}
	signal_tree(tree, OCSD_OP_RESET);
}

static void feed(struct tree *tree, const uint8_t *data, size_t size)
{
	size_t unit = tree->key[0] ? 1 : OCSD_DFRMTR_FRAME_SIZE;

	size -= size % unit;
	for (size_t done = 0; done < size;) {
		uint32_t count = 0;
		ocsd_datapath_resp_t response =
			opencsd.ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, tree->index,
						     size - done, data + done, &count);

		if (OCSD_DATA_RESP_IS_FATAL(response) || !count) {
			end_sources(tree, ITRACE_LOST_DAMAGED);
			tree->gap = ITRACE_LOST_DAMAGED;
		}
		tree->index += count;
		done += roundup(MAX(count, 1), unit);
	}
}

/* Returns the reason for a gap after it, or 0. */
static uint32_t feed_fragment(struct tree *tree, uint64_t end, uint64_t *loss)
{
	static uint8_t data[64 * 1024];
	struct queue *queue = tree->queue;
	uint32_t gap = 0;
	size_t size;

	while ((size = queue_read(queue, data, sizeof(data), end)))
		feed(tree, data, size);
	signal_tree(tree, OCSD_OP_EOT);
	if (queue->offset < end && !tree->capture->snapshot)
		gap = ITRACE_LOST_MISSING;
	for (; *loss <= queue->offset; *loss = queue_next_loss(queue))
		gap = ITRACE_LOST_FULL;
	return gap;
}

static void decode_fragment(struct capture *capture, struct queue *queue, uint64_t *loss)
{
	const struct trace_fragment *fragment = &queue->fragment;
	struct tree *tree = tree_for(capture, queue);
	uint64_t end = fragment->end;

	tree->queue = queue;
	tree->gap = 0;
	/* A sink that has wrapped has lost the start, and perf may then have stopped it too. */
	if (!tree->key[0] && fragment->flags & PERF_AUX_FLAG_TRUNCATED)
		tree->gap = ITRACE_LOST_FULL;
	if (queue->offset < queue->piece.offset) {
		tree->gap = capture->snapshot ? ITRACE_LOST_OVERWRITTEN : ITRACE_LOST_MISSING;
		queue->offset = queue->piece.offset;
	}
	/* Bytes that no record tells of */
	if (queue->offset < fragment->start)
		end = fragment->start;
	else if (end == UINT64_MAX)
		end = queue->piece.offset + queue->piece.size;
	end_sources(tree, feed_fragment(tree, end, loss));
	if (queue->offset == fragment->end)
		track_reach(&queue->track, fragment->time);
}

static void decode(struct capture *capture, struct queue *queue)
{
	uint64_t *loss = queue->decoder;

	if (loss) {
		decode_fragment(capture, queue, loss);
	} else {
		queue->decoder = loss = new_items(uint64_t, 1);
		*loss = queue_next_loss(queue);
	}
	if (queue_has_more(queue)) {
		queue_find_fragment(queue, MAX(queue->offset, queue->piece.offset));
		queue_await_fragment(queue);
	} else {
		free(loss);
		queue_finish(queue);
	}
}

const struct trace_decoder etm_decoder = { EM_AARCH64, prepare, decode };

#else

static void prepare(struct capture *capture)
{
	die("%s holds a CoreSight trace, and this itrace was built without OpenCSD; install its headers (libopencsd-dev or opencsd-devel) and build afresh",
	    capture->file.path);
}

const struct trace_decoder etm_decoder = { .prepare = prepare };

#endif
