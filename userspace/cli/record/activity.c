// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdbool.h>

#include "cli/record/activity.h"

void activity_begin(struct activity *activity)
{
	clockid_t clock;

	if (!pthread_getcpuclockid(pthread_self(), &clock))
		activity->clock = clock;
	activity->changes++;
}

void activity_end(struct activity *activity)
{
	activity->changes++;
}

unsigned int activity_observe(struct activity *activity)
{
	unsigned int changes = activity->changes;
	bool same_work = changes % 2 && changes == activity->seen_changes, ran;
	struct timespec time;

	activity->seen_changes = changes;
	if (!same_work || clock_gettime(activity->clock, &time))
		return 0;
	ran = time.tv_sec != activity->seen_time.tv_sec || time.tv_nsec != activity->seen_time.tv_nsec;
	activity->seen_time = time;
	return ran ? ACTIVITY_COMPUTING : ACTIVITY_BLOCKED;
}
