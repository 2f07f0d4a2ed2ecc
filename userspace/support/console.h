/* SPDX-License-Identifier: GPL-2.0 */
/* Standard error, which may be a paused terminal or a full pipe. For any thread. */
#ifndef SUPPORT_CONSOLE_H
#define SUPPORT_CONSOLE_H

/* From now on a thread does the writing, and no caller waits. Not before a fork. */
void console_detach(void);
/* Removes the progress line, and waits until all is written. */
void console_attach(void);

/* @line ends with a newline. */
void console_write(const char *line);
/* Takes the place of the last such text, on the terminal or on its way there. */
void console_progress(const char *text);
/* Removes that text, unless it is detached. A signal handler may call it. */
void console_erase(void);

#endif
