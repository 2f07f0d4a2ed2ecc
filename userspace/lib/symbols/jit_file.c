// SPDX-License-Identifier: LGPL-2.1
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "lib/symbols/elf_file.h"
#include "lib/symbols/jit_file.h"

#define JIT_FILE_MAX	(256 * MIB)
/* So that both of a process's files fit in a section */
#define LOADS_MAX	(127 * MIB)
/* In seconds */
#define CLOCK_SLACK	2

static bool has_at(struct bytes path, size_t offset, const char *part)
{
	return path.size >= strlen(part) && !memcmp(path.data + offset, part, strlen(part));
}

bool identity_may_be_jit(const struct identity *identity)
{
	static const char *const prefixes[] = {
		"/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV", "/dev/shm/", "/run/shm/",
	};
	static const char deleted[] = " (deleted)";
	struct bytes path = identity->path;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (has_at(path, 0, prefixes[i]))
			return true;
	}
	return !path.size ||
	       (!identity->build_id.size && has_at(path, path.size - strlen(deleted), deleted));
}

char *perf_map_path(char path[JIT_PATH_MAX], uint32_t pid)
{
	snprintf(path, JIT_PATH_MAX, "/tmp/perf-%u.map", pid);
	return path;
}

uint32_t jitdump_pid(const char *path)
{
	const char *name = basename(path);

	return fnmatch("jit-[0-9]*.dump", name, 0) ? 0 : strtoul(name + strlen("jit-"), NULL, 10);
}

int jit_draft_add(struct jit_draft *draft, const struct jit_load *load)
{
	struct vector *out = &draft->loads;
	size_t before = out->count;
	int err;

	if (!load->length || !load->name.size)
		return 0;
	if (before + load->name.size + load->code.size > LOADS_MAX)
		return fail(EFBIG, "only its first %zu MB of names and code are used", LOADS_MAX / MIB);
	err = put_number(out, load->time) ?: put_number(out, load->address) ?:
	      put_number(out, load->length) ?: put_number(out, load->name.size + 1) ?:
	      vector_append(out, load->name.data, load->name.size, 1) ?:
	      vector_append(out, "", 1, 1) ?: put_string(out, load->code);
	if (err)
		out->count = before;
	return err;
}

typedef int parse_fn(struct jit_draft *draft, struct bytes file);

static int parse_file(struct jit_draft *draft, int fd, const struct stat *status, uid_t user,
		      parse_fn *parse)
{
	uint8_t *data;
	int err;

	/* Anyone can make a file in /tmp. */
	if (user != ANY_USER && status->st_uid && status->st_uid != user)
		return fail(EPERM, "it is another user's, and is not used");
	if ((uint64_t)status->st_size > JIT_FILE_MAX)
		return fail(EFBIG, "it is over %zu MB, and is not used", JIT_FILE_MAX / MIB);
	data = malloc(status->st_size);
	if (!data)
		return out_of_memory();
	err = read_at(fd, data, status->st_size, 0);
	err = err ? fail(-err, "%m") : parse(draft, (struct bytes){ data, status->st_size });
	free(data);
	return err;
}

static int put_text(struct vector *out, const char *text)
{
	return put_string(out, (struct bytes){ (const uint8_t *)text, strlen(text) });
}

/* Returns whether the file exists, or an error. */
static int encode_file(struct vector *out, const struct jit_owner *owner, int root,
		       const char *path, parse_fn *parse)
{
	struct jit_draft draft = {
		.pid = owner->pid,
		.is_shared = jitdump_pid(path) && jitdump_pid(path) != owner->pid,
	};
	struct stat status;
	int fd = open_regular(root, path, &status);
	int problem = fd, err = 0;

	if (fd == -ENOENT || fd == -ESTALE)
		return 0;
	/* JIT compilers leave their dumps behind, and pids are used again. */
	if (fd >= 0 && jitdump_pid(path) && path != owner->dump &&
	    status.st_mtime + CLOCK_SLACK < owner->started) {
		close(fd);
		return 0;
	}
	if (fd >= 0) {
		problem = parse_file(&draft, fd, &status, owner->user, parse);
		close(fd);
	}
	if (draft.loads.count || (problem && !draft.is_shared))
		err = put_text(out, path) ?: put_text(out, problem ? itrace_error() : "") ?:
		      put_number(out, draft.in_cycles) ?:
		      put_string(out, (struct bytes){ draft.loads.items, draft.loads.count });
	free(draft.loads.items);
	return err ?: 1;
}

/* /proc gives the paths of a chroot as we see them, and those of a container as it does. */
static int encode_dump(struct vector *out, const struct jit_owner *owner, const char *path)
{
	return encode_file(out, owner, owner->root, path, jitdump_parse) ?:
	       owner->root == OWN_ROOT ? 0 : encode_file(out, owner, OWN_ROOT, path, jitdump_parse);
}

int jit_encode_files(struct vector *out, const struct jit_owner *owner)
{
	bool is_own = owner->dump && jitdump_pid(owner->dump) == owner->pid;
	int result = is_own ? encode_dump(out, owner, owner->dump) : 0;
	char path[PATH_MAX];

	/* It may have been mapped only after the last look, or never. */
	if (!result && owner->folder) {
		snprintf(path, sizeof(path), "%s/jit-%u.dump", owner->folder, owner->pid);
		result = encode_dump(out, owner, path);
	}
	if (!result) {
		snprintf(path, sizeof(path), "/tmp/jit-%u.dump", owner->pid);
		result = encode_file(out, owner, owner->root, path, jitdump_parse);
	}
	if (!result && owner->dump && !is_own)
		result = encode_dump(out, owner, owner->dump);
	if (result >= 0)
		result = encode_file(out, owner, owner->root, perf_map_path(path, owner->pid),
				     perf_map_parse);
	return MIN(result, 0);
}
