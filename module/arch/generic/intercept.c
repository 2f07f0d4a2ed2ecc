// SPDX-License-Identifier: GPL-2.0

#include "arch/generic/intercept.h"
#include "compat.h"

static void on_call(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	struct itrace_intercept *intercept = container_of(ops, struct itrace_intercept, ops);
	void *instead;

	preempt_disable_notrace();
	instead = intercept->entered();
	preempt_enable_notrace();
	if (instead)
		itrace_ftrace_divert(regs, (unsigned long)instead);
}

int itrace_intercept_init(struct itrace_intercept *intercept)
{
	char name[64];
	int err;

	intercept->ops.func = on_call;
	intercept->ops.flags = FTRACE_OPS_FL_PERMANENT;
	if (intercept->diverts)
		intercept->ops.flags |= ITRACE_FTRACE_DIVERTS;

	/* The filter's parser may write to its argument. */
	strscpy(name, intercept->function, sizeof(name));
	err = ftrace_set_filter(&intercept->ops, name, strlen(name), 1);
	if (err) {
		pr_err("ftrace cannot reach %s() in this kernel\n", intercept->function);
		ftrace_free_filter(&intercept->ops);
	}
	return err == -EINVAL ? -ENODEV : err;
}

void itrace_intercept_exit(struct itrace_intercept *intercept)
{
	ftrace_free_filter(&intercept->ops);
}

int itrace_intercept_start(struct itrace_intercept *intercept)
{
	int err = register_ftrace_function(&intercept->ops);

	if (err == -EBUSY)
		pr_err_ratelimited("kernel.ftrace_enabled is 0, or %s() is live-patched\n",
				   intercept->function);
	return err;
}

void itrace_intercept_stop(struct itrace_intercept *intercept)
{
	unregister_ftrace_function(&intercept->ops);
}
