// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <unistd.h>

#include "lib/history/files.h"
#include "lib/history/touch.h"

const struct itrace_object *files_identify(struct objects *objects,
					   const struct itrace_object *object)
{
	const struct itrace_object *other, *twin = NULL;
	const struct identity *ours;

	if (!object || object->build_id_size)
		return object;
	ours = objects_identity(objects, object);
	for (size_t i = 0; (other = objects_at(objects, i)); i++) {
		const struct identity *theirs = objects_identity(objects, other);

		if (!other->build_id_size || theirs->file_size != ours->file_size ||
		    theirs->mtime != ours->mtime || !bytes_equal(theirs->path, ours->path))
			continue;
		if (twin)
			return object;
		twin = other;
	}
	return twin ?: object;
}

static int open_data(int root, const char *path, const struct identity *identity)
{
	struct elf_file file = {};

	file.fd = open_regular(root, path, &file.status);
	if (file.fd < 0 || !elf_file_check(&file, identity))
		return MAX(file.fd, -1);
	close(file.fd);
	return -1;
}

static int open_object(struct objects *objects, const struct itrace_object *object)
{
	const struct identity *identity = objects_identity(objects, object);
	struct elf_file file = { .fd = -1 };
	int fd = -1;

	if (!identity->file_size || object->path[0] != '/')
		return -1;
	if (!identity->build_id.size) {
		if (objects->finder.root != OWN_ROOT)
			fd = open_data(objects->finder.root, object->path, identity);
		return fd >= 0 ? fd : open_data(OWN_ROOT, object->path, identity);
	}
	/* A copy that was stripped or patched has the same build id. */
	if (!finder_open_object(&objects->finder, &file, object->path, identity) &&
	    (uint64_t)file.status.st_size == identity->file_size)
		fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
	elf_file_close(&file);
	return fd;
}

static void close_file(const struct open_file *file)
{
	if (file->object && file->fd >= 0)
		close(file->fd);
}

static int descriptor_of(struct files *files, const struct itrace_object *object)
{
	struct open_file *file;

	for (file = files->open; file < files->open + FILES_OPEN; file++) {
		if (file->object == object)
			return file->fd;
	}
	file = &files->open[files->next++ % FILES_OPEN];
	close_file(file);
	*file = (struct open_file){ object, open_object(files->objects, object) };
	if (file->fd < 0 && !object->build_id_size)
		file->fd = open_object(files->objects, files_identify(files->objects, object));
	return file->fd;
}

bool files_read(struct files *files, const struct itrace_mapping *mapping, uint64_t address,
		size_t size, uint8_t *bytes)
{
	uint64_t offset = mapping->file_offset + address - mapping->start, file_size;
	int fd;

	memset(bytes, 0, size);
	if (!mapping->object)
		return true;
	fd = descriptor_of(files, mapping->object);
	file_size = objects_identity(files->objects, mapping->object)->file_size;
	/* The rest of the file's last page is zeros. */
	return fd >= 0 && offset - offset % PAGE < file_size &&
	       !read_at(fd, bytes, MIN(size, file_size - MIN(offset, file_size)), offset);
}

void files_destroy(struct files *files)
{
	for (size_t i = 0; i < FILES_OPEN; i++)
		close_file(&files->open[i]);
}
