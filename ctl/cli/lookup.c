// SPDX-License-Identifier: GPL-2.0
/* `table` and `locate`. Services that listen are passed on to flow.c. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include "base/file.h"
#include "cli/flow.h"
#include "cli/keys.h"
#include "cli/live.h"
#include "cli/source.h"
#include "placement/walk.h"
#include "state/shard_map.h"

enum { FLUSH_SIZE = 1 << 16, DECIMAL_SIZE = 10 };

struct lookup {
	const struct call *call;
	struct shard_map map;
	struct walk walk;
	uint16_t *zones;
	uint16_t *picks;   /* the backends of the row at hand */
	uint64_t replicas; /* 0 unless asked for */
	uint64_t turn;
	size_t rows;	   /* of JSON */
	struct buffer out; /* rows of text */
	char row_end;
};

static const char *backend_name(const struct lookup *lookup, uint16_t index)
{
	return shard_primary(lookup->map.backends[index])->written;
}

static int flush_rows(void *context)
{
	struct lookup *lookup = context;
	size_t size = lookup->out.size;

	lookup->out.size = 0;
	if ((size && fwrite(lookup->out.data, size, 1, stdout) != 1) || fflush(stdout))
		return fail_errno(errno, "cannot write the output");
	return 0;
}

/* printf() would take several times as long as all the rest of a row. */
static char *put_decimal(char *out, uint32_t number)
{
	char digits[DECIMAL_SIZE], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	while (first < digits + sizeof(digits))
		*out++ = *first++;
	return out;
}

struct row {
	const char *key; /* NULL in a table */
	size_t key_size;
	uint32_t slot;
	size_t pick_count;
	uint16_t moving_to;
};

static void add_text_row(struct lookup *lookup, const struct row *row)
{
	char *out = buffer_reserve(&lookup->out, row->key_size + DECIMAL_SIZE +
							 (row->pick_count + 2) * HOST_SIZE);

	if (row->key) {
		out = mempcpy(out, row->key, row->key_size);
		*out++ = '\t';
	}
	out = put_decimal(out, row->slot);
	if (!row->pick_count)
		out = stpcpy(out, "\t-");
	for (size_t i = 0; i < row->pick_count; i++) {
		*out++ = '\t';
		out = stpcpy(out, backend_name(lookup, lookup->picks[i]));
	}
	if (row->moving_to != RING_NOBODY && !lookup->replicas) {
		*out++ = '\t';
		out = stpcpy(out, backend_name(lookup, row->moving_to));
	}
	*out++ = lookup->row_end;
	lookup->out.size = out - lookup->out.data;
}

static void set_key(json_t *object, const struct row *row)
{
	AUTOFREE char *hex = NULL;

	if (!json_object_set_new(object, "key", json_stringn(row->key, row->key_size)))
		return;
	hex = xcalloc(row->key_size + 1, 2);
	for (size_t i = 0; i < row->key_size; i++)
		snprintf(hex + 2 * i, 3, "%02x", (uint8_t)row->key[i]);
	json_object_set_new(object, "key_hex", json_string(hex));
}

static void add_json_row(struct lookup *lookup, const struct row *row, uint32_t cell)
{
	json_auto_t *object = json_object(), *replicas = json_array();

	for (size_t i = 0; i < row->pick_count; i++)
		json_array_append_new(replicas,
				      json_string(backend_name(lookup, lookup->picks[i])));
	if (row->key)
		set_key(object, row);
	json_object_set_new(object, "slot", json_integer(row->slot));
	json_object_set(object, row->key ? "backend" : "owner",
			row->pick_count ? json_array_get(replicas, 0) : json_null());
	if (lookup->replicas)
		json_object_set(object, "replicas", replicas);
	if (row->moving_to != RING_NOBODY)
		json_object_set_new(object, "moving_to",
				    json_string(backend_name(lookup, row->moving_to)));
	if (lookup->map.layout.starts)
		json_object_set_new(object, "start",
				    json_string(lookup->map.layout.starts[cell].key));

	json_list_add(&lookup->rows, json_incref(object));
}

static int add_row(struct lookup *lookup, struct spot spot, const char *key, size_t size)
{
	struct row row = { key, size, spot.slot, 0, shard_map_moving_to(&lookup->map, spot.cell) };

	if (lookup->replicas) {
		row.pick_count =
			walk_replicas(&lookup->walk, spot.cell, lookup->picks, lookup->replicas);
	} else {
		lookup->picks[0] = lookup->map.layout.owners[spot.cell];
		row.pick_count = lookup->picks[0] != RING_NOBODY;
	}
	if (lookup->call->json)
		add_json_row(lookup, &row, spot.cell);
	else
		add_text_row(lookup, &row);
	return lookup->out.size >= FLUSH_SIZE ? flush_rows(lookup) : 0;
}

