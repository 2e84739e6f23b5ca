// SPDX-License-Identifier: LGPL-2.1
/*
 * A state can be many times what one request may carry, yet must change atomically, and a small
 * change must be cheap. So its lines are grouped into immutable chunks, and one key names them:
 *
 *	PREFIX/head		the state's two header lines, then "BORN HASH SIZE" for each
 *	PREFIX/chunks/BORN-HASH	some lines of services
 *
 * A writer stores the chunks that are new, and then swaps the head if nobody else has. BORN is the
 * revision at which it read the head. A head names only chunks of the head before it and chunks
 * born since, so an older chunk that it omits is dead for good, and anyone may delete it.
 */
#include "state/chunks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define CHUNK_DIRECTORY "chunks/"

enum { HEADER_LINES = 2, MEAN_LINES = 16, MAX_CHUNK = 256 << 10 };

struct chunk {
	int64_t born;
	uint64_t hash;
	size_t size;
	const char *data;
};

struct chunks {
	struct chunk *items;
	size_t count;
	size_t header_size;
};

struct chunk_key {
	char s[64];
};

static void chunks_free(struct chunks *chunks)
{
	free(chunks->items);
}

static struct chunk_key chunk_key(const struct chunk *chunk)
{
	struct chunk_key key;

	snprintf(key.s, sizeof(key.s), CHUNK_DIRECTORY "%" PRId64 "-%016" PRIx64, chunk->born,
		 chunk->hash);
	return key;
}

static const struct chunk *find(const struct chunks *chunks, uint64_t hash)
{
	for (size_t i = 0; i < chunks->count; i++)
		if (chunks->items[i].hash == hash)
			return &chunks->items[i];
	return NULL;
}

static size_t line_end(const struct buffer *text, size_t at)
{
	const char *newline =
		at < text->size ? memchr(text->data + at, '\n', text->size - at) : NULL;

	return newline ? (size_t)(newline + 1 - text->data) : text->size;
}

static size_t header_size(const struct buffer *text)
{
	size_t size = 0;

	for (int i = 0; i < HEADER_LINES; i++)
		size = line_end(text, size);
	return size;
}

/* Names choose the cuts, so adding or changing a service leaves the other chunks as they were. */
static struct chunks split(const struct buffer *text)
{
	struct chunks chunks = { .header_size = header_size(text) };

	for (size_t start = chunks.header_size, at = start; at < text->size;) {
		const char *name = text->data + at;
		bool cut = XXH3_64bits(name, strcspn(name, "\t\n")) % MEAN_LINES == 0;

		at = line_end(text, at);
		while (at - start >= MAX_CHUNK || (at > start && (cut || at == text->size))) {
			const char *data = text->data + start;
			size_t size = MIN(at - start, MAX_CHUNK);

			*APPEND(chunks.items, chunks.count) =
				(struct chunk){ 0, XXH3_64bits(data, size), size, data };
			start += size;
		}
	}
	return chunks;
}

static struct chunks listed(const struct buffer *head)
{
	struct chunks chunks = { .header_size = header_size(head) };

	for (size_t at = chunks.header_size; at < head->size; at = line_end(head, at)) {
		struct chunk *chunk = APPEND(chunks.items, chunks.count);
		char *next;

		chunk->born = strtoll(head->data + at, &next, 10);
		chunk->hash = strtoull(next, &next, 16);
		chunk->size = strtoul(next, NULL, 10);
	}
	return chunks;
}

int head_read(struct etcd *etcd, struct head *head)
{
	json_auto_t *reply = etcd_call(etcd, "kv/range", etcd_range(etcd, HEAD_KEY));
	const json_t *pair = json_array_get(json_object_get(reply, "kvs"), 0);

	head->value.size = 0;
	head->changed_at = etcd_number(pair, "mod_revision");
	head->read_at = etcd_revision(reply);
	return reply ? etcd_bytes(pair, "value", &head->value) : -1;
}

void head_free(struct head *head)
{
	buffer_free(&head->value);
}

/* Asks for as many of the missing chunks, from @first on, as one reply should hold. */
static json_t *fetch(struct etcd *etcd, const struct head *head, const struct chunks *chunks,
		     size_t first)
{
	json_auto_t *ops = json_array();
	size_t bytes = 0;

	for (size_t i = first;
	     i < chunks->count && json_array_size(ops) < ETCD_MAX_OPS && bytes < ETCD_MAX_BYTES;
	     i++) {
		const struct chunk *chunk = &chunks->items[i];

		if (chunk->data)
			continue;
		json_array_append_new(ops, etcd_op_get(etcd, chunk_key(chunk).s, head->read_at));
		bytes += chunk->size;
	}
	return etcd_commit(etcd, ops);
}

