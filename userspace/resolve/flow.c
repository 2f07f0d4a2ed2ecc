// SPDX-License-Identifier: GPL-2.0
#include "resolve/handlers.h"
#include "resolve/isa.h"

#define PART_MAX	(64 * MIB)

struct node *flow_from(const struct flow *flow, uint64_t address)
{
	return (struct node *)flow->nodes.items +
	       (address ? count_up_to(&flow->nodes, sizeof(struct node), address - 1) : 0);
}

struct node *flow_at(const struct flow *flow, uint64_t address)
{
	struct node *node = flow_from(flow, address);

	return node < flow_end(flow) && node->address == address && node->kind != NODE_DATA ?
	       node : NULL;
}

void read_extents(struct vector *extents, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0; )
		*append(extents, struct extent) = (struct extent){ start, end };
}

static uint64_t row_address(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
	return address;
}

static void read_rows(struct flow *flow, Dwarf_Die *function, const struct extent *part)
{
	size_t count, low = 0, high;
	Dwarf_Lines *lines;
	Dwarf_Die unit;

	if (dwarf_getsrclines(dwarf_diecu(function, &unit, NULL, NULL), &lines, &count))
		return;
	for (high = count; low < high; ) {
		size_t middle = low + (high - low) / 2;

		if (row_address(lines, middle) < part->start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && row_address(lines, low) < part->end; low++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, low);
		struct row row = {
			.address = row_address(lines, low), .file = dwarf_linesrc(line, NULL, NULL),
		};
		bool is_end;

		if (!dwarf_lineendsequence(line, &is_end) && !is_end &&
		    !dwarf_lineno(line, &row.line) && !dwarf_linecol(line, &row.column) &&
		    !dwarf_linebeginstatement(line, &row.is_statement))
			*append(&flow->rows, struct row) = row;
	}
}

/* No instruction spans the start of a row, so decoding finds its step again after data. */
static void decode_part(struct flow *flow, const struct extent *part, size_t row)
{
	const struct row *rows = flow->rows.items;
	uint8_t *code = new_items(uint8_t, part->end - part->start);
	uint64_t end = part->start + image_read(flow->image, part->start, code,
						part->end - part->start);

	*append(&flow->code, uint8_t *) = code;
	for (uint64_t at = part->start; at < end; ) {
		struct node *node = append(&flow->nodes, struct node);
		size_t size;

		node->address = at;
		node->code = code + (at - part->start);
		for (; row < flow->rows.count && rows[row].address == at; row++) {
			node->starts_line = true;
			node->starts_statement |= rows[row].is_statement && rows[row].line;
		}
		size = (row < flow->rows.count ? MIN(rows[row].address, end) : end) - at;
		if (!flow->isa->decode(flow, node, size)) {
			node->kind = NODE_DATA;
			node->length = size;
		}
		at += node->length;
	}
}

/* A pool of literals reaches to the next row. */
static void mark_literals(struct flow *flow, uint64_t address)
{
	for (struct node *node = flow_at(flow, address);
	     node && node < flow_end(flow) && (node->address == address || !node->starts_line);
	     node++)
		node->kind = NODE_DATA;
}

/* @to may be NULL. */
static void add_edge(struct node *from, struct node *to)
{
	struct edge *edge;

	if (!to || (to->in && to->in->from == from))
		return;
	edge = new_items(struct edge, 1);
	*edge = (struct edge){ .from = from, .to = to, .next_out = from->out, .next_in = to->in };
	from->out = edge;
	to->in = edge;
}

static void add_direct_edges(struct flow *flow)
{
	struct node *node;

	for_each_item(node, &flow->nodes) {
		if (node->kind == NODE_BRANCH || node->kind == NODE_JUMP)
			add_edge(node, flow_at(flow, node->target));
		if (node->kind <= NODE_BRANCH)
			add_edge(node, flow_at(flow, node->address + node->length));
	}
}

static void add_landing_edges(struct flow *flow, const struct extent *part)
{
	struct vector landings = {};
	const struct landing *landing;

	find_landings(&landings, flow->image, part->start);
	for_each_item(landing, &landings) {
		for (struct node *node = flow_from(flow, landing->start);
		     node < flow_end(flow) && node->address < landing->end; node++) {
			if (node->kind == NODE_CALL)
				add_edge(node, flow_at(flow, landing->pad));
		}
	}
	free(landings.items);
}

struct node *table_target(const struct flow *flow, const struct jump_table *table, uint64_t index)
{
	unsigned int spare = 64 - 8 * table->entry_size;
	uint64_t entry = 0;

	if (image_read(flow->image, table->address + index * table->entry_size, &entry,
		       table->entry_size) != table->entry_size)
		return NULL;
	entry = le64toh(entry);
	if (table->is_signed)
		entry = (int64_t)(entry << spare) >> spare;
	return flow_at(flow, table->base + (entry << table->shift));
}

/*
 * A table ends at the next one, or at an entry that leads nowhere. That may be late, which
 * only adds edges. A case that cannot happen may lead past the function's end.
 */
static void add_table_edges(const struct flow *flow, const struct vector *tables,
			    const struct jump_table *table)
{
	size_t next = count_up_to(tables, sizeof(*table), table->address);
	uint64_t count = table->count ?: table->entry_size == 1 ? UINT8_MAX : UINT16_MAX;

	if (next < tables->count)
		count = MIN(count, (((const struct jump_table *)tables->items)[next].address -
				    table->address) / table->entry_size);
	for (uint64_t i = 0; i < count; i++) {
		struct node *target = table_target(flow, table, i);

		if (!target && !table->count)
			break;
		add_edge(table->jump, target);
	}
}

