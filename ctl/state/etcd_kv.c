// SPDX-License-Identifier: LGPL-2.1
/* etcd's requests and replies: ranges and transactions. */
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include "state/etcd_client.h"

enum { PAGE_KEYS = 500 };

static json_t *base64(const void *data, size_t size)
{
	size_t room = 4 * DIV_ROUND_UP(size, 3) + 1;
	AUTOFREE char *text = xcalloc(room, 1);

	b64_ntop(data, size, text, room);
	return json_string_nocheck(text);
}

int etcd_bytes(const json_t *object, const char *field, struct buffer *bytes)
{
	const json_t *text = json_object_get(object, field);
	size_t room = json_string_length(text);
	char *end = buffer_reserve(bytes, room);
	int size = room ? b64_pton(json_string_value(text), (unsigned char *)end, room) : 0;

	if (size < 0)
		return fail("etcd sent a %s that is not Base64", field);
	bytes->size += size;
	end[size] = '\0';
	return 0;
}

int64_t etcd_number(const json_t *object, const char *field)
{
	const json_t *value = json_object_get(object, field);

	return json_is_string(value) ? strtoll(json_string_value(value), NULL, 10) :
				       json_integer_value(value);
}

int64_t etcd_revision(const json_t *reply)
{
	return etcd_number(json_object_get(reply, "header"), "revision");
}

static void set_number(json_t *object, const char *field, int64_t number)
{
	json_object_set_new(object, field, json_sprintf("%lld", (long long)number));
}

json_t *etcd_range(const struct etcd *etcd, const char *key)
{
	AUTOFREE char *full = xasprintf("%s%s", etcd->prefix, key);
	size_t length = strlen(full);
	json_t *range = json_pack("{so}", "key", base64(full, length));

	if (full[length - 1]++ == '/')
		json_object_set_new(range, "range_end", base64(full, length));
	return range;
}

json_t *etcd_op_get(const struct etcd *etcd, const char *key, int64_t revision)
{
	json_t *range = etcd_range(etcd, key);

	set_number(range, "revision", revision);
	return json_pack("{so}", "request_range", range);
}

json_t *etcd_op_put(const struct etcd *etcd, const char *key, const void *value, size_t size,
		    int64_t lease)
{
	json_t *put = etcd_range(etcd, key);

	json_object_set_new(put, "value", base64(value, size));
	set_number(put, "lease", lease);
	return json_pack("{so}", "request_put", put);
}

json_t *etcd_op_delete(const struct etcd *etcd, const char *key)
{
	return json_pack("{so}", "request_delete_range", etcd_range(etcd, key));
}

json_t *etcd_commit(struct etcd *etcd, json_t *ops)
{
	return etcd_call(etcd, "kv/txn", json_pack("{sO}", "success", ops));
}

json_t *etcd_commit_if(struct etcd *etcd, json_t *ops, const char *key, int64_t revision)
{
	json_t *compare = etcd_range(etcd, key);

	json_object_update_new(compare, json_pack("{ssss}", "target", "MOD", "result", "EQUAL"));
	set_number(compare, "mod_revision", revision);
	return etcd_call(etcd, "kv/txn", json_pack("{s[o]sO}", "compare", compare, "success", ops));
}

int etcd_list(struct etcd *etcd, const char *directory, bool keys_only,
	      int (*each)(void *context, const char *name, const json_t *pair), void *context)
{
	json_auto_t *range = etcd_range(etcd, directory);
	size_t skip = strlen(etcd->prefix) + strlen(directory);
	CLEANUP(buffer_free) struct buffer key = {};

	json_object_set(range, "keys_only", json_boolean(keys_only));
	set_number(range, "limit", PAGE_KEYS);
	for (;;) {
		json_auto_t *page = etcd_call(etcd, "kv/range", json_incref(range));
		const json_t *pair;
		size_t i;

		json_array_foreach(json_object_get(page, "kvs"), i, pair) {
			key.size = 0;
			if (etcd_bytes(pair, "key", &key) ||
			    each(context, key.data + MIN(skip, key.size), pair))
				return -1;
		}
		if (!i || !json_is_true(json_object_get(page, "more")))
			return page ? 0 : -1;
		if (!etcd_number(range, "revision"))
			set_number(range, "revision", etcd_revision(page));
		/* With its terminator, the last key becomes the least that follows it. */
		json_object_set_new(range, "key", base64(key.data, key.size + 1));
	}
}
