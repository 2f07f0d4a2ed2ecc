// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/record/embed.h"
#include "lib/record/jit_process.h"
#include "lib/symbols/elf_symbols.h"

/* A later process may lead to a file that an earlier one, now gone, did not. */
#define ATTEMPTS_MAX	16

struct wanted_object {
	struct bytes key;
	unsigned int attempts;
	bool done;
};

void embedder_destroy(struct embedder *embedder)
{
	for (unsigned int i = 0; i < embedder->root_count; i++)
		close(embedder->roots[i].fd);
	table_clear(&embedder->objects, free);
	jit_processes_clear(&embedder->jits);
}

static int open_root(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Keeps @fd or closes it. Returns the kept descriptor of that directory, or else OWN_ROOT. */
static int remember_root(struct embedder *embedder, int fd)
{
	unsigned int count = embedder->root_count;
	struct stat status;
	bool keep;

	if (fd < 0)
		return OWN_ROOT;
	keep = !fstat(fd, &status);
	for (unsigned int i = 0; keep && i < count; i++) {
		if (embedder->roots[i].device == status.st_dev &&
		    embedder->roots[i].inode == status.st_ino) {
			close(fd);
			return embedder->roots[i].fd;
		}
	}
	if (!keep || count == EMBED_ROOTS_MAX) {
		close(fd);
		return OWN_ROOT;
	}
	embedder->roots[count].fd = fd;
	embedder->roots[count].device = status.st_dev;
	embedder->roots[count].inode = status.st_ino;
	embedder->root_count++;
	return fd;
}

void embedder_add_root(struct embedder *embedder, uint32_t pid)
{
	remember_root(embedder, open_root(pid));
}

/* Any of these places may hold some other file by now, but each is checked against the map. */
static bool find_symbols(const struct embedder *embedder, uint32_t pid, int root,
			 const struct map_record *map, int file, struct vector *out)
{
	const struct identity *identity = &map->identity;
	/* With neither a log nor servers, for which the thread cannot wait, it holds nothing. */
	struct finder finder = { .root = root };
	char path[80];

	if (identity_is_vdso(identity))
		return !elf_symbols(out, identity, &finder) ||
		       (pid && !elf_symbols_in_memory(out, identity, pid, map->start, map->length,
						      &finder));

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (file >= 0 && !elf_symbols_at(out, identity, path, &finder))
		return true;
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
		 map->start + map->length);
	if (!elf_symbols_at(out, identity, path, &finder) || !elf_symbols(out, identity, &finder))
		return true;
	for (unsigned int i = 0; i < embedder->root_count; i++) {
		finder.root = embedder->roots[i].fd;
		if (!elf_symbols(out, identity, &finder))
			return true;
	}
	return false;
}

static void want_jit(struct embedder *embedder, uint32_t pid)
{
	struct jit_process *process = jit_process_get(&embedder->jits, pid);

	if (!process)
		return;
	if (!process->sightings)
		process->owner.root = remember_root(embedder, open_root(pid));
	jit_process_seen(&embedder->jits, process);
}

bool embedder_add_map(struct embedder *embedder, uint32_t pid, const struct map_record *map,
		      int file, struct vector *out)
{
	struct bytes identity = map->identity.encoded;
	struct wanted_object *object;
	struct jit_process *process;
	struct vector table = {};
	int root;

	if (identity_may_be_jit(&map->identity))
		want_jit(embedder, pid);
	if (!map->identity.path.size)
		return false;
	object = table_get(&embedder->objects, identity.data, identity.size, sizeof(*object));
	if (!object || object->done || (file < 0 && object->attempts >= ATTEMPTS_MAX))
		return false;
	object->attempts++;
	/* A large file can take longer than the thread waits. */
	process = jit_process_get(&embedder->jits, pid);
	if (process)
		jit_process_glance(process);

	root = open_root(pid);
	object->done = find_symbols(embedder, pid, root < 0 ? OWN_ROOT : root, map, file, &table) &&
		       !vector_append(out, identity.data, identity.size, 1) &&
		       !vector_append(out, table.items, table.count, 1);
	if (!embedder->has_offers)
		remember_root(embedder, root);
	else if (root >= 0)
		close(root);
	free(table.items);
	return object->done;
}
