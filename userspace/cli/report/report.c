// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/common/output.h"
#include "cli/report/report.h"
#include "formats/cycles.h"

static const char help[] =
	"Usage: itrace report [OPTION...] [FILE...]\n"
	"Count instructions, loads and stores by function or by other keys, and model their cost.\n"
	"A trace from 'itrace import' also has measured cycles, and instructions per cycle.\n"
	"\n"
	"      --by KEY[,KEY...] function (the default), sym, line, file, object, pid, tid, comm,\n"
	"                        tag, window, syscall, var:NAME, local:NAME, reg:NAME, data, alloc,\n"
	"                        class, mnemonic\n"
	"      --inclusive       add the cost with callees\n"
	"      --time            add elapsed time, which includes the tracer's cost\n"
	"      --cache           add the misses of modelled caches and a modelled branch predictor\n"
	"      --I1, --D1, --LL SIZE,WAYS,LINE\n"
	"                        a cache to model, as 32K,8,64 (default: this machine's)\n"
	"\n"
	"In place of the table:\n"
	"      --mix             the instruction mix; the same as --by class\n"
	"      --annotate        the hottest functions' source and disassembly, with counts\n"
	"      --loops           the hottest loops, with trip counts, strides and branch bias\n"
	"      --sharing         the cache lines that pass between threads, and their fields\n"
	"      --html            one page with a flame graph, hot functions and annotated source\n"
	"\n"
	"      --json            the table, the loops or the cache lines as a JSON array\n"
	"      --sort COLUMN     such as stores, cycles or ll_misses\n"
	"      --top N           only the first N rows, functions, loops or cache lines\n"
	"      --source-dir DIR  look for source files under DIR first\n"
	"      --no-demangle     show the table's C++ names as they are linked\n"
	"  -o, --output OUT      default: standard output; OUT is replaced only on success\n"
	SCOPING_HELP
	SELECTING_HELP
	READING_HELP
	"\n"
	"Examples:\n"
	"  itrace report --by object,sym --top 10\n"
	"  itrace report --cache --by line,data\n"
	"  itrace report --cache --by alloc\n"
	"  itrace report --by local:request_id,function\n"
	"  itrace report --time --by syscall\n"
	"  itrace report --annotate --sym deflate\n"
	"  itrace report --html -o report.html\n";

enum {
	OPTION_BY = OPTION_AFTER_SCOPING,
	OPTION_INCLUSIVE,
	OPTION_TIME,
	OPTION_CACHE,
	OPTION_I1,		/* in the order of enum cache_level */
	OPTION_D1,
	OPTION_LL,
	OPTION_MIX,
	OPTION_ANNOTATE,	/* in the order of enum view */
	OPTION_LOOPS,
	OPTION_SHARING,
	OPTION_HTML,
	OPTION_JSON,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_SOURCE_DIR,
	OPTION_MANGLED,
};

static const struct option options[] = {
	{ "by", required_argument, NULL, OPTION_BY },
	{ "inclusive", no_argument, NULL, OPTION_INCLUSIVE },
	{ "time", no_argument, NULL, OPTION_TIME },
	{ "cache", no_argument, NULL, OPTION_CACHE },
	{ "I1", required_argument, NULL, OPTION_I1 },
	{ "D1", required_argument, NULL, OPTION_D1 },
	{ "LL", required_argument, NULL, OPTION_LL },
	{ "mix", no_argument, NULL, OPTION_MIX },
	{ "annotate", no_argument, NULL, OPTION_ANNOTATE },
	{ "loops", no_argument, NULL, OPTION_LOOPS },
	{ "sharing", no_argument, NULL, OPTION_SHARING },
	{ "html", no_argument, NULL, OPTION_HTML },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "source-dir", required_argument, NULL, OPTION_SOURCE_DIR },
	{ "no-demangle", no_argument, NULL, OPTION_MANGLED },
	{ "output", required_argument, NULL, 'o' },
	SCOPING_OPTIONS,
	SELECTING_OPTIONS,
	READING_OPTIONS,
	{}
};

