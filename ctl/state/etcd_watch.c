// SPDX-License-Identifier: LGPL-2.1
/* Waiting for a key in etcd to change. */
#include <string.h>
#include "state/etcd_client.h"

enum { WATCH_RETRY_MS = 200 };

void etcd_wait_reset(struct etcd *etcd)
{
	if (etcd->watch)
		curl_multi_remove_handle(etcd->multi, etcd->watch);
	curl_easy_cleanup(etcd->watch);
	curl_slist_free_all(etcd->watch_headers);
	buffer_free(&etcd->events);
	etcd->watch = NULL;
	etcd->watch_headers = NULL;
}

/*
 * A watch starts from the present, and its first message, that it exists, counts as a change. So
 * the caller reads once more, nothing falls between, and no compaction can outrun the start.
 */
static void open_watch(struct etcd *etcd, const char *key)
{
	json_auto_t *request = json_pack("{so}", "create_request", etcd_range(etcd, key));

	etcd->watch = curl_easy_init();
	etcd->watch_member = etcd->current;
	etcd->watch_headers = etcd_prepare(etcd, etcd->watch, "watch", request, &etcd->events);
	curl_multi_add_handle(etcd->multi, etcd->watch);
}

bool etcd_wait(struct etcd *etcd, const char *key, int ms)
{
	int64_t deadline = monotonic_ms() + ms;
	int running = 0;

	/* Calls move on from a member that fails them, whose watch would then fall silent. */
	if (etcd->watch_member != etcd->current)
		etcd_wait_reset(etcd);
	if (!etcd->watch)
		open_watch(etcd, key);
	while (!etcd->interrupted && (ms = (int)(deadline - monotonic_ms())) > 0) {
		curl_multi_perform(etcd->multi, &running);
		if (!running || (etcd->events.size && strstr(etcd->events.data, "\"canceled\""))) {
			etcd_wait_reset(etcd);
			curl_multi_poll(etcd->multi, NULL, 0, WATCH_RETRY_MS, NULL);
			return true;
		}
		if (etcd->events.size) {
			etcd->events.size = 0;
			return true;
		}
		curl_multi_poll(etcd->multi, NULL, 0, ms, NULL);
	}
	return false;
}
