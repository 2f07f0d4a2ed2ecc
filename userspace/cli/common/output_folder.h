/* SPDX-License-Identifier: GPL-2.0 */
/* An output that is a folder of files, which appear there only when all are whole. */
#ifndef CLI_COMMON_OUTPUT_FOLDER_H
#define CLI_COMMON_OUTPUT_FOLDER_H

/*
 * Makes the folder, or takes one that is empty, or dies. Returns a private folder to
 * put the files in. If the process ends before the commit, all that it made is removed.
 */
int output_folder_open(const char *path);
void output_folder_commit(void);

#endif
