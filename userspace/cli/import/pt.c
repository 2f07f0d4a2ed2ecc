// SPDX-License-Identifier: GPL-2.0
/* Sets up the decoding of Intel PT from what perf has recorded about it. */
#include <elf.h>
#include <stdio.h>

#include "cli/import/capture.h"
#include "support/list.h"

#if __has_include("intel-pt.h")

#include "cli/import/pt_flow.h"

/* The words of its AUXTRACE_INFO */
enum {
	INFO_TIME_SHIFT = 1,
	INFO_TIME_MULTIPLIER,
	INFO_TIME_ZERO,
	INFO_HAS_TIME_ZERO,
	INFO_TSC_BIT,
	INFO_MTC_PERIOD_BITS = 11,
	INFO_TSC_CTC_NUMERATOR,
	INFO_TSC_CTC_DENOMINATOR,
	INFO_CYC_BIT,
	INFO_NOMINAL_RATIO,
	INFO_FILTER_LENGTH,
};

/* In the event's config. The first says that the second is to be obeyed. */
#define CONFIG_PASS_THROUGH	(1 << 0)
#define CONFIG_BRANCH		(1 << 13)
#define HOUR_NS			UINT64_C(3600000000000)

static void prepare(struct capture *capture)
{
	struct traced_system *system = &capture->system;
	uint64_t config = capture->event.config;

	if (config & CONFIG_PASS_THROUGH && !(config & CONFIG_BRANCH))
		die("%s was recorded with branch=0, so it does not say what ran", capture->file.path);
	libipt_load();
	system->has_clock = config & capture_info(capture, INFO_TSC_BIT) &&
			    capture_info(capture, INFO_HAS_TIME_ZERO);
	system->shares_clock = system->has_clock && capture->file.timed && !capture->event.use_clockid;
	system->precise = system->shares_clock;
	system->sink.scale = (struct tick_scale){
		.shift = capture_info(capture, INFO_TIME_SHIFT) % 64,
		.multiplier = system->has_clock ? capture_info(capture, INFO_TIME_MULTIPLIER) : 0,
		.zero = capture_info(capture, INFO_TIME_ZERO),
	};
	if (config & capture_info(capture, INFO_CYC_BIT))
		system->sink.flags |= ITRACE_CHUNK_CYCLES;
}

static void configure(struct pt_config *config, const struct capture *capture)
{
	uint64_t period_bits = capture_info(capture, INFO_MTC_PERIOD_BITS);
	unsigned int family, model, stepping;

	pt_config_init(config);
	if (period_bits)
		config->mtc_freq = (capture->event.config & period_bits) >> __builtin_ctzll(period_bits) & 15;
	config->cpuid_0x15_ebx = capture_info(capture, INFO_TSC_CTC_NUMERATOR);
	config->cpuid_0x15_eax = capture_info(capture, INFO_TSC_CTC_DENOMINATOR);
	config->nom_freq = capture_info(capture, INFO_NOMINAL_RATIO);
	if (!capture->cpuid ||
	    sscanf(capture->cpuid, "GenuineIntel,%u,%u,%u", &family, &model, &stepping) != 3)
		return;
	config->cpu = (struct pt_cpu){ pcv_intel, family, model, stepping };
	libipt.pt_cpu_errata(&config->errata, &config->cpu);
}

static struct pt_flow *open_flow(struct capture *capture, struct queue *queue)
{
	const struct traced_system *system = &capture->system;
	struct pt_flow *flow = new_items(struct pt_flow, 1);

	flow->track = &queue->track;
	flow->mode = ptem_64bit;
	queue->by_handovers = system->precise && queue->per_cpu &&
			      (capture->has_switches || !queue->fragments.count);
	flow->by_fragments = !system->precise || (queue->per_cpu && !queue->by_handovers);
	flow->filtered = capture_info(capture, INFO_FILTER_LENGTH);
	flow->latest_time = UINT64_MAX;
	if (queue->reference && system->has_clock)
		flow->latest_time = MAX(ticks_to_ns(&system->sink.scale, queue->reference),
					capture->last_time) + HOUR_NS;
	flow->input.queue = queue;
	flow->input.metered = flow->by_fragments || system->sink.flags & ITRACE_CHUNK_CYCLES;
	flow->input.hole_reason = capture->snapshot ? ITRACE_LOST_OVERWRITTEN : ITRACE_LOST_MISSING;
	configure(&flow->input.config, capture);
	pt_input_open(&flow->input);
	/* Whose the trace is shows only when it begins. */
	queue->waits = false;
	if (!queue->per_cpu || (queue->by_handovers && !queue->handovers.count))
		queue_go_on(queue);
	return flow;
}

static void decode(struct capture *capture, struct queue *queue)
{
	struct pt_flow *flow = queue->decoder;

	if (flow)
		queue_go_on(queue);
	else
		queue->decoder = flow = open_flow(capture, queue);
	while (pt_flow_step(flow)) {
		if (queue->waits)
			return;
	}
	pt_input_close(&flow->input);
	free(flow);
	queue_finish(queue);
}

const struct trace_decoder pt_decoder = { EM_X86_64, prepare, decode };

#else

static void prepare(struct capture *capture)
{
	die("%s holds an Intel PT trace, and this itrace was built without libipt; install its headers (libipt-dev or libipt-devel) and build afresh",
	    capture->file.path);
}

const struct trace_decoder pt_decoder = { .prepare = prepare };

#endif
