// SPDX-License-Identifier: LGPL-2.1
#include "lib/replay/accesses.h"
#include "lib/replay/check.h"
#include "lib/replay/execute.h"

/* The check of one instruction, which ends at the first disagreement */
struct trial {
	struct checker *checker;
	const struct op *op;
	const struct evidence *evidence;
	const struct machine *before;
	const struct machine *after;
	enum outcome outcome;
	struct disagreement found;
};

static bool agree(struct disagreement *found, enum subject subject, uint64_t recorded,
		  uint64_t replayed)
{
	if (recorded == replayed)
		return true;
	*found = (struct disagreement){ subject, 0, recorded, replayed };
	return false;
}

/* Each run of elements lies in the operand. */
static bool check_masked(struct trial *trial, const struct predicted_access *operand)
{
	for (unsigned int i = 0; i < trial->evidence->access_count; i++) {
		const struct itrace_access *access = &trial->evidence->accesses[i];

		trial->checker->addresses++;
		if (access->size > operand->size ||
		    access->address - operand->address > operand->size - access->size)
			return access->address == operand->address ?
			       agree(&trial->found, SUBJECT_ACCESS_SIZE, access->size, operand->size) :
			       agree(&trial->found, SUBJECT_ADDRESS, access->address, operand->address);
	}
	return true;
}

static bool check_accesses(struct trial *trial)
{
	const struct evidence *evidence = trial->evidence;
	struct predicted_access list[PREDICTED_MAX];
	struct disagreement *found = &trial->found;
	int count = predict_accesses(trial->before, trial->op, evidence, list);

	if (count < 0 || evidence->accesses_unknown)
		return true;
	if (count && trial->op->memory.use & MEMORY_MASKED)
		return check_masked(trial, list);
	if (!agree(found, SUBJECT_ACCESS_COUNT, evidence->access_count, count))
		return false;
	for (int i = 0; i < count; i++) {
		const struct itrace_access *access = &evidence->accesses[i];

		trial->checker->addresses++;
		if (!agree(found, SUBJECT_ACCESS_KIND, access->store, list[i].store) ||
		    !agree(found, SUBJECT_ACCESS_SIZE, access->size, list[i].size) ||
		    !agree(found, SUBJECT_ADDRESS, access->address, list[i].address))
			return false;
	}
	return true;
}

/* Eight bytes at a time, of which those in @known count */
static bool agree_in_bytes(struct trial *trial, const struct itrace_access *store,
			   const uint8_t *bytes, uint64_t known)
{
	trial->checker->stored_values += !!known;
	for (unsigned int start = 0; start < store->size; start += 8) {
		uint64_t recorded = 0, replayed = 0;

		for (unsigned int i = MIN(start + 8, store->size); i-- > start;) {
			recorded = recorded << 8 | store->bytes[i];
			replayed = replayed << 8 | (known >> i & 1 ? bytes[i] : store->bytes[i]);
		}
		if (!agree(&trial->found, SUBJECT_STORED, recorded, replayed))
			return false;
	}
	return true;
}

static bool check_stored_string(struct trial *trial, const struct itrace_access *store)
{
	const struct itrace_access *load = first_access(trial->evidence, false);
	const uint64_t *slots = trial->after->slots;
	unsigned int size = trial->op->memory.size;
	uint8_t bytes[ITRACE_VALUE_MAX];

	if (trial->op->code == OP_MOVS) {
		/* The values of a copy onto itself are those that it left. */
		if (!load || !load->bytes || load->size != store->size ||
		    load->address - store->address + store->size < 2 * store->size)
			return true;
		return agree_in_bytes(trial, store, load->bytes, UINT64_MAX);
	}
	if (trial->op->code == OP_STOS && trial->before->unknown & PART(ITRACE_X86_RAX))
		return true;
	for (unsigned int i = 0; i < store->size; i++) {
		if (trial->op->code == OP_STOS)
			bytes[i] = slots[ITRACE_X86_RAX] >> i % size * 8;
		else
			bytes[i] = slots[i < 8 ? SLOT_STORED : SLOT_STORED_HIGH] >> i % 8 * 8;
	}
	return agree_in_bytes(trial, store, bytes, UINT64_MAX);
}

/* This one comes before the replay, which learns from the store. */
static bool check_stored_vector(struct trial *trial)
{
	const struct itrace_access *store = first_access(trial->evidence, true);
	const struct vector_move *move = &trial->op->move;
	const struct itrace_vector *vector = &trial->before->vectors[move->from];

	return !store || !store->bytes || store->size != move->size ||
	       agree_in_bytes(trial, store, vector->bytes + move->from_offset,
			      vector->known >> move->from_offset);
}

static bool check_stored(struct trial *trial)
{
	const struct itrace_access *store = first_access(trial->evidence, true);
	const struct op *op = trial->op;
	uint64_t open = op->code == OP_PUSHF ? flags_of_parts(trial->before->unknown) : 0;

	if (!store || !store->bytes || trial->outcome != OUTCOME_KNOWN)
		return true;
	if (op->code >= OP_CMPXCHG_PAIR && op->code <= OP_STOS)
		return check_stored_string(trial, store);
	if (op->to != SLOT_STORED && op->code != OP_ENTER)
		return true;
	trial->checker->stored_values++;
	return agree(&trial->found, SUBJECT_STORED, store->value,
		     (cut(trial->after->slots[SLOT_STORED], op->spare_bits) & ~open) |
		     (store->value & open));
}

