// SPDX-License-Identifier: GPL-2.0
/*
 * The http and https checks. libcurl gets the socket only once it has connected, so backends that
 * are dead, which is when many attempts are open at once, cost no more than under the tcp check.
 */
#include <stdlib.h>
#include <curl/curl.h>
#include "base/file.h"
#include "base/timer.h"
#include "health/attempt.h"

enum { MAX_BODY = 65536, MAX_SPARES = 128, RECEIVE_BUFFER = 4096 };
/* Authorities are read again after this many intervals, not after libcurl's whole day. */
enum { AUTHORITY_INTERVALS = 30 };

struct transfer {
	SLIST_ENTRY(transfer) next_spare;
	CURL *easy;
	struct web *web;
	struct probe *probe;
	struct buffer body;
	bool seen_enough, has_socket;
	char error[CURL_ERROR_SIZE];
};

/* A multi handle keeps one file of authorities parsed, so each such file gets its own. */
struct web {
	SLIST_ENTRY(web) next;
	char *ca_file; /* empty: the system's */
	CURLM *multi;
	struct event *timer;
	struct curl_slist *anywhere, *headers;
	SLIST_HEAD(, transfer) spares;
	size_t spare_count;
};

static bool has_wanted_body(const struct transfer *transfer)
{
	const char *wanted = transfer->probe->check->body;

	return !wanted || (transfer->body.size && memmem(transfer->body.data, transfer->body.size,
							 wanted, strlen(wanted)));
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
	struct transfer *transfer = context;

	buffer_add(&transfer->body, data, size * count);
	transfer->seen_enough = transfer->body.size >= MAX_BODY;
	return transfer->seen_enough ? 0 : size * count;
}

static void judge(struct transfer *transfer, CURLcode result)
{
	struct probe *probe = transfer->probe;
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	if (result && !transfer->seen_enough)
		probe_fail(probe, "%s",
			   *transfer->error ? transfer->error : curl_easy_strerror(result));
	else if (!check_accepts_status(probe->check, status))
		probe_fail(probe, "status %ld", status);
	else if (!has_wanted_body(transfer))
		probe_fail(probe, "the body lacks '%.80s'", probe->check->body);
	else
		probe_pass(probe);
}

static void on_activity(int fd, short what, void *context)
{
	int events =
		(what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0);
	struct web *web = context;
	struct transfer *transfer;
	CURLMsg *message;
	int left;

	curl_multi_socket_action(web->multi, events ? fd : CURL_SOCKET_TIMEOUT, events, &left);
	while ((message = curl_multi_info_read(web->multi, &left))) {
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		judge(transfer, message->data.result);
	}
}