static int list_slots(struct lookup *lookup)
{
	const struct layout *layout = &lookup->map.layout;
	/* Ketama's last arc leads round to the first point, and ends at none of its own. */
	uint32_t count = layout->count - (layout->scheme == SCHEME_KETAMA);

	for (uint32_t cell = 0; cell < count; cell++)
		if (add_row(lookup, (struct spot){ cell, layout_slot(layout, cell) }, NULL, 0))
			return -1;
	return 0;
}

/* On a command line, the empty key is the only way to say that there is none. */
static int locate_key(void *context, const char *key, size_t size)
{
	struct lookup *lookup = context;

	return add_row(lookup,
		       layout_place(&lookup->map.layout, size ? key : NULL, size, &lookup->turn),
		       key, size);
}

static int locate_keys(struct lookup *lookup)
{
	const struct call *call = lookup->call;
	struct key_reader reader = { locate_key, flush_rows, lookup, cli_flag(call, "null") };

	if (lookup->map.layout.owners[0] == RING_NOBODY)
		return fail("service '%s' has no backend with a weight", call->args[0]);
	for (int i = 1; i < call->arg_count; i++)
		if (strcmp(call->args[i], "-") ?
			    locate_key(lookup, call->args[i], strlen(call->args[i])) :
			    keys_read("-", &reader))
			return -1;
	return 0;
}

static void lookup_free(struct lookup *lookup)
{
	buffer_free(&lookup->out);
	free(lookup->picks);
	free(lookup->zones);
	walk_free(&lookup->walk);
	shard_map_free(&lookup->map);
}

static int look_up_map(const struct call *call, const struct service *service,
		       int (*add_rows)(struct lookup *lookup))
{
	CLEANUP(lookup_free) struct lookup lookup = { .call = call };

	if (cli_number(call, "replicas", 1, MAX_BACKENDS, &lookup.replicas))
		return cli_usage(call);
	if (cli_flag(call, "explain"))
		return fail_usage(call, "--explain is for a service that listens");
	if (shard_map_init(&lookup.map, service))
		return -1;
	lookup.row_end = cli_flag(call, "null") ? '\0' : '\n';
	lookup.picks = xcalloc(lookup.replicas + 1, sizeof(*lookup.picks));
	if (lookup.replicas) {
		lookup.zones = shard_map_zones(&lookup.map);
		walk_init(&lookup.walk, &lookup.map.layout, lookup.zones);
	}
	if (add_rows(&lookup) || flush_rows(&lookup))
		return -1;
	if (call->json)
		json_list_end(lookup.rows);
	return 0;
}

/*
 * Live tables are read whichever store fed them, so without -f, all that matters of the store is
 * whether it has a shard map of this name.
 */
static int look_up(const struct call *call, int (*add_rows)(struct lookup *lookup),
		   int (*look_up_flows)(const struct call *call, const struct service *service))
{
	CLEANUP(state_free_indirect) struct state *state = cli_state(call);
	const struct service *service = state ? state_lookup(state, call->args[0]) : NULL;

	if (!service && cli_previews(call))
		return -1;
	if (service && !service->listener_count)
		return look_up_map(call, service, add_rows);
	if (cli_value(call, "replicas") || cli_flag(call, "null"))
		return service ? fail_usage(call, "--replicas and --null are for shard maps") : -1;
	return look_up_flows(call, cli_previews(call) ? service : NULL);
}

static int run_table(const struct call *call)
{
	return look_up(call, list_slots, flow_table);
}

static int run_locate(const struct call *call)
{
	if (call->file && !strcmp(call->file, "-") && !strcmp(call->args[1], "-"))
		return fail_usage(call, "standard input cannot hold both the file and the keys");
	return look_up(call, locate_keys, flow_locate);
}

#define REPLICAS_OPTION \
	{ "replicas", "N", "The owner and the next backends round the ring: N in all", 0 }

static const struct cli_option table_options[] = { REPLICAS_OPTION, {} };

static const struct cli_option locate_options[] = {
	{ "explain", NULL, "Say why a flow goes where it does", 0 },
	REPLICAS_OPTION,
	KEYS_NULL_OPTION,
	{},
};

COMMAND(table, .name = "table", .arguments = "SERVICE", .summary = "List each slot with its owner",
	.details = "Prints SLOT<tab>OWNER. A shard map's moving slot also has where it is going.",
	.group = GROUP_INSPECT, .order = 2, .min_args = 1, .max_args = 1, .takes_file = true,
	.options = table_options, .run = run_table);

COMMAND(locate, .name = "locate", .arguments = "SERVICE KEY...",
	.summary = "Find the backend of a client or a key",
	.details =
		"Prints KEY<tab>SLOT<tab>BACKEND. For a service that listens, a key is a client's\n"
		"ADDRESS:PORT. A key of - reads a key per line from standard input.",
	.group = GROUP_INSPECT, .order = 3, .min_args = 2, .max_args = ANY_ARGS, .takes_file = true,
	.options = locate_options, .run = run_locate);
