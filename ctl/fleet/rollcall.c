// SPDX-License-Identifier: GPL-2.0
#include "fleet/rollcall.h"

#include <stdlib.h>
#include <string.h>
#include "fleet/reporter.h"

static int merge_value(json_t *object, const json_t *pair)
{
	CLEANUP(buffer_free) struct buffer text = {};

	if (etcd_bytes(pair, "value", &text))
		return -1;
	if (json_object_update_new(object, json_loadb(text.data, text.size, 0, NULL)))
		return fail("a director's report in etcd is not a JSON object");
	return 0;
}

static int add_director(void *rollcall, const char *key, const json_t *pair)
{
	size_t length = strcspn(key, "/");
	json_t *report = json_object_getn(rollcall, key, length);

	if (!report) {
		report = json_pack("{sb}", "answers", false);
		if (json_object_setn_new(rollcall, key, length, report))
			return fail("a director's name in etcd is not UTF-8");
	}
	if (!strcmp(key + length, STATUS_KEY))
		json_object_update_new(report, json_pack("{sb}", "answers", true));
	return merge_value(report, pair);
}

json_t *rollcall_read(struct etcd *etcd)
{
	json_auto_t *rollcall = json_object();

	return etcd_list(etcd, DIRECTORS_KEY, false, add_director, rollcall) ?
		       NULL :
		       json_incref(rollcall);
}

static int add_bucket(void *rollcall, const char *key, const json_t *pair)
{
	json_t *report = json_object_getn(rollcall, key, strcspn(key, "/"));

	if (!rollcall_answers(report))
		return 0;
	if (!json_object_get(report, "tables"))
		json_object_set_new(report, "tables", json_object());
	return merge_value(json_object_get(report, "tables"), pair);
}

int rollcall_add_tables(struct etcd *etcd, json_t *rollcall)
{
	return etcd_list(etcd, TABLES_KEY, false, add_bucket, rollcall);
}

int rollcall_forget(struct etcd *etcd, const char *name)
{
	AUTOFREE char *key = xasprintf(DIRECTORS_KEY "%s", name);
	AUTOFREE char *status = xasprintf("%s" STATUS_KEY, key);
	json_auto_t *ops = NULL, *reply = NULL;
	json_t *deleted = NULL;

	if (!*name || strchr(name, '/'))
		return fail("'%s' is not the name of a director", name);
	ops = json_pack("[o]", etcd_op_delete(etcd, key));
	reply = etcd_commit_if(etcd, ops, status, 0);
	if (!reply)
		return -1;
	if (json_unpack(reply, "{s[{so}]}", "responses", "response_delete_range", &deleted))
		return fail("director '%s' still answers; stop its controller first", name);
	return etcd_number(deleted, "deleted") > 0;
}

bool rollcall_answers(const json_t *report)
{
	return json_is_true(json_object_get(report, "answers"));
}

/* Only its own word counts: one that fell silent before the order came still has its routes. */
bool rollcall_is_drained(const json_t *report)
{
	return json_is_true(json_object_get(report, "drained"));
}

bool rollcall_has_reached(const json_t *report, const struct state *latest, uint64_t revision)
{
	const char *origin = json_string_value(json_object_get(report, "origin"));
	struct write_id taken = { origin ? strtoull(origin, NULL, 16) : 0,
				  etcd_number(report, "revision"), etcd_number(report, "mark") };

	if (!state_origin(latest))
		return !taken.origin;
	return taken.revision >= revision && state_follows_write(latest, taken);
}