static void take_option(struct report *report, int option)
{
	static const char *const cache_options[] = { "--I1", "--D1", "--LL" };
	struct tally_plan *plan = &report->plan;
	enum view view;

	switch (option) {
	case OPTION_BY:
		add_keys(plan, optarg);
		break;
	case OPTION_INCLUSIVE:
		plan->inclusive = true;
		break;
	case OPTION_TIME:
		plan->timed = true;
		break;
	case OPTION_I1 ... OPTION_LL:
		parse_geometry(&plan->geometries[option - OPTION_I1],
			       cache_options[option - OPTION_I1], optarg);
		plan->modelled = true;
		break;
	case OPTION_CACHE:
		plan->modelled = true;
		break;
	case OPTION_MIX:
		add_key(plan, "class");
		break;
	case OPTION_ANNOTATE ... OPTION_HTML:
		view = VIEW_ANNOTATE + option - OPTION_ANNOTATE;
		if (report->view != VIEW_ROWS && report->view != view)
			usage_error("choose one of --annotate, --loops, --sharing and --html");
		report->view = view;
		break;
	case OPTION_JSON:
		report->json = true;
		break;
	case OPTION_SORT:
		report->sort = parse_cost(optarg);
		break;
	case OPTION_TOP:
		report->top = count_of("--top", optarg, 1);
		break;
	case OPTION_SOURCE_DIR:
		if (access(optarg, X_OK))
			die("--source-dir %s: %m", optarg);
		*append(&report->sources.folders, const char *) = optarg;
		break;
	case OPTION_MANGLED:
		report->mangled = true;
		break;
	default:
		take_scoping_option(&plan->scope, option);
	}
}

static bool has_data_key(const struct tally_plan *plan)
{
	for (size_t i = 0; i < plan->key_count; i++) {
		if (plan->keys[i].basis == BY_ACCESS)
			return true;
	}
	return false;
}

static void add_default_keys(struct report *report)
{
	struct tally_plan *plan = &report->plan;

	add_key(plan, report->view == VIEW_ROWS ? "function" : "sym");
	plan->keys[0].traits |= KEY_NEEDS_SYMBOLS;
	if (report->view != VIEW_ROWS || !report->json)
		return;
	add_key(plan, "sym");
	if (plan->inclusive)
		plan->keys[1] = key_own_sym;
}

static void complete_plan(struct report *report)
{
	bool is_listing = report->view == VIEW_ANNOTATE || report->view == VIEW_LOOPS;
	struct tally_plan *plan = &report->plan;

	if (is_listing && (plan->key_count || plan->inclusive || plan->timed))
		usage_error("--by, --mix, --inclusive and --time are for the table, not for %s",
			    report->view == VIEW_LOOPS ? "--loops" : "--annotate");
	if (report->view == VIEW_SHARING && (plan->key_count || plan->inclusive || plan->timed ||
					     plan->modelled || report->sort != COSTS))
		usage_error("--by, --mix, --inclusive, --time, --cache and --sort do not go with --sharing");
	if (report->json && (report->view == VIEW_ANNOTATE || report->view == VIEW_HTML))
		usage_error("--json is for the table, --loops and --sharing; --by line gives lines' costs");
	if (plan->inclusive && has_data_key(plan))
		usage_error("data has no callees, so --inclusive does not go with --by data or alloc");
	plan->inclusive |= report->view == VIEW_HTML && !has_data_key(plan);
	if (!plan->key_count && report->view == VIEW_HTML) {
		add_key(plan, "object");
		add_key(plan, "function");
	}
	if (!plan->key_count && report->view != VIEW_SHARING)
		add_default_keys(report);
	plan->mangled = report->mangled && !report->json && report->view == VIEW_ROWS;
	if (report->sort != COSTS && !cost_is_counted(report, report->sort))
		usage_error("this report has no %s to sort by", cost_name(report->sort));
	if (plan->modelled)
		complete_geometries(report);
}

static void choose_sort(struct report *report)
{
	if (report->sort != COSTS && !cost_is_counted(report, report->sort))
		die(NO_CYCLES);
	if (report->sort != COSTS)
		return;
	if (report->plan.modelled)
		report->sort = report->tally->with_accesses ? COST_D1_MISSES : COST_I1_MISSES;
	else if (report->plan.timed && report->view == VIEW_ROWS)
		report->sort = COST_TIME;
	else if (cost_is_counted(report, COST_CYCLES))
		report->sort = COST_CYCLES;
	else
		report->sort = has_data_key(&report->plan) ? COST_LOADS : COST_INSTRUCTIONS;
}