/* If it lies among the code */
static void mark_table(struct flow *flow, const struct jump_table *table)
{
	for (struct node *node = flow_from(flow, table->address), *first = node;
	     node < flow_end(flow) && first->address == table->address &&
	     table_target(flow, table, (node->address - table->address) / table->entry_size);
	     node++)
		node->kind = NODE_DATA;
}

static void find_tables(struct flow *flow, struct vector *tables)
{
	struct node *node;

	for_each_item(node, &flow->nodes) {
		struct jump_table table = { .jump = node };

		if (node->kind == NODE_INDIRECT && flow->isa->find_table(flow, &table)) {
			*append(tables, struct jump_table) = table;
			mark_table(flow, &table);
		}
		if (node->literal && node->kind != NODE_DATA)
			mark_literals(flow, node->literal);
	}
	vector_sort(tables, sizeof(struct jump_table), compare_addresses);
}

struct visit {
	struct node *node;
	struct edge *next;
};

/* Numbers the nodes that @start leads to, and lists the edges that go back. */
static void search(struct flow *flow, struct node *start, uint32_t *clock)
{
	struct vector path = {};

	start->found = ++*clock;
	*append(&path, struct visit) = (struct visit){ start, start->out };
	while (path.count) {
		struct visit *visit = (struct visit *)path.items + path.count - 1;
		struct edge *edge = visit->next;

		if (!edge) {
			visit->node->finished = ++*clock;
			path.count--;
			continue;
		}
		visit->next = edge->next_out;
		if (!edge->to->found) {
			edge->to->found = ++*clock;
			*append(&path, struct visit) = (struct visit){ edge->to, edge->to->out };
		} else if (!edge->to->finished) {
			*append(&flow->loops, struct edge *) = edge;
		}
	}
	free(path.items);
}

/* Returns whether there are instructions, padding aside, that nothing was seen to lead to. */
static bool search_orphans(struct flow *flow, uint32_t *clock, bool any_is_code)
{
	struct node *node, *start = NULL;
	bool any = false;

	for_each_item(node, &flow->nodes) {
		if (node->found || node->kind >= NODE_TRAP) {
			start = NULL;
			continue;
		}
		/* Padding has no row of its own. */
		if (!start && (node->starts_line || (any_is_code && node->kind != NODE_NOP)))
			start = node;
		if (!start || node->kind == NODE_NOP)
			continue;
		start->is_root = true;
		search(flow, start, clock);
		start = NULL;
		any = true;
	}
	return any;
}

/* The loop is what leads to the edge from its head. */
static void find_loop(const struct flow *flow, struct edge *back)
{
	const struct node *head = back->to;
	struct vector todo = {};

	back->loop = new_items(uint8_t, howmany(flow->nodes.count, NBBY));
	setbit(back->loop, node_index(flow, head));
	*append(&todo, struct node *) = back->from;
	while (todo.count) {
		const struct node *node = ((struct node **)todo.items)[--todo.count];
		const struct edge *edge;

		if (loop_has(flow, back, node) || node->found < head->found ||
		    node->finished > head->finished)
			continue;
		setbit(back->loop, node_index(flow, node));
		for_each_in(edge, node)
			*append(&todo, struct node *) = edge->from;
	}
	free(todo.items);
}

static void find_order(struct flow *flow, struct node *entry)
{
	bool unresolved = false;
	const struct node *node;
	uint32_t clock = 0;
	struct edge **back;

	if (entry) {
		entry->is_root = true;
		search(flow, entry, &clock);
	}
	/* Without orphans these are taken for tail calls. */
	for_each_item(node, &flow->nodes)
		unresolved |= node->kind == NODE_INDIRECT && !node->out;
	flow->has_unknown_jumps = search_orphans(flow, &clock, unresolved) && unresolved;
	for_each_item(back, &flow->loops)
		find_loop(flow, *back);
}

void flow_build(struct flow *flow, struct image *image, Dwarf_Die *function)
{
	struct vector parts = {}, tables = {};
	const struct jump_table *table;
	const struct extent *part;
	uint64_t entry, end = 0;

	*flow = (struct flow){ .image = image, .isa = isa_of(image) };
	read_extents(&parts, function);
	entry = parts.count ? ((struct extent *)parts.items)->start : 0;
	vector_sort(&parts, sizeof(*part), compare_addresses);
	for_each_item(part, &parts) {
		size_t first_row = flow->rows.count;

		if (part->start < end || part->end - part->start > PART_MAX)
			continue;
		end = part->end;
		read_rows(flow, function, part);
		decode_part(flow, part, first_row);
	}
	find_tables(flow, &tables);
	add_direct_edges(flow);
	for_each_item(table, &tables)
		add_table_edges(flow, &tables, table);
	for_each_item(part, &parts)
		add_landing_edges(flow, part);
	find_order(flow, flow_at(flow, entry));
	free(tables.items);
	free(parts.items);
}

void flow_destroy(struct flow *flow)
{
	struct node *node;
	uint8_t **code;

	for_each_item(node, &flow->nodes) {
		for (struct edge *edge = node->out, *next; edge; edge = next) {
			next = edge->next_out;
			free(edge->loop);
			free(edge);
		}
	}
	for_each_item(code, &flow->code)
		free(*code);
	free(flow->code.items);
	free(flow->nodes.items);
	free(flow->rows.items);
	free(flow->loops.items);
}
