// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/history/cache.h"
#include "lib/history/store.h"

#define STORE_MAGIC	"itrindex"

/* An index never leaves its machine, so this is in that one's byte order. */
struct trailer {
	struct blob key;
	struct blob head;
	char magic[8];
};

static int refuse_index(void)
{
	return fail(EUCLEAN, "the trace's index is damaged");
}

void code_blob(struct codec *codec, struct blob *blob)
{
	codec_field(codec, blob->offset);
	codec_field(codec, blob->size);
	codec_field(codec, blob->checksum);
}

int store_init(struct store *store, int folder, const struct vector *key, const char *suffix)
{
	*store = (struct store){ .folder = folder, .fd = -1 };
	snprintf(store->name, sizeof(store->name), "%016" PRIx64 ".%s",
		 hash_bytes(0, (struct bytes){ key->items, key->count }), suffix);
	return vector_append(&store->key, key->items, key->count, 1) ?:
	       vector_append(&store->key, suffix, strlen(suffix), 1);
}

static void store_close(struct store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	if (*store->draft)
		unlinkat(store->folder, store->draft, 0);
	*store->draft = '\0';
	store->fd = -1;
	store->size = 0;
}

void store_destroy(struct store *store)
{
	if (store->key.items)
		store_close(store);
	free(store->key.items);
}

void store_discard(struct store *store)
{
	store_close(store);
	if (store->folder >= 0)
		unlinkat(store->folder, store->name, 0);
}

int store_put(struct store *store, const struct vector *data, struct blob *blob)
{
	int err = data->count > UINT32_MAX ? -EFBIG : write_all(store->fd, data->items, data->count);

	*blob = (struct blob){ store->size, data->count, crc32_z(0, data->items, data->count) };
	store->size += data->count;
	store->write_failed |= err;
	return err ? fail(-err, "cannot write the trace's index: %m") : 0;
}

int store_get(struct store *store, struct blob blob, struct vector *data)
{
	data->count = 0;
	if (blob.offset > store->size || blob.size > store->size - blob.offset)
		return refuse_index();
	if (!vector_extend(data, blob.size, 1))
		return out_of_memory();
	if (read_at(store->fd, data->items, blob.size, blob.offset) ||
	    crc32_z(0, data->items, blob.size) != blob.checksum)
		return refuse_index();
	return 0;
}

static int read_head(struct store *store, struct vector *head)
{
	struct trailer trailer;
	struct stat status;

	if (fstat(store->fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    (size_t)status.st_size < sizeof(trailer))
		return refuse_index();
	store->size = status.st_size - sizeof(trailer);
	if (read_at(store->fd, &trailer, sizeof(trailer), store->size) ||
	    memcmp(trailer.magic, STORE_MAGIC, sizeof(trailer.magic)) != 0 ||
	    store_get(store, trailer.key, head) ||
	    !bytes_equal((struct bytes){ head->items, head->count },
			 (struct bytes){ store->key.items, store->key.count }))
		return refuse_index();
	/* No bytes have the checksum 0, which a zeroed reference would pass for. */
	return trailer.head.size ? store_get(store, trailer.head, head) : refuse_index();
}

int store_open(struct store *store, struct vector *head)
{
	int err;

	store_close(store);
	if (store->folder >= 0)
		store->fd = openat(store->folder, store->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	err = store->fd < 0 ? -ENOENT : read_head(store, head);
	if (err)
		store_close(store);
	else
		futimens(store->fd, NULL);
	return err;
}

static int create(struct store *store, enum store_place place)
{
	const char *folder = secure_getenv("TMPDIR");

	if (place == STORE_MEMORY)
		return memfd_create("itrace-index", MFD_CLOEXEC);
	if (place == STORE_TEMPORARY)
		return open(folder && *folder ? folder : P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (store->folder < 0)
		return -1;
	snprintf(store->draft, sizeof(store->draft), "%s.%d" CACHE_DRAFT, store->name, gettid());
	unlinkat(store->folder, store->draft, 0);
	return openat(store->folder, store->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int finish(struct store *store, const struct vector *head)
{
	struct trailer trailer = { .magic = STORE_MAGIC };
	struct blob unused;
	int err = store_put(store, &store->key, &trailer.key) ?:
		  store_put(store, head, &trailer.head) ?:
		  store_put(store, &(struct vector){ &trailer, sizeof(trailer), 0 }, &unused);

	if (!err && *store->draft &&
	    !renameat(store->folder, store->draft, store->folder, store->name)) {
		*store->draft = '\0';
		cache_trim(store->folder, store->name);
	}
	return err;
}

int store_make(struct store *store, enum store_place place,
	       int (*build)(void *context, struct vector *head), void *context)
{
	int err = 0;

	for (; place <= STORE_MEMORY; place++) {
		struct vector head = {};

		store_close(store);
		store->fd = create(store, place);
		store->write_failed = store->fd < 0;
		err = store->fd < 0 ? fail(errno, "cannot make a file for the trace's index: %m") :
				      build(context, &head) ?: finish(store, &head);
		free(head.items);
		if (!store->write_failed)
			break;
	}
	if (err)
		store_close(store);
	return err;
}
