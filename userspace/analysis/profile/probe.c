// SPDX-License-Identifier: GPL-2.0
/* What probes share, and the simplest one, which is of a register. */
#include "analysis/profile/probe.h"
#include "support/message.h"

struct register_probe {
	struct probe probe;
	struct itrace_reg reg;
};

void probe_note_problem(struct probe *probe, char *problem)
{
	if (probe->problem)
		free(problem);
	else
		probe->problem = problem;
}

struct key_value probe_read(struct probe *probe, const struct datum *variable, const char *path)
{
	struct datum part;

	if (*path) {
		part = *variable;
		variable = &part;
		if (datum_follow(&part, path)) {
			probe_note_problem(probe, text_of("%s: %s", probe->name, itrace_error()));
			return unknown_value();
		}
	}
	probe->is_found = true;
	return state_value(probe->state, variable);
}

static void register_init(struct probe *probe)
{
	check(itrace_find_reg(probe->name, &((struct register_probe *)probe)->reg));
	probe->is_found = true;
}

static size_t register_advance(struct probe *probe, size_t index)
{
	const struct itrace_reg *reg = &((struct register_probe *)probe)->reg;
	uint32_t part = reg->is_vector ? FOOTPRINT_VECTORS : UINT32_C(1) << reg->number;
	uint64_t number;

	if (probe->footprint.is_stale) {
		state_look(probe->state, index, &probe->footprint);
		probe->value = unknown_value();
		if (itrace_reg_value(state_registers(probe->state, part), reg, &number))
			probe->value = (struct key_value){
				.kind = number > UINT32_MAX ? VALUE_ADDRESS : VALUE_UNSIGNED,
				.number = number,
			};
	}
	return state_next_touch(probe->state, &probe->footprint, index, probe_block_size(probe));
}

const struct probe_type register_probe = {
	.size = sizeof(struct register_probe),
	.read_flags = ITRACE_READ_REGISTERS,
	.init = register_init,
	.advance = register_advance,
};
