// SPDX-License-Identifier: LGPL-2.1
/*
 * A job is some whole spans of one CPU. Any thread takes the earliest job that has
 * room for more, and does one step of it. So does the reader, rather than wait.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "lib/decode/crew.h"

#define THREADS_MAX	63
/* A section in which one job ends and the next begins is unpacked twice. */
#define JOB_SIZE_MAX	(16 * MIB)
#define JOBS_FOR_CORE	16
/* These bound the memory. A condensed job must have room to finish before it is read. */
#define QUEUED_MAX	MIB
#define CONDENSED_MAX	(8 * MIB)
#define AHEAD_FOR_CORE	2
/* Less is read sooner than a thread starts, or than handing it every run pays. */
#define CONDENSED_MIN	(64 * 1024)
#define BYTES_MIN	(8 * MIB)

struct batch {
	struct batch *next;
	size_t size;
	uint8_t bytes[];
};

struct job {
	struct crew *crew;
	struct track track;

	/* For whoever is running it */
	struct digester *digester;
	struct vector draft;

	/* Under the crew's lock */
	struct job *next_unfinished;
	struct batch *queue;
	struct batch **queue_end;
	size_t queued;		/* bytes */
	bool running;
	bool finished;
	int error;
	char *message;

	/* The reader's */
	struct batch *reading;
	size_t offset;
};

struct crew {
	struct input input;	/* a copy that nobody changes */
	enum digest_kind kind;
	struct vector jobs;	/* in order */
	struct table damages;	/* the messages that the reader has passed on */

	pthread_mutex_t lock;
	pthread_cond_t more_room;
	pthread_cond_t more_output;
	struct job *unfinished;
	size_t reached;		/* how many jobs the reader has come to */
	size_t ahead;		/* how many more may be run */
	size_t queued_max;	/* for each */
	bool stopping;

	unsigned int thread_count;
	pthread_t threads[THREADS_MAX];
};

static size_t index_of(const struct job *job)
{
	return job - (const struct job *)job->crew->jobs.items;
}

/* With the lock */
static struct job *find_work(struct crew *crew)
{
	struct job **link = &crew->unfinished, *job;

	while ((job = *link) && index_of(job) < crew->reached + crew->ahead) {
		if (!job->finished && !job->running && job->queued < crew->queued_max)
			return job;
		if (job->finished)
			*link = job->next_unfinished;
		else
			link = &job->next_unfinished;
	}
	return NULL;
}

static void end_digest(struct job *job)
{
	digester_destroy(job->digester);
	free(job->draft.items);
	job->digester = NULL;
	job->draft = (struct vector){};
}

/* Returns as digester_step(). Sets @batch unless it fails. */
static int digest_step(struct job *job, struct batch **batch)
{
	struct vector *draft = &job->draft;
	int result;

	if (!job->digester)
		job->digester = digester_create(&job->crew->input, &job->track, job->crew->kind);
	draft->count = 0;
	result = job->digester ? digester_step(job->digester, draft) : out_of_memory();
	*batch = result >= 0 ? malloc(sizeof(**batch) + draft->count) : NULL;
	if (*batch) {
		**batch = (struct batch){ .size = draft->count };
		memcpy((*batch)->bytes, draft->items, draft->count);
	} else if (result >= 0) {
		result = out_of_memory();
	}
	if (result <= 0)
		end_digest(job);
	return result;
}

/* With the lock, which it gives up meanwhile */
static void run_step(struct job *job)
{
	struct crew *crew = job->crew;
	struct batch *batch;
	int result;

	job->running = true;
	pthread_mutex_unlock(&crew->lock);
	result = digest_step(job, &batch);
	pthread_mutex_lock(&crew->lock);
	job->running = false;
	job->finished = result <= 0;
	if (result < 0) {
		job->error = result;
		job->message = strdup(itrace_error());
	}
	if (batch) {
		*job->queue_end = batch;
		job->queue_end = &batch->next;
		job->queued += batch->size;
	}
	pthread_cond_signal(&crew->more_output);
}

