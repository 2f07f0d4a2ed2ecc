/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's ETMv4 or ETE trace unit: turns what OpenCSD makes of its packets into a track. */
#ifndef CLI_IMPORT_ETM_SOURCE_H
#define CLI_IMPORT_ETM_SOURCE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "cli/import/queue.h"

/* Its registers, in the order in which perf records them */
enum etm_register {
	ETM_CONFIGR,
	ETM_TRACEIDR,
	ETM_IDR0,
	ETM_IDR1,
	ETM_IDR2,
	ETM_IDR8,
	ETM_AUTHSTATUS,
	ETE_DEVARCH,
	ETM_REGISTERS = ETE_DEVARCH + 2
};

#define ETM_CONFIGR_CYCLES	(1 << 4)
#define ETM_CONFIGR_CONTEXT_ID	(1 << 6)
#define ETM_CONFIGR_RETURN_STACK (1 << 12)
#define ETM_CONFIGR_VMID_IS_ID	(1 << 15)	/* the kernel runs at EL2, and has the thread there */

struct etm_source {
	uint32_t cpu;
	bool is_ete;
	uint32_t sink;		/* trace ids differ only among those that share one */
	uint64_t registers[ETM_REGISTERS];

	/* In the fragment that is being decoded */
	const struct queue *queue;	/* whose that is; NULL until it has a part in it */
	struct track *track;
	bool in_user_mode;
};

/* Its first packet in @queue's present fragment has come. @track is where its trace goes. */
void etm_source_begin(struct etm_source *source, const struct queue *queue, struct track *track);
void etm_source_take(struct etm_source *source, const ocsd_generic_trace_elem *element);
/* Returns the size of the instruction at @address, or 0 if it cannot be had. */
size_t etm_source_read(struct etm_source *source, uint64_t address, uint8_t *to, size_t size);

#endif