static bool find_target(const struct trial *trial, uint64_t *target)
{
	const struct itrace_access *load = first_access(trial->evidence, false);
	const struct op *op = trial->op;

	if (op->b != SLOT_LOADED) {
		*target = trial->before->slots[op->b];
		return !(trial->before->unknown & slot_part(op->b));
	}
	*target = load ? load->value : 0;
	return load && load->bytes;
}

static bool check_next_ip(struct trial *trial, uint64_t next)
{
	const struct machine *before = trial->before;
	const struct op *op = trial->op;
	uint64_t count = cut(before->slots[ITRACE_X86_RCX], op->spare_bits), target = op->target;
	uint32_t used = 0;
	bool taken = op->branch != BRANCH_NONE;

	if (op->branch == BRANCH_UNKNOWN ||
	    (op->branch == BRANCH_INDIRECT && !find_target(trial, &target)))
		return true;
	if (op->branch == BRANCH_CONDITIONAL || op->branch == BRANCH_LOOP_CONDITIONAL) {
		used = condition_parts(op->condition);
		taken = condition_holds(before, op->condition);
	}
	if (op->branch >= BRANCH_IF_NO_COUNT && op->branch <= BRANCH_LOOP_CONDITIONAL) {
		used |= PART(ITRACE_X86_RCX);
		taken &= op->branch == BRANCH_IF_NO_COUNT ? !count : count != 1;
	}
	if (before->unknown & used)
		return true;
	trial->checker->branches += op->branch != BRANCH_NONE;
	return agree(&trial->found, SUBJECT_NEXT_IP, trial->evidence->next_ip, taken ? target : next);
}

/* Compares the @parts that are known in both. */
static bool machines_agree(struct checker *checker, const struct machine *recorded,
			   const struct machine *replayed, uint32_t parts, struct disagreement *found)
{
	uint32_t known = parts & ~(recorded->unknown | replayed->unknown);
	uint64_t flags = flags_of_parts(known);

	for (uint32_t left = known & ALL_REGISTERS & ~ALL_FLAG_PARTS; left; left &= left - 1) {
		unsigned int number = __builtin_ctz(left);

		checker->registers++;
		if (!agree(found, SUBJECT_REGISTER, recorded->slots[number], replayed->slots[number])) {
			found->number = number;
			return false;
		}
	}
	checker->registers += !!flags;
	if (agree(found, SUBJECT_REGISTER, machine_flags(recorded) & flags,
		  machine_flags(replayed) & flags))
		return true;
	found->number = ITRACE_X86_FLAGS;
	return false;
}

static bool may_have_raced(const struct trial *trial)
{
	for (unsigned int i = 0; trial->evidence->stepped && i < trial->evidence->access_count; i++) {
		if (trial->checker->may_race(trial->checker, &trial->evidence->accesses[i]))
			return true;
	}
	return false;
}

/* Returns whether all that depends on loaded and stored values agrees. It does the replay. */
static bool check_values(struct trial *trial, struct machine *machine, uint64_t ip)
{
	const struct evidence *evidence = trial->evidence;
	const struct op *op = trial->op;
	bool agreed = op->code != OP_VECTOR_STORE || check_stored_vector(trial);
	struct machine predicted;
	uint32_t told = evidence->list ? evidence->list->listed : 0;

	trial->outcome = replay_predict(machine, op, evidence);
	agreed = agreed &&
		 agree(&trial->found, SUBJECT_COMPLETION, false, trial->outcome == OUTCOME_FAULT) &&
		 check_stored(trial) && check_next_ip(trial, ip + op->length);
	if (!evidence->stepped && !evidence->list && !evidence->result_site)
		return agreed;
	predicted = *machine;
	replay_conclude(machine, trial->before, op, evidence, trial->outcome);
	return agreed && (op->code == OP_SYSCALL ||
			  machines_agree(trial->checker, machine, &predicted,
					 told | op->may_write | ALL_FLAG_PARTS |
					 (op->stack_change ? PART(ITRACE_X86_RSP) : 0), &trial->found));
}

void check_instruction(struct checker *checker, struct machine *machine, const struct op *op,
		       uint64_t ip, const struct evidence *evidence)
{
	const struct machine before = *machine;
	struct trial trial = {
		.checker = checker, .op = op, .evidence = evidence, .before = &before, .after = machine,
	};

	checker->replayed++;
	checker->all_known += !(before.unknown & ALL_PARTS & ~FLAG_PARTS(STATUS_FLAGS));
	if (check_accesses(&trial)) {
		if (check_values(&trial, machine, ip))
			return;
		if (may_have_raced(&trial)) {
			checker->raced++;
			return;
		}
	}
	checker->disagree(checker, &trial.found);
	machine_forget(machine);
}

void check_list(struct checker *checker, const struct machine *machine,
		const struct register_list *list)
{
	struct machine recorded = { .unknown = ALL_PARTS };
	struct disagreement found;

	machine_take_list(&recorded, list);
	if (machines_agree(checker, &recorded, machine, ALL_PARTS, &found))
		return;
	found.subject = SUBJECT_REPEATED;
	checker->disagree(checker, &found);
}
