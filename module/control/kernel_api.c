// SPDX-License-Identifier: GPL-2.0
/*
 * A probe may run in an NMI or under the scheduler's locks, so it only queues
 * a request. An interrupt carries that out before the task is back in user mode.
 */

#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "control/kernel_api.h"
#include "engine/engine.h"
#include "engine/syscall_step.h"

#define REQUESTS_MAX	64

struct request {
	struct irq_work work;
	struct itrace_client *client;
	struct task_struct *task;
	enum itrace_request what;
};

struct itrace_client {
	struct list_head node;
	struct itrace_group *group;	/* read with interrupts off; NULL once cut off */
	u64 origin;
	DECLARE_BITMAP(busy, REQUESTS_MAX);
	struct request requests[REQUESTS_MAX];
};

static LIST_HEAD(clients);

static void carry_out(struct irq_work *work)
{
	struct request *request = container_of(work, struct request, work);
	struct itrace_client *client = request->client;
	struct task_struct *task = request->task;
	unsigned long flags = itrace_enter();
	struct itrace_claim claim = {
		.group = READ_ONCE(client->group),
		.pid_ns = &init_pid_ns,
		.reasons = ITRACE_BY_CLIENT,
		.origin = client->origin,
	};
	struct itrace_task *thread = itrace_task_find(task);

	if (claim.group && request->what == ITRACE_REQUEST_START && !thread) {
		itrace_task_follow(task, &claim);
		thread = itrace_task_find(task);
	}
	if (thread && thread->writer.group == claim.group)
		WRITE_ONCE(thread->request, request->what);
	itrace_engine_sync_local(NULL);
	if (task != current)
		itrace_tasks_tidy();
	itrace_leave(flags);

	clear_bit_unlock(request - client->requests, client->busy);
	put_task_struct(task);
}

static int submit(struct itrace_client *client, struct task_struct *task, enum itrace_request what)
{
	unsigned int i = 0;

	if (!itrace_is_user_task(task))
		return -EINVAL;
	while (test_and_set_bit_lock(i, client->busy))
		if (++i == REQUESTS_MAX)
			return -EAGAIN;
	client->requests[i].task = get_task_struct(task);
	client->requests[i].what = what;
	irq_work_queue(&client->requests[i].work);
	return 0;
}

int itrace_task_start(struct itrace_client *client, struct task_struct *task)
{
	return submit(client, task, ITRACE_REQUEST_START);
}
EXPORT_SYMBOL_GPL(itrace_task_start);

int itrace_task_stop(struct itrace_client *client, struct task_struct *task)
{
	return submit(client, task, ITRACE_REQUEST_STOP);
}
EXPORT_SYMBOL_GPL(itrace_task_stop);

struct itrace_client *itrace_clients_add(struct itrace_group *group, u64 origin)
{
	struct itrace_client *client = kzalloc(sizeof(*client), GFP_KERNEL);
	unsigned int i;

	if (!client)
		return ERR_PTR(-ENOMEM);
	client->group = group;
	client->origin = origin;
	for (i = 0; i < REQUESTS_MAX; i++) {
		client->requests[i].client = client;
		init_irq_work(&client->requests[i].work, carry_out);
	}
	itrace_channel_add_target(group->stream.channel);
	list_add(&client->node, &clients);
	return client;
}

static void cut_off(struct itrace_client *client)
{
	struct itrace_group *group = client->group;

	WRITE_ONCE(client->group, NULL);
	itrace_engine_sync();
	list_del_init(&client->node);
	itrace_channel_drop_target(group->stream.channel);
}

void itrace_clients_cut_off(struct itrace_group *group)
{
	struct itrace_client *client, *next;

	list_for_each_entry_safe(client, next, &clients, node)
		if (!group || client->group == group)
			cut_off(client);
}

u64 itrace_clients_remove(struct itrace_client *client)
{
	u64 origin = client->origin;
	unsigned int i;

	for (i = 0; i < REQUESTS_MAX; i++)
		irq_work_sync(&client->requests[i].work);
	if (client->group)
		cut_off(client);
	kfree(client);
	return origin;
}

bool itrace_clients_any(void)
{
	return !list_empty(&clients);
}