static int on_interest(CURL *easy, curl_socket_t fd, int wanted, void *web, UNUSED void *unused)
{
	short what =
		(wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
	struct transfer *transfer = NULL;
	struct probe *probe;

	curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
	probe = transfer ? transfer->probe : NULL;
	if (!probe)
		return 0;
	event_del(probe->io);
	if (!what)
		return 0;
	event_assign(probe->io, probe->prober->base, fd, what | EV_PERSIST, on_activity, web);
	return event_add(probe->io, NULL);
}

static int on_new_timeout(UNUSED CURLM *multi, long ms, void *context)
{
	struct web *web = context;

	if (ms < 0)
		event_del(web->timer);
	else
		timer_set(web->timer, ms);
	return 0;
}

static curl_socket_t lend_socket(void *context, UNUSED curlsocktype purpose,
				 UNUSED struct curl_sockaddr *address)
{
	struct transfer *transfer = context;

	if (transfer->has_socket)
		return CURL_SOCKET_BAD;
	transfer->has_socket = true;
	return transfer->probe->fd;
}

static int say_connected(UNUSED void *context, UNUSED curl_socket_t fd, UNUSED curlsocktype purpose)
{
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int keep_socket(UNUSED void *context, UNUSED curl_socket_t fd)
{
	return 0;
}

static struct web *web_new(struct event_base *base)
{
	struct web *web = xcalloc(1, sizeof(*web));

	curl_global_init(CURL_GLOBAL_DEFAULT);
	web->multi = curl_multi_init();
	web->timer = evtimer_new(base, on_activity, web);
	/* An address in place of every host, so that libcurl looks up no name. It is never used. */
	web->anywhere = curl_slist_append(NULL, "::127.0.0.1:");
	web->headers = curl_slist_append(NULL, "Connection: close");
	if (!web->multi || !web->timer || !web->anywhere || !web->headers)
		abort();
	curl_multi_setopt(web->multi, CURLMOPT_SOCKETFUNCTION, on_interest);
	curl_multi_setopt(web->multi, CURLMOPT_SOCKETDATA, web);
	curl_multi_setopt(web->multi, CURLMOPT_TIMERFUNCTION, on_new_timeout);
	curl_multi_setopt(web->multi, CURLMOPT_TIMERDATA, web);
	curl_multi_setopt(web->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
	return web;
}

static struct web *web_for(struct prober *prober, const char *ca_file)
{
	struct web *web;

	SLIST_FOREACH(web, &prober->webs, next)
	if (!strcmp(web->ca_file, ca_file))
		return web;
	web = web_new(prober->base);
	web->ca_file = xstrdup(ca_file);
	SLIST_INSERT_HEAD(&prober->webs, web, next);
	return web;
}

static void transfer_free(struct transfer *transfer)
{
	curl_easy_cleanup(transfer->easy);
	free(transfer);
}

static void web_free(struct web *web)
{
	for (struct transfer *next, *spare = SLIST_FIRST(&web->spares); spare; spare = next) {
		next = SLIST_NEXT(spare, next_spare);
		transfer_free(spare);
	}
	curl_multi_cleanup(web->multi);
	event_free(web->timer);
	curl_slist_free_all(web->anywhere);
	curl_slist_free_all(web->headers);
	free(web->ca_file);
	free(web);
}

void webs_free(struct prober *prober)
{
	for (struct web *next, *web = SLIST_FIRST(&prober->webs); web; web = next) {
		next = SLIST_NEXT(web, next);
		web_free(web);
	}
}

static struct transfer *transfer_new(struct web *web)
{
	struct transfer *transfer = xcalloc(1, sizeof(*transfer));
	CURL *easy = transfer->easy = curl_easy_init();

	if (!easy)
		abort();
	transfer->web = web;
	if (*web->ca_file)
		curl_easy_setopt(easy, CURLOPT_CAINFO, web->ca_file);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, lend_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, say_connected);
	curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, keep_socket);
	curl_easy_setopt(easy, CURLOPT_CONNECT_TO, web->anywhere);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, web->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "slotlb-check/" SLOTLB_VERSION);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_PROXY, "");
	curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_NODELAY, 0L);
	/* Each attempt is to reach its own backend, and to see its certificate. */
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
	/* With a directory as well, libcurl parses the whole bundle again for each connection. */
	curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	return transfer;
}

static struct transfer *transfer_take(struct web *web)
{
	struct transfer *transfer = SLIST_FIRST(&web->spares);

	if (!transfer)
		return transfer_new(web);
	SLIST_REMOVE_HEAD(&web->spares, next_spare);
	web->spare_count--;
	transfer->seen_enough = transfer->has_socket = false;
	return transfer;
}

static void aim(CURL *easy, const struct probe *probe)
{
	const struct probe_target *target = &probe->target;
	const struct check *check = probe->check;
	struct address_text address =
		ip_text(target->way == PROBE_DIRECT ? &probe->address : &target->service);
	const char *host = check->host ?: probe->host ?: address.s;
	bool ipv6 = strchr(host, ':');
	AUTOFREE char *url =
		xasprintf("%s://%s%s%s:%u%s", check_kind_names[check->kind], ipv6 ? "[" : "", host,
			  ipv6 ? "]" : "", target->port, check->path ?: "/");

	curl_easy_setopt(easy, CURLOPT_URL, url);
	if (check->kind != CHECK_HTTPS)
		return;
	curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT,
			 (long)DIV_ROUND_UP(AUTHORITY_INTERVALS * check->interval_ms, 1000));
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, check->insecure ? 0L : 1L);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, check->insecure ? 0L : 2L);
}

static void on_connected(UNUSED int fd, UNUSED short what, void *context)
{
	struct probe *probe = context;
	struct web *web;

	if (!probe_is_connected(probe))
		return;
	web = web_for(probe->prober, probe->check->ca_file ?: "");
	probe->transfer = transfer_take(web);
	probe->transfer->probe = probe;
	aim(probe->transfer->easy, probe);
	curl_multi_add_handle(web->multi, probe->transfer->easy);
}

static void start(struct probe *probe)
{
	if (probe_connect(probe, SOCK_STREAM))
		probe_await(probe, EV_WRITE, on_connected);
}

static void stop(struct probe *probe)
{
	struct transfer *transfer = probe->transfer;
	struct web *web;

	if (!transfer)
		return;
	web = transfer->web;
	transfer->probe = NULL;
	probe->transfer = NULL;
	curl_multi_remove_handle(web->multi, transfer->easy);
	buffer_free(&transfer->body);
	if (web->spare_count == MAX_SPARES) {
		transfer_free(transfer);
		return;
	}
	SLIST_INSERT_HEAD(&web->spares, transfer, next_spare);
	web->spare_count++;
}

const struct probe_kind probe_http = { .start = start, .stop = stop };
