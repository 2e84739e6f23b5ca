// SPDX-License-Identifier: LGPL-2.1
/* The settings of a shard map's backends. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include "base/file.h"
#include "base/units.h"
#include "state/shard_part.h"

static struct shard_backend *shard_of(const void *backend)
{
	return &((struct backend *)backend)->shard;
}

static int parse_zone(void *target, const json_t *value)
{
	shard_of(target)->zone = value_copy(value);
	return shard_of(target)->zone ? 0 : -1;
}

static json_t *format_zone(const void *target)
{
	return json_string(shard_of(target)->zone);
}

void slot_runs_add(struct slot_run **runs, size_t *count, uint32_t slot)
{
	if (*count && (*runs)[*count - 1].last + 1 == slot)
		(*runs)[*count - 1].last = slot;
	else
		*APPEND(*runs, *count) = (struct slot_run){ slot, slot };
}

char *slot_runs_text(const struct slot_run *runs, size_t count)
{
	struct buffer text = {};

	for (size_t i = 0; i < count; i++) {
		char run[32];
		int size = snprintf(run, sizeof(run), "%s%u", i ? "," : "", runs[i].first);

		if (runs[i].last != runs[i].first)
			size += snprintf(run + size, sizeof(run) - size, "-%u", runs[i].last);
		buffer_add(&text, run, size);
	}
	return count ? text.data : xstrdup("none");
}

static int add_run(void *target, const char *word)
{
	struct shard_backend *shard = target;
	AUTOFREE char *copy = xstrdup(word);
	char *rest = copy;
	const char *start = strsep(&rest, "-");
	uint64_t first, last;

	if (!strcasecmp(word, "none"))
		return 0;
	if (number_parse(start, 0, MAX_MAP_SLOTS - 1, &first) ||
	    number_parse(rest ? rest : start, first, MAX_MAP_SLOTS - 1, &last))
		return fail("'%.80s' is not a slot or a rising range of slots, such as 0-5460",
			    word);
	*APPEND(shard->runs, shard->run_count) = (struct slot_run){ first, last };
	return 0;
}

static int parse_slots(void *target, const json_t *value)
{
	shard_of(target)->lists_slots = true;
	return value_each_word(value, add_run, shard_of(target));
}

static json_t *format_slots(const void *target)
{
	const struct shard_backend *shard = shard_of(target);
	AUTOFREE char *text = NULL;

	if (shard->lists_slots)
		text = slot_runs_text(shard->runs, shard->run_count);
	return json_string(text);
}

static int add_start(void *target, const json_t *item)
{
	struct shard_backend *shard = target;
	char *key = value_copy(item);

	if (!key)
		return -1;
	*APPEND(shard->starts, shard->start_count) = key;
	return 0;
}

static int parse_start(void *target, const json_t *value)
{
	return value_each(value, add_start, shard_of(target));
}

static json_t *format_start(const void *target)
{
	const struct shard_backend *shard = shard_of(target);
	json_t *list;

	if (shard->start_count < 2)
		return json_string(shard->start_count && *shard->starts[0] ? shard->starts[0] :
									     NULL);
	list = json_array();
	for (size_t i = 0; i < shard->start_count; i++)
		json_array_append_new(list, json_string(shard->starts[i]));
	return list;
}

static int add_replica(void *target, const char *word)
{
	struct shard_backend *shard = target;

	if (shard->replica_count == MAX_REPLICAS)
		return fail("'%.80s' is one over the limit of %d", word, MAX_REPLICAS);
	return shard_parse_server(word, APPEND(shard->replicas, shard->replica_count));
}

static int parse_replicas(void *target, const json_t *value)
{
	return value_each_word(value, add_replica, shard_of(target));
}

static json_t *format_replicas(const void *target)
{
	const struct shard_backend *shard = shard_of(target);
	json_t *list = shard->replica_count ? json_array() : NULL;

	for (size_t i = 0; i < shard->replica_count; i++)
		json_array_append_new(list, json_string(shard->replicas[i].written));
	return list;
}

static int parse_primary(void *target, const json_t *value)
{
	const char *text = value_text(value);

	shard_of(target)->promoted = xcalloc(1, sizeof(struct backend));
	return text ? shard_parse_server(text, shard_of(target)->promoted) : -1;
}

static json_t *format_primary(const void *target)
{
	const struct backend *promoted = shard_of(target)->promoted;

	return promoted ? json_string(promoted->written) : NULL;
}

const struct setting shard_backend_settings[] = {
	{ "zone", "ZONE", "In a shard map, what it shares its fate with", .parse = parse_zone,
	  .format = format_zone, .verbatim = true },
	{ "slots", "FIRST-LAST", "Its slots, under placement 'slots'", .parse = parse_slots,
	  .format = format_slots, .list = true },
	{ "start", "KEY", "Where a range of its keys starts, under placement 'range'",
	  .parse = parse_start, .format = format_start, .list = true, .verbatim = true },
	{ "replicas", "ADDRESS", "In a shard map, servers that copy it", .parse = parse_replicas,
	  .format = format_replicas, .list = true },
	{ "primary", .parse = parse_primary, .format = format_primary },
	{},
};

void shard_release_backend(struct backend *backend)
{
	struct shard_backend *shard = &backend->shard;

	shard_forget_roles(shard);
	for (size_t i = 0; i < shard->start_count; i++)
		free(shard->starts[i]);
	free(shard->starts);
	free(shard->runs);
	free(shard->zone);
}
