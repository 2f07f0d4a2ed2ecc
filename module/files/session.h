/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ITRACE_SESSION_H
#define ITRACE_SESSION_H

#include <linux/fs.h>

extern const struct file_operations itrace_session_fops;

#endif /* ITRACE_SESSION_H */