static int take_fetched(json_t *responses, const struct chunk *chunk, struct buffer *text)
{
	json_t *pair;

	if (json_unpack(responses, "[{s{s[o]}}]", "response_range", "kvs", &pair))
		return fail_as(FAILURE_DAMAGED, "the state in etcd is damaged: it lacks '%s'",
			       chunk_key(chunk).s);
	return etcd_bytes(pair, "value", text) ? -1 : json_array_remove(responses, 0);
}

int chunks_read(struct etcd *etcd, const struct head *head, const struct buffer *known,
		struct buffer *text)
{
	CLEANUP(chunks_free) struct chunks chunks = listed(&head->value);
	CLEANUP(chunks_free) struct chunks cached = split(known);
	json_auto_t *reply = NULL;

	for (size_t i = 0; i < chunks.count; i++) {
		const struct chunk *same = find(&cached, chunks.items[i].hash);

		if (same)
			chunks.items[i] = *same;
	}
	buffer_add(text, head->value.data, chunks.header_size);
	for (size_t i = 0; i < chunks.count; i++) {
		const struct chunk *chunk = &chunks.items[i];

		if (chunk->data) {
			buffer_add(text, chunk->data, chunk->size);
			continue;
		}
		if (!json_array_size(json_object_get(reply, "responses"))) {
			json_decref(reply);
			reply = fetch(etcd, head, &chunks, i);
		}
		if (!reply || take_fetched(json_object_get(reply, "responses"), chunk, text))
			return -1;
	}
	return 0;
}

struct batch {
	struct etcd *etcd;
	const struct head *head;
	const struct chunks *live;
	json_t *ops;
	size_t bytes;
	int64_t committed_at;
};

static void batch_free(struct batch *batch)
{
	json_decref(batch->ops);
}

/* Chunks are conditional too, only so that a writer that has lost stops early. */
static int flush(struct batch *batch)
{
	json_auto_t *reply =
		etcd_commit_if(batch->etcd, batch->ops, HEAD_KEY, batch->head->changed_at);

	json_array_clear(batch->ops);
	batch->bytes = 0;
	batch->committed_at = etcd_revision(reply);
	return reply ? !json_is_true(json_object_get(reply, "succeeded")) : -1;
}

static int put(struct batch *batch, const char *key, const char *data, size_t size)
{
	bool full =
		json_array_size(batch->ops) == ETCD_MAX_OPS || batch->bytes + size > ETCD_MAX_BYTES;
	int result = full ? flush(batch) : 0;

	json_array_append_new(batch->ops, etcd_op_put(batch->etcd, key, data, size, 0));
	batch->bytes += size;
	return result;
}

static int delete_queued(struct batch *batch)
{
	json_auto_t *reply = etcd_commit(batch->etcd, batch->ops);

	json_array_clear(batch->ops);
	return reply ? 0 : -1;
}

static int sweep_chunk(void *context, const char *name, const json_t *pair UNUSED)
{
	AUTOFREE char *key = xasprintf(CHUNK_DIRECTORY "%s", name);
	struct batch *batch = context;
	char *hash;
	int64_t born = strtoll(name, &hash, 10);
	const struct chunk *live = *hash ? find(batch->live, strtoull(hash + 1, NULL, 16)) : NULL;

	if (born >= batch->committed_at || (live && live->born == born))
		return 0;
	json_array_append_new(batch->ops, etcd_op_delete(batch->etcd, key));
	return json_array_size(batch->ops) == ETCD_MAX_OPS ? delete_queued(batch) : 0;
}

int chunks_write(struct etcd *etcd, const struct head *head, const struct buffer *text)
{
	CLEANUP(chunks_free) struct chunks old = listed(&head->value);
	CLEANUP(chunks_free) struct chunks new = split(text);
	CLEANUP(batch_free) struct batch batch = { etcd, head, &new, .ops = json_array() };
	CLEANUP(buffer_free) struct buffer value = {};
	int result = 0;

	buffer_add(&value, text->data, new.header_size);
	for (size_t i = 0; !result && i < new.count; i++) {
		struct chunk *chunk = &new.items[i];
		const struct chunk *same = find(&old, chunk->hash);
		AUTOFREE char *line = NULL;

		chunk->born = same ? same->born : head->read_at;
		line = xasprintf("%" PRId64 " %016" PRIx64 " %zu\n", chunk->born, chunk->hash,
				 chunk->size);
		buffer_add(&value, line, strlen(line));
		if (!same)
			result = put(&batch, chunk_key(chunk).s, chunk->data, chunk->size);
	}
	if (!result)
		result = put(&batch, HEAD_KEY, value.data, value.size);
	if (!result)
		result = flush(&batch);
	/* The write stands even if this fails, and the next one sweeps what is left. */
	if (!result && !etcd_list(etcd, CHUNK_DIRECTORY, true, sweep_chunk, &batch) &&
	    json_array_size(batch.ops))
		delete_queued(&batch);
	return result;
}
