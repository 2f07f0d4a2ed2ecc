/* SPDX-License-Identifier: GPL-2.0 */
/* The workload "scenes". */
#ifndef SCOPE_SCENES_H
#define SCOPE_SCENES_H

#include "process.h"
#include "sequence.h"

#define UNTOUCHED	"breakpoint=0 semaphore=0\n"
#define PROBED		"breakpoint=1 semaphore=1\n"

/* The calls of target() in a whole trace of @scene. */
struct sequence scene_calls(char *scene);

/* Starts the scene "serve", and waits until it listens. */
struct process *server_start(void);
/* Has it call target() once, and returns the line that it prints. */
char *server_ask(struct process *server);
/* It must exit with 0. */
void server_stop(struct process *server);
/* Waits until the server has a breakpoint on target() and a raised semaphore, or neither. */
bool server_becomes(struct process *server, bool probed);

#endif
