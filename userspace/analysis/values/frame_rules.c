// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/frame_rules.h"
#include "lib/symbols/debug_info.h"

static Dwarf_Frame *find_frame(const struct debug_object *object, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(object->eh_frame, address, &frame) ||
	    (object->info &&
	     !dwarf_cfi_addrframe(dwarf_getcfi(debug_info_dwarf(object->info)), address, &frame)))
		return frame;
	return NULL;
}

const struct frame_rules *frame_rules_at(struct inspector *inspector,
					 const struct debug_object *object, uint64_t address)
{
	struct rules_key key = { object, address };
	struct frame_rules *rules = entry_for(&inspector->rules, &key, struct frame_rules);

	if (rules->is_sought)
		return rules;
	rules->is_sought = true;
	rules->end = address + 1;
	rules->frame = find_frame(object, address);
	if (!rules->frame)
		return rules;
	/* Where they start, libdw gets wrong after a restored state. */
	dwarf_frame_info(rules->frame, NULL, &rules->end, NULL);
	if (dwarf_frame_cfa(rules->frame, (Dwarf_Op **)&rules->cfa.ops, &rules->cfa.count))
		rules->cfa.count = 0;
	return rules;
}

bool frame_rules_cfa(const struct frame_rules *rules, const struct moment *moment, uint64_t *cfa)
{
	return expression_value(&rules->cfa, &(struct setting){}, moment, cfa);
}

static bool recover(const struct frame_rules *rules, const struct moment *moment, int number,
		    const struct itrace_reg *reg, uint64_t *value)
{
	static const struct type word = { .kind = TYPE_INTEGER, .size = sizeof(uint64_t) };
	struct datum datum = { .type = &word, .memory = moment->memory };
	struct expression rule = {};
	Dwarf_Op room[3];

	if (dwarf_frame_register(rules->frame, number, room, (Dwarf_Op **)&rule.ops, &rule.count))
		return false;
	if (!rule.count)
		return itrace_reg_value(moment->regs, reg, value);
	expression_locate(&rule, &(struct setting){ .cfa = rules->cfa }, moment, &datum);
	return datum_number(&datum, value);
}

void frame_rules_unwind(const struct frame_rules *rules, const struct moment *moment,
			struct itrace_regs *caller)
{
	/* rbx, rbp, r12 to r15 and fs_base */
	static const uint8_t preserved[] = { 3, 6, 12, 13, 14, 15, 58 };
	struct itrace_reg reg;

	*caller = (struct itrace_regs){ .size = sizeof(*caller) };
	if (!frame_rules_cfa(rules, moment, &caller->values[ITRACE_X86_RSP]))
		return;
	caller->known = 1 << ITRACE_X86_RSP;
	for (size_t i = 0; i < ARRAY_SIZE(preserved) && itrace_dwarf_reg(preserved[i], &reg); i++) {
		if (recover(rules, moment, preserved[i], &reg, &caller->values[reg.number]))
			caller->known |= UINT64_C(1) << reg.number;
	}
}

void frame_rules_clear(struct inspector *inspector)
{
	for (size_t i = 0; i < inspector->rules.count; i++)
		free(((struct frame_rules *)inspector->rules.entries[i])->frame);
	itrace_table_clear(&inspector->rules);
}
