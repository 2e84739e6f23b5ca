// SPDX-License-Identifier: LGPL-2.1
/* The settings of a shard map as a whole. */
#include <stdio.h>
#include <stdlib.h>
#include "placement/keys.h"
#include "state/codec.h"
#include "state/shard_part.h"

const char *const placement_names[] = { "ring", "modulo", "range", "slots", NULL };

static struct shard_settings *settings_of(const void *service)
{
	return &((struct service *)service)->shard;
}

static int parse_placement(void *target, const json_t *value)
{
	int index = value_choice(value, placement_names);

	if (index < 0)
		return -1;
	settings_of(target)->placement = index;
	settings_of(target)->placement_given = true;
	return 0;
}

static json_t *format_placement(const void *target)
{
	enum placement placement = settings_of(target)->placement;

	if (placement == shard_default_placement(target))
		return NULL;
	return json_string(placement_names[placement]);
}

static json_t *unless_zero(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : NULL;
}

static int parse_vnodes(void *target, const json_t *value)
{
	return value_count(value, 1, MAX_VIRTUAL_NODES, &settings_of(target)->vnodes);
}

static json_t *format_vnodes(const void *target)
{
	return unless_zero(settings_of(target)->vnodes);
}

static int parse_factor(void *target, const json_t *value)
{
	return value_count(value, 100, 10000, &settings_of(target)->balance_factor);
}

static json_t *format_factor(const void *target)
{
	return unless_zero(settings_of(target)->balance_factor);
}

static int parse_epoch(void *target, const json_t *value)
{
	return value_number(value, 0, INT64_MAX / 2, &settings_of(target)->epoch);
}

static json_t *format_epoch(const void *target)
{
	return unless_zero(settings_of(target)->epoch);
}

static int parse_hook(void *target, const json_t *value)
{
	settings_of(target)->promote_hook = value_copy(value);
	return settings_of(target)->promote_hook ? 0 : -1;
}

static json_t *format_hook(const void *target)
{
	return json_string(settings_of(target)->promote_hook);
}

static const char *take_hex(const char *text, char terminator, uint32_t *number)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	if (!digits || digits > 8 || text[digits] != terminator)
		return NULL;
	*number = strtoul(text, NULL, 16);
	return text + digits + 1;
}

int solr_range_parse(const char *text, uint32_t *first, uint32_t *last)
{
	const char *rest = take_hex(text, '-', first);

	if (!rest || !take_hex(rest, '\0', last) || (int32_t)*first > (int32_t)*last)
		return fail("'%.80s' is not a range of hashes, such as 80000000-bfffffff", text);
	return 0;
}

static uint32_t solr_start(const struct shard_settings *shard, size_t index)
{
	return (index ? shard->solr_ends[index - 1] + 1 : 0) ^ SOLR_SIGN;
}

static int add_hash_range(void *target, const char *text)
{
	struct shard_settings *shard = target;
	uint32_t start = solr_start(shard, shard->solr_end_count), first, last;

	if (solr_range_parse(text, &first, &last))
		return -1;
	if (shard->solr_end_count && start == SOLR_SIGN)
		return fail("'%s' comes after the range that ends at 7fffffff", text);
	if (first != start)
		return fail("'%s' must start at %x, to leave no gap or overlap", text, start);
	*APPEND(shard->solr_ends, shard->solr_end_count) = last ^ SOLR_SIGN;
	return 0;
}

static int parse_hash_ranges(void *target, const json_t *value)
{
	struct shard_settings *shard = settings_of(target);

	if (value_each_word(value, add_hash_range, shard))
		return -1;
	if (!shard->solr_ends || shard->solr_ends[shard->solr_end_count - 1] != UINT32_MAX)
		return fail("the last range must end at 7fffffff");
	return 0;
}

static json_t *format_hash_ranges(const void *target)
{
	const struct shard_settings *shard = settings_of(target);
	json_t *list = shard->solr_ends ? json_array() : NULL;

	for (size_t i = 0; shard->solr_ends && i < shard->solr_end_count; i++)
		json_array_append_new(list, json_sprintf("%x-%x", solr_start(shard, i),
							 shard->solr_ends[i] ^ SOLR_SIGN));
	return list;
}

static int parse_committed(void *target, const json_t *value)
{
	return value_count(value, 0, UINT32_MAX, &((struct migration *)target)->committed);
}

static int parse_marked(void *target, const json_t *value)
{
	return value_count(value, 0, UINT32_MAX, &((struct migration *)target)->marked);
}

static int parse_target(void *target, const json_t *value)
{
	struct migration *migration = target;

	if (json_object_get(value, "migration"))
		return fail("it cannot have a migration of its own");
	migration->target = service_decode(value, FORM_CONFIG);
	if (!migration->target)
		return -1;
	return migration->target->listener_count ? fail("it must be a shard map") : 0;
}

static int parse_migration(void *target, const json_t *value)
{
	static const struct setting keys[] = {
		{ "committed", .parse = parse_committed },
		{ "marked", .parse = parse_marked },
		{ "target", .parse = parse_target },
		{},
	};
	static const struct setting *const tables[] = { keys, NULL };
	struct migration *migration = &settings_of(target)->migration;

	if (settings_parse(tables, migration, value, FORM_CONFIG))
		return -1;
	if (!migration->target)
		return fail("it needs a 'target'");
	if (migration->committed > migration->marked)
		return fail("'committed', %u, is beyond 'marked'", migration->committed);
	return 0;
}

static json_t *format_migration(const void *target)
{
	const struct migration *migration = &settings_of(target)->migration;

	if (!migration->target)
		return NULL;
	return json_pack("{sI sI so}", "committed", (json_int_t)migration->committed, "marked",
			 (json_int_t)migration->marked, "target",
			 service_encode(migration->target, FORM_CONFIG));
}

static const struct setting settings[] = {
	{ "placement", "PLACEMENT", "ring, modulo, range or slots; each hash has its default",
	  .parse = parse_placement, .format = format_placement },
	{ "vnodes", "COUNT", "A classic ring, with this many points for each unit of weight",
	  .parse = parse_vnodes, .format = format_vnodes },
	{ "hash-ranges", "FIRST-LAST", "Solr's shards, if they are no longer even",
	  .parse = parse_hash_ranges, .format = format_hash_ranges, .list = true },
	{ "balance-factor", "PERCENT", "The bound on load for slotlb_acquire() (125)",
	  .parse = parse_factor, .format = format_factor },
	{ "promote-hook", "COMMAND", "Makes a replica the primary when checks fail that",
	  .parse = parse_hook, .format = format_hook, .verbatim = true },
	{ "epoch", .parse = parse_epoch, .format = format_epoch },
	{ "migration", .parse = parse_migration, .format = format_migration },
	{},
};

static void release(struct service *service)
{
	free(service->shard.promote_hook);
	free(service->shard.solr_ends);
	service_free(service->shard.migration.target);
}

const struct service_part shard_part = {
	.settings = settings,
	.backend_settings = shard_backend_settings,
	.complete = shard_complete,
	.carry = shard_carry,
	.settle = shard_settle,
	.changed = shard_changed,
	.validate = shard_validate,
	.release = release,
	.release_backend = shard_release_backend,
};
