// SPDX-License-Identifier: GPL-2.0
/*
 * A file is refused with its line, or else it survives the whole round: applied, stored, read back
 * and exported, after which applying the export changes nothing. Its maps can be looked up in.
 */
#include "fuzz/fuzz.h"
#include "placement/walk.h"
#include "state/config.h"
#include "state/document.h"
#include "state/shard_map.h"
#include "state/snapshot.h"

static struct state *stored_and_read(const struct state *state)
{
	struct buffer text = {};

	state_format(state, &text);
	return state_parse(&text);
}

static struct state *exported_and_read(struct state *state)
{
	json_auto_t *root = config_export(state);
	AUTOFREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert(root && !document_write(root, out));
	fclose(out);
	return config_parse("export", text, size);
}

static void look_up(const struct service *service, const uint8_t *key, size_t size)
{
	CLEANUP(shard_map_free) struct shard_map map = {};
	CLEANUP(walk_free) struct walk walk = {};
	AUTOFREE uint16_t *zones = NULL;
	uint64_t turn = 0;
	uint16_t picks[3];
	uint32_t cell;

	if (service->listener_count || shard_map_init(&map, service))
		return;
	zones = shard_map_zones(&map);
	walk_init(&walk, &map.layout, zones);
	cell = layout_place(&map.layout, key, size, &turn).cell;
	if (walk_replicas(&walk, cell, picks, ARRAY_SIZE(picks)))
		assert(picks[0] == map.layout.owners[cell] && picks[0] < map.backend_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(state_free_indirect)
	struct state *config = config_parse("f", (const char *)data, size);
	CLEANUP(state_free_indirect) struct state *applied = state_new();
	CLEANUP(state_free_indirect) struct state *stored = NULL;
	CLEANUP(state_free_indirect) struct state *exported = NULL;

	if (!config) {
		assert(!strncmp(failure(), "f:", 2) && strtol(failure() + 2, NULL, 10) > 0);
		return 0;
	}
	for (size_t i = 0; i < state_count(config); i++)
		look_up(state_service(config, i), data, size);
	if (config_preview(applied, &(struct config_merge){ .config = config }))
		return 0;
	stored = stored_and_read(applied);
	assert(stored);
	exported = exported_and_read(stored);
	assert(exported);
	assert(!config_preview(stored,
			       &(struct config_merge){ .config = exported, .prune = true }));
	assert(!stored->changed);
	return 0;
}
