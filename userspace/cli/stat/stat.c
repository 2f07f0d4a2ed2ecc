// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/output.h"
#include "cli/record/program_guard.h"
#include "cli/record/recording.h"
#include "cli/stat/events.h"

static const char help[] =
	"Usage: itrace stat [OPTION...] -- CMD [ARG...]\n"
	"       itrace stat [OPTION...] -p PID[,PID...]\n"
	"Count exactly what each thread executes, with no trace file and no hardware counters.\n"
	"Needs root, and loads the module.\n"
	"\n"
	"  -o, --output OUT        default: standard error with CMD, else standard output\n"
	"      --json              as one JSON object, like that of 'itrace info'\n"
	PLAN_TARGET_HELP
	"      --no-inherit        do not follow child processes\n"
	"      --engine fast|interpret|trap\n"
	"                          compile hot code (default), add no code, or only step\n"
	"  -k, --kernel            count the instructions of system calls too\n"
	"      --syscalls LIST     only of these; implies --kernel\n"
	"      --function NAME, --start EVENT, --stop EVENT, --nth N\n"
	"                          count only within these windows, as 'itrace record' does\n"
	"      --sample N          also record every Nth instruction of each thread\n"
	"      --samples FILE      for those; default: " DEFAULT_FILE "\n"
	"  -e, --event EVENT,...   count these perf events instead, on a run that is not stepped\n"
	"\n"
	"The exit status is that of CMD.\n"
	"\n"
	"Examples:\n"
	"  itrace stat -- gzip -k notes.txt\n"
	"  itrace stat --json -o counts.json --function parse -- ./server\n"
	"  itrace stat --sample 10k -- ./server && itrace report\n"
	"  itrace stat -e cycles,page-faults,task-clock -- make\n";

enum { OPTION_JSON = OPTION_AFTER_PLAN, OPTION_SAMPLE, OPTION_SAMPLES };

static const struct option options[] = {
	PLAN_OPTIONS,
	{ "output", required_argument, NULL, 'o' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "event", required_argument, NULL, 'e' },
	{ "sample", required_argument, NULL, OPTION_SAMPLE },
	{ "samples", required_argument, NULL, OPTION_SAMPLES },
	{}
};

struct request {
	struct plan plan;
	struct stat_table table;
	struct stat_events events;
	const char *path;
	FILE *out;
	bool json;
};

/* Before the run, so that no counts are lost to a bad path; an earlier file stays until the end. */
static void open_output(struct request *request)
{
	if (!request->path || !strcmp(request->path, "-")) {
		request->out = request->path || !request->plan.command ? stdout : stderr;
		return;
	}
	request->out = need(fdopen(output_open_in_place(request->path,
							program_guard(&request->plan)), "w"));
}

static void show(struct request *request)
{
	FILE *out = request->out;
	struct stat status;

	if (out != stdout && out != stderr && !fstat(fileno(out), &status) &&
	    S_ISREG(status.st_mode) && ftruncate(fileno(out), 0))
		die("cannot write to %s: %m", request->path);
	(request->json ? stat_print_json : stat_print_text)(out, &request->table);
	if ((fflush(out) || ferror(out)) && errno != EPIPE)
		die("cannot write to %s: %m", request->path ?: "the output");
}

static void fill_from_counters(struct stat_table *table, const struct itrace_counters *counters,
			       bool with_kernel)
{
	const struct itrace_thread_counters *from = itrace_counters_at(counters, 0);
	const char *name;

	for (size_t i = 0; (name = itrace_counter_name(i)); i++)
		table->columns[table->column_count++] = (struct stat_column){
			.name = name,
			.sum = from->total[i],
		};
	table->columns[ITRACE_COUNTER_KERNEL_INSTRUCTIONS].hidden = !with_kernel;
	table->columns[ITRACE_COUNTER_BRANCHES].note = "taken";
	table->columns[ITRACE_COUNTER_TSC].note = "ticks on a CPU, including the tracer's cost";
	for (size_t i = 1; (from = itrace_counters_at(counters, i)); i++) {
		struct stat_thread *thread = stat_find_thread(table, from->number);

		memcpy(thread->own, from->own, table->column_count * sizeof(*from->own));
		memcpy(thread->total, from->total, table->column_count * sizeof(*from->total));
	}
}

static void conclude(void *context, struct itrace_session *session)
{
	struct request *request = context;
	struct stat_table *table = &request->table;
	struct itrace_counters *counters;

	check(itrace_counters_read(&counters, itrace_session_name(session)));
	check(itrace_session_stat(session, "lost", &table->lost));
	check(itrace_session_stat(session, "compiled", &table->compiled));
	stat_add_threads(table, counters);
	if (table->column_count)
		stat_events_fill(&request->events, table);
	else
		fill_from_counters(table, counters, request->plan.kernel);
	show(request);

	if (itrace_counters_at(counters, 0)->own[ITRACE_COUNTER_TSC])
		say("warning: the earliest threads are too many to list; the sums include them");
	if (table->lost)
		say("warning: a child or a stretch of code could not be followed, so counts are short");
	if (request->plan.output && isatty(STDERR_FILENO))
		say("the samples are in %s; see 'itrace report'", request->plan.output);
	itrace_counters_free(counters);
}

static void count_events_of(void *context, struct itrace_session *session, pid_t tid,
			    uint64_t number, bool is_command)
{
	struct request *request = context;

	stat_events_open(&request->events, &request->table, session, tid, number, is_command);
}

static void take_option(struct request *request, int option, int argc, char **argv)
{
	switch (option) {
	case 'o':
		request->path = optarg;
		break;
	case OPTION_JSON:
		request->json = true;
		break;
	case 'e':
		stat_events_add(&request->events, &request->table, optarg);
		break;
	case OPTION_SAMPLE:
		request->plan.period = parse_count("--sample", optarg, 1);
		break;
	case OPTION_SAMPLES:
		request->plan.output = optarg;
		break;
	default:
		plan_take(&request->plan, option, argc, argv);
	}
}

/* The counters count what a filter leaves out, so sampling is a recording of one in N. */
static void plan_samples(struct plan *plan)
{
	if (plan->kernel)
		usage_error("--sample counts user instructions, so it cannot go with --kernel");
	plan->output = plan->output ?: DEFAULT_FILE;
	plan->values = "0";
	plan->count = "1";
	plan->skip = text_of("%llu", strtoull(plan->period, NULL, 10) - 1);
}

static int run(int argc, char **argv)
{
	static struct request request;
	struct observer observer = { .conclude = conclude, .context = &request };
	struct plan *plan = &request.plan;
	int option;

	while ((option = next_option(argc, argv, PLAN_LETTERS "o:e:", options)) != -1)
		take_option(&request, option, argc, argv);
	if (request.table.column_count) {
		if (plan->kernel || plan->engine || plan->period || plan->nth || plan->rules.count)
			usage_error("-e steps nothing, so it cannot go with an engine, windows, --kernel or --sample");
		/* The module only follows the family: no window ever opens. */
		plan->wait_for_start = "1";
		observer.new_thread = count_events_of;
	}
	if (plan->period) {
		plan_samples(plan);
	} else if (plan->output) {
		usage_error("--samples needs --sample N");
	} else {
		plan->mode = "count";
		plan->buffer_size_kb = "64";
	}
	plan_finish(plan, argc, argv);
	open_output(&request);
	return recording_run(plan, &observer);
}

const struct command command_stat = {
	"stat", "count what a command or running processes execute", help, run,
};