static void *work(void *context)
{
	struct crew *crew = context;

	pthread_mutex_lock(&crew->lock);
	while (!crew->stopping) {
		struct job *job = find_work(crew);

		if (job)
			run_step(job);
		else
			pthread_cond_wait(&crew->more_room, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* Returns 1 with the job's next batch as the one being read, 0 at its end, or an error. */
static int next_batch(struct job *job)
{
	struct crew *crew = job->crew;

	free(job->reading);
	pthread_mutex_lock(&crew->lock);
	crew->reached = MAX(crew->reached, index_of(job) + 1);
	while (!job->queue && !job->finished) {
		struct job *open = job->running ? find_work(crew) : job;

		pthread_cond_broadcast(&crew->more_room);
		if (open)
			run_step(open);
		else
			pthread_cond_wait(&crew->more_output, &crew->lock);
	}
	job->reading = job->queue;
	job->offset = 0;
	if (job->queue) {
		job->queued -= job->queue->size;
		job->queue = job->queue->next;
	}
	if (!job->queue)
		job->queue_end = &job->queue;
	pthread_cond_signal(&crew->more_room);
	pthread_mutex_unlock(&crew->lock);

	if (job->reading)
		return 1;
	return job->error ? fail(-job->error, "%s", job->message ?: "out of memory") : 0;
}

/* Every job that has a part of a section finds its damage. */
static void tell_damage(struct crew *crew, const char *message)
{
	if (table_find(&crew->damages, message, strlen(message)))
		return;
	table_add(&crew->damages, message, strlen(message), sizeof(struct bytes));
	log_damage(crew->input.log, "%s", message);
}

static int take(void *feed, struct turn *turn)
{
	struct job *job = feed;
	struct digest_item item;
	const uint8_t *data;

	do {
		while (!job->reading || job->offset == job->reading->size) {
			int result = next_batch(job);

			if (result <= 0)
				return result;
		}
		data = job->reading->bytes + job->offset + sizeof(item);
		memcpy(&item, data - sizeof(item), sizeof(item));
		job->offset += sizeof(item) + item.size;
		if (item.is_damage)
			tell_damage(job->crew, (const char *)data);
	} while (item.is_damage);

	turn->chunk = item.chunk;
	turn->records = cursor_over((struct bytes){ data, item.size });
	turn->stamp_max = UINT64_MAX;
	turn->unreadable = item.unreadable;
	return 1;
}

static int compare_jobs(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return compare_orders(&a->track.first->first, &b->track.first->first);
}

static int divide_track(struct crew *crew, const struct track *track, uint64_t job_size)
{
	struct job job = { .crew = crew, .track.first = track->first };
	uint64_t size = 0;
	int err = 0;

	for (const struct slice *slice = track->first; slice != track->end && !err; slice++) {
		size += slice->size;
		if (slice + 1 != track->end && (size < job_size || slice[1].first.span_index))
			continue;
		job.track.end = slice + 1;
		err = vector_append(&crew->jobs, &job, 1, sizeof(job));
		job.track.first = job.track.end;
		size = 0;
	}
	return err;
}

/* Puts jobs in the place of the merge's tracks. */
static int make_jobs(struct crew *crew, struct merge *merge, unsigned int cores)
{
	uint64_t done = merge->done;
	uint64_t job_size = MIN((crew->input.layout.bytes - done) / cores / JOBS_FOR_CORE, JOB_SIZE_MAX);
	struct job **link = &crew->unfinished;
	struct vector tracks = {};
	int err = 0;

	for (size_t i = 0; i < merge->tracks.count && !err; i++)
		err = divide_track(crew, (const struct track *)merge->tracks.items + i, job_size);
	vector_sort(&crew->jobs, sizeof(struct job), compare_jobs);
	for (size_t i = 0; i < crew->jobs.count && !err; i++) {
		struct job *job = (struct job *)crew->jobs.items + i;
		struct track track = { job->track.first, job->track.end, job };

		job->queue_end = &job->queue;
		*link = job;
		link = &job->next_unfinished;
		err = vector_append(&tracks, &track, 1, sizeof(track));
	}
	merge->take = take;
	err = err ?: merge_start(merge, tracks.items, tracks.count);
	merge->done = done;
	free(tracks.items);
	return err;
}

static unsigned int count_cores(void)
{
	cpu_set_t sets[8];

	if (sched_getaffinity(0, sizeof(sets), sets))
		return 1;
	return MIN(CPU_COUNT_S(sizeof(sets), sets), THREADS_MAX + 1);
}

/* The reader can do all the work itself, so it is no failure if a thread does not start. */
static void start_threads(struct crew *crew, unsigned int count)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (crew->thread_count < count &&
	       !pthread_create(&crew->threads[crew->thread_count], NULL, work, crew))
		crew->thread_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int crew_start(struct decoder *decoder, enum digest_kind kind, bool with_threads)
{
	const struct layout *layout = &decoder->input.layout;
	uint64_t least = kind == DIGEST_ALL ? BYTES_MIN : CONDENSED_MIN;
	unsigned int cores = with_threads && layout->bytes >= least ? count_cores() : 1;
	struct crew *crew;
	int err;

	/* With every run to give, the reader cannot keep up with more. */
	if (kind == DIGEST_ALL)
		cores = MIN(cores, 3);
	if (layout->irregular || (cores == 1 && kind == DIGEST_ALL))
		return 0;
	crew = calloc(1, sizeof(*crew));
	if (!crew)
		return out_of_memory();
	crew->input = decoder->input;
	crew->kind = kind;
	crew->queued_max = kind == DIGEST_ALL ? QUEUED_MAX : CONDENSED_MAX;
	crew->ahead = AHEAD_FOR_CORE * cores;
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->more_room, NULL);
	pthread_cond_init(&crew->more_output, NULL);
	decoder->crew = crew;
	decoder->condensed = kind != DIGEST_ALL;
	err = make_jobs(crew, &decoder->merge, cores);
	if (!err)
		start_threads(crew, MIN(cores - 1, crew->jobs.count));
	return err;
}

static void free_batches(struct batch *batch)
{
	while (batch) {
		struct batch *next = batch->next;

		free(batch);
		batch = next;
	}
}

void crew_stop(struct decoder *decoder)
{
	struct crew *crew = decoder->crew;

	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->more_room);
	pthread_mutex_unlock(&crew->lock);
	for (unsigned int i = 0; i < crew->thread_count; i++)
		pthread_join(crew->threads[i], NULL);

	for (size_t i = 0; i < crew->jobs.count; i++) {
		struct job *job = (struct job *)crew->jobs.items + i;

		free(job->reading);
		free_batches(job->queue);
		end_digest(job);
		free(job->message);
	}
	pthread_mutex_destroy(&crew->lock);
	pthread_cond_destroy(&crew->more_room);
	pthread_cond_destroy(&crew->more_output);
	table_clear(&crew->damages, free);
	free(crew->jobs.items);
	free(crew);
	decoder->crew = NULL;
	decoder->condensed = false;
}
