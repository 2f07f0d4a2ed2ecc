/* SPDX-License-Identifier: GPL-2.0 */
/* The words of the lines in "ranges", "events" and "watches". Functions sleep. */
#ifndef ITRACE_RULE_TEXT_H
#define ITRACE_RULE_TEXT_H

#include <linux/fs.h>
#include <linux/seq_buf.h>

/* Cuts the next word off *@line. Returns "" at the end. */
char *itrace_next_word(char **line);

/* Opens the regular file at @path, in which "\040" and the like are escapes. */
struct file *itrace_open_object(char *path);
void itrace_show_object(struct seq_buf *text, struct file *file);

/* The inode that the file's mappings and uprobes have, which an overlay hides. */
static inline struct inode *itrace_object_inode(const struct file *file)
{
	return d_real_inode(file->f_path.dentry);
}

#endif /* ITRACE_RULE_TEXT_H */