/* For the page's table of allocation sites */
static struct tally *tally_allocations(const struct report *report)
{
	struct tally_plan plan = { .modelled = report->plan.modelled, .scope = report->plan.scope };

	memcpy(plan.geometries, report->plan.geometries, sizeof(plan.geometries));
	add_key(&plan, "alloc");
	return tally_create(report->reader, &plan);
}

static void read_trace(struct report *report)
{
	struct itrace_reader *reader = report->reader;
	const struct itrace_event *event;

	report->tally = tally_create(reader, &report->plan);
	if (report->view == VIEW_HTML && !(tally_plan_traits(&report->plan) & KEY_NEEDS_HEAP))
		report->allocations = tally_allocations(report);
	while (check(itrace_next(reader, &event))) {
		struct site *const *sites = tally_add(report->tally, event);

		if (report->view == VIEW_LOOPS)
			flow_add(&report->flow, event, sites);
		if (report->view == VIEW_HTML && sites)
			count_for_flame_graph(report, event, sites);
		if (report->view == VIEW_HTML)
			coherence_add(&report->coherence, reader, event, sites);
		if (report->allocations)
			tally_add(report->allocations, event);
	}
	check(itrace_check_selection(reader));
	tally_finish(report->tally);
	check_names(report->tally);
	if (report->allocations)
		tally_finish(report->allocations);
	if (report->view == VIEW_HTML)
		find_sharing(report);
}

static void print_report(struct report *report)
{
	char **notes = report->notes.items;

	if (report->view == VIEW_HTML) {
		print_html(report);
		return;
	}
	for (size_t i = 0; i < report->notes.count; i++)
		fprintf(report->json ? stderr : stdout, "# %s\n", notes[i]);
	if (report->view == VIEW_ANNOTATE)
		print_annotated(report);
	else if (report->view == VIEW_LOOPS)
		print_loops(report);
	else if (report->view == VIEW_SHARING)
		print_sharing(report);
	else
		print_rows(report);
}

static void free_texts(struct vector *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		free(((char **)texts->items)[i]);
	free(texts->items);
}

static void report_clear(struct report *report)
{
	free_texts(&report->notes);
	free_texts(&report->warnings);
	flame_clear(&report->flame);
	flow_clear(&report->flow);
	sources_clear(&report->sources);
	sharing_clear(&report->sharing);
	itrace_close(report->sharing.reader);
	coherence_clear(&report->coherence);
	tally_destroy(report->allocations);
	tally_destroy(report->tally);
	scope_clear(&report->plan.scope);
	itrace_close(report->reader);
}

static int run(int argc, char **argv)
{
	struct report report = { .sort = COSTS };
	const char *path = NULL;
	uint64_t flags;
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == 'o')
			path = optarg;
		else
			take_option(&report, option);
	}
	complete_plan(&report);
	flags = tally_plan_flags(&report.plan);
	if (report.view == VIEW_ANNOTATE || report.view == VIEW_HTML)
		flags |= ITRACE_READ_STACKS;
	if (report.view == VIEW_LOOPS || report.view == VIEW_SHARING || report.view == VIEW_HTML)
		flags &= ~ITRACE_READ_REPEATS;
	report.reader = open_trace(argc, argv, flags);
	if (path) {
		refuse_to_replace_input(argc, argv, path);
		if (dup2(output_open(path), STDOUT_FILENO) < 0)
			die("cannot write to %s: %m", path);
	}

	if (report.view == VIEW_SHARING) {
		read_sharing(&report);
	} else {
		read_trace(&report);
		choose_sort(&report);
		choose_columns(&report);
	}
	collect_notes(&report);
	print_report(&report);
	if (path && (fflush(stdout) || ferror(stdout)))
		die("cannot write to %s: %m", path);
	output_commit();
	report_clear(&report);
	return EXIT_SUCCESS;
}

const struct command command_report = {
	"report", "show where the instructions, misses and time went", help, run
};
