// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/namei.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "filter/rule_text.h"

char *itrace_next_word(char **line)
{
	char *word = skip_spaces(*line);

	*line = word + strcspn(word, " \t\r");
	if (**line)
		*(*line)++ = '\0';
	return word;
}

struct file *itrace_open_object(char *name)
{
	struct file *file;
	struct path path;
	int err;

	string_unescape_inplace(name, UNESCAPE_OCTAL);
	err = kern_path(name, LOOKUP_FOLLOW, &path);
	if (err)
		return ERR_PTR(err);
	/* Checked before opening, which would block on a FIFO and may act on a device. */
	file = d_is_reg(path.dentry) ? dentry_open(&path, O_RDONLY | O_LARGEFILE, current_cred()) :
				       ERR_PTR(-EINVAL);
	path_put(&path);
	return file;
}

void itrace_show_object(struct seq_buf *text, struct file *file)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	const char *c = buffer ? file_path(file, buffer, PATH_MAX) : NULL;

	seq_buf_printf(text, "@");
	for (c = IS_ERR_OR_NULL(c) ? "?" : c; *c; c++)
		seq_buf_printf(text, *c > ' ' && *c <= '~' && *c != '\\' ? "%c" : "\\%03o", (u8)*c);
	kfree(buffer);
}
