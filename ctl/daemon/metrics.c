// SPDX-License-Identifier: GPL-2.0
#include "daemon/metrics.h"

#include <errno.h>
#include <stdlib.h>
#include <event2/http.h>
#include <event2/listener.h>
#include "base/socket.h"

enum {
	/* However often it is scraped, the page takes at most a tenth of the loop's time. */
	PAGE_SHARE = 10,
	QUICK_PAGE_MS = 5,
	MAX_HEADERS = 8192,
	CLIENT_TIMEOUT_S = 10,
};

struct metrics {
	struct daemon *daemon;
	struct evhttp *server;
	struct evbuffer *page;
	int64_t good_until_ms;
};

static int refresh(struct metrics *metrics)
{
	int64_t start = monotonic_ms(), used = processor_ms(), took;

	if (start < metrics->good_until_ms)
		return 0;
	/* Replies that are still being sent keep the old one alive. */
	evbuffer_free(metrics->page);
	metrics->page = evbuffer_new();
	if (metrics_write(metrics->daemon, metrics->page))
		return -1;
	took = processor_ms() - used;
	metrics->good_until_ms = took > QUICK_PAGE_MS ? start + PAGE_SHARE * took : 0;
	return 0;
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct metrics *metrics = context;

	if (refresh(metrics)) {
		report("error: cannot gather the metrics: %s", failure());
		evhttp_send_error(request, HTTP_INTERNAL, NULL);
		return;
	}
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request),
					      metrics->page);
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

struct metrics *metrics_serve(struct daemon *daemon, const struct endpoint *address)
{
	union socket_address at = socket_address(&address->address, address->port);
	struct evconnlistener *listener = evconnlistener_new_bind(
		daemon->base, NULL, NULL,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1, &at.any,
		sizeof(at));
	struct metrics *metrics;

	if (!listener) {
		(void)fail_errno(errno, "cannot serve metrics on %s", endpoint_text(address).s);
		return NULL;
	}
	metrics = xcalloc(1, sizeof(*metrics));
	*metrics = (struct metrics){ daemon, evhttp_new(daemon->base), evbuffer_new(), 0 };
	if (!metrics->server || !evhttp_bind_listener(metrics->server, listener))
		abort();
	evhttp_set_allowed_methods(metrics->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(metrics->server, MAX_HEADERS);
	evhttp_set_max_body_size(metrics->server, 0);
	evhttp_set_timeout(metrics->server, CLIENT_TIMEOUT_S);
	evhttp_set_cb(metrics->server, "/metrics", on_request, metrics);
	return metrics;
}

void metrics_stop(struct metrics *metrics)
{
	if (!metrics)
		return;
	evhttp_free(metrics->server);
	evbuffer_free(metrics->page);
	free(metrics);
}
