// SPDX-License-Identifier: GPL-2.0
/* follow: keeps a file, which clients load, at a shard map's latest epoch. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "cli/output.h"
#include "cli/source.h"
#include "state/codec.h"
#include "state/document.h"

enum { RETRY_MS = 1000 };

/* Anyone may read the file, and these, of no use to clients, may hold passwords. */
static void drop_commands(json_t *map)
{
	json_object_del(map, "check");
	json_object_del(map, "promote-hook");
}

static int write_map(const struct call *call, const struct service *map)
{
	json_t *item = service_encode(map, FORM_CONFIG);
	json_auto_t *root = json_pack("{s[o]}", "services", item);
	json_int_t epoch = json_integer_value(json_object_get(item, "epoch"));
	const char *path = call->args[1];
	bool is_new = access(path, F_OK);
	AUTOFREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	drop_commands(item);
	drop_commands(json_object_get(json_object_get(item, "migration"), "target"));
	if (!out || (document_write(root, out) | fclose(out)) || file_replace(path, text, size))
		return -1;
	if (is_new && chmod(path, 0644))
		return fail_errno(errno, "cannot make '%s' readable", path);
	if (call->json)
		print_json(json_pack("{sssI}", "map", map->name, "epoch", epoch));
	else
		printf("%s\t%lld\n", map->name, epoch);
	fflush(stdout);
	return 0;
}

static int refresh(const struct call *call, struct store *store, uint64_t *stamp)
{
	CLEANUP(state_free_indirect) struct state *state = store_read(store);
	const struct service *map = state ? state_lookup(state, call->args[0]) : NULL;
	uint64_t latest;

	if (!map)
		return -1;
	if (map->listener_count)
		return fail("'%s' is not a shard map", map->name);
	latest = state_stamp(state, state_find(state, map->name));
	if (latest != *stamp && write_map(call, map))
		return -1;
	*stamp = latest;
	return 0;
}

static int run_follow(const struct call *call)
{
	CLEANUP(store_close_indirect) struct store *store = cli_store(call);
	struct pollfd watch = { .events = POLLIN };
	uint64_t stamp = 0;

	if (!store)
		return -1;
	store_keep_copy(store, call->args[1]);
	watch.fd = store_watch(store);
	if (watch.fd < 0 || refresh(call, store, &stamp))
		return -1;
	/* From here on a failure leaves the clients the last map that was good. */
	for (bool failing = false;;) {
		bool failed;

		if (poll(&watch, 1, failing ? RETRY_MS : -1) > 0 && !store_watch_clear(store))
			continue;
		failed = refresh(call, store, &stamp);
		if (failed && !failing)
			report("%s; '%s' stays as it is", failure(), call->args[1]);
		failing = failed;
	}
}

COMMAND(follow, .name = "follow", .arguments = "MAP FILE",
	.summary = "Keep a file at a shard map's latest epoch",
	.details =
		"It runs until stopped, and prints MAP<tab>EPOCH each time that it replaces FILE.",
	.group = GROUP_SHARDS, .order = 9, .min_args = 2, .max_args = 2, .run = run_follow);
