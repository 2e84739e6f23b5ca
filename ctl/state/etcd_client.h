/* SPDX-License-Identifier: LGPL-2.1 */
/* The inside of an etcd client. */
#ifndef SLOTLB_STATE_ETCD_CLIENT_H
#define SLOTLB_STATE_ETCD_CLIENT_H

#include <curl/curl.h>
#include <stdatomic.h>
#include "state/etcd.h"

struct etcd {
	char **members; /* HOST:PORT */
	size_t member_count, current;
	char *prefix;
	bool tls;
	char *user, *password, *token;
	CURL *curl;
	atomic_bool interrupted;

	CURLM *multi;
	CURL *watch;
	struct curl_slist *watch_headers;
	size_t watch_member;
	struct buffer events;
};

/* Sets up a POST to the current member. The caller frees the headers once it is over. */
struct curl_slist *etcd_prepare(struct etcd *etcd, CURL *curl, const char *method,
				const json_t *request, struct buffer *reply);

#endif
