// SPDX-License-Identifier: LGPL-2.1
/* Reaching etcd: members, TLS, users and retries. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "base/address.h"
#include "base/units.h"
#include "state/etcd_client.h"

enum {
	DEFAULT_PORT = 2379,
	CONNECT_MS = 1000,
	REQUEST_MS = 3000,
	PATIENCE_MS = 5000, /* enough for an election, which takes one to two seconds */
	RETRY_MS = 100,
	MAX_REPLY = 256 << 20,
	MAX_PASSWORD = 1 << 20,
};

enum outcome {
	ANSWERED,
	REFUSED,     /* every member would say the same */
	UNREACHABLE, /* another member may do */
	BUSY,	     /* so may this one, in a moment */
	STALE_TOKEN,
};

static const char *environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static int add_member(struct etcd *etcd, const char *text)
{
	uint64_t number = DEFAULT_PORT;
	const char *host, *port;
	size_t length;
	bool v6;

	if (host_port_split(text, &host, &length, &port) || !length ||
	    text[strspn(text, ALNUM "-_.:[]")] ||
	    (port && number_parse(port, 1, UINT16_MAX, &number)))
		return fail("the store's member '%s' is not HOST:PORT", text);
	v6 = memchr(host, ':', length);
	*APPEND(etcd->members, etcd->member_count) = xasprintf(
		"%s%.*s%s:%d", v6 ? "[" : "", (int)length, host, v6 ? "]" : "", (int)number);
	return 0;
}

static int parse_url(struct etcd *etcd, const char *url)
{
	bool secure = !strncmp(url, "etcds://", strlen("etcds://"));
	AUTOFREE char *copy = NULL;
	char *path, *members;

	if (strchr(url, '@'))
		return fail(
			"a user in the store's URL would show in process lists; set SLOTLB_ETCD_USER and SLOTLB_ETCD_PASSWORD_FILE");
	if (!secure && strncmp(url, "etcd://", strlen("etcd://")) != 0)
		return fail("'%s' is not a store, such as etcd://192.0.2.9:2379", url);
	etcd->tls = secure || environment("SLOTLB_ETCD_CACERT") || environment("SLOTLB_ETCD_CERT");
	copy = xstrdup(strstr(url, "//") + 2);
	path = copy;
	members = strsep(&path, "/");
	if (path && strpbrk(path, ", \t\r\n"))
		return fail(
			"the store's prefix '%s' holds a comma or white space; it goes once, after the last member",
			path);
	while (path && *path && path[strlen(path) - 1] == '/')
		path[strlen(path) - 1] = '\0';
	etcd->prefix = xasprintf("/%s/", path && *path ? path : "slotlb");
	for (char *member; (member = strsep(&members, ","));)
		if (add_member(etcd, member))
			return -1;
	return 0;
}

static int read_credentials(struct etcd *etcd)
{
	static const char mark[] = "\xef\xbb\xbf"; /* of byte order, which some editors add */
	const char *user = environment("SLOTLB_ETCD_USER");
	const char *password = environment("SLOTLB_ETCD_PASSWORD");
	const char *path = environment("SLOTLB_ETCD_PASSWORD_FILE");
	CLEANUP(buffer_free) struct buffer file = {};

	if (!user && !password && !path)
		return 0;
	if (!user || !password == !path)
		return fail(
			"set SLOTLB_ETCD_USER, and one of SLOTLB_ETCD_PASSWORD_FILE and SLOTLB_ETCD_PASSWORD");
	if (path && file_read(path, MAX_PASSWORD, &file))
		return fail_within("SLOTLB_ETCD_PASSWORD_FILE");
	if (path) {
		file.data[strcspn(file.data, "\r\n")] = '\0';
		password = file.data + (strncmp(file.data, mark, strlen(mark)) ? 0 : strlen(mark));
	}
	etcd->user = xstrdup(user);
	etcd->password = xstrdup(password);
	return 0;
}

struct etcd *etcd_open(const char *url)
{
	struct etcd *etcd = xcalloc(1, sizeof(*etcd));

	etcd->curl = curl_easy_init();
	etcd->multi = curl_multi_init();
	if (!etcd->curl || !etcd->multi)
		(void)fail("cannot start libcurl");
	else if (!parse_url(etcd, url) && !read_credentials(etcd))
		return etcd;
	etcd_close(etcd);
	return NULL;
}

void etcd_close(struct etcd *etcd)
{
	if (!etcd)
		return;
	etcd_wait_reset(etcd);
	curl_multi_cleanup(etcd->multi);
	curl_easy_cleanup(etcd->curl);
	for (size_t i = 0; i < etcd->member_count; i++)
		free(etcd->members[i]);
	free(etcd->members);
	free(etcd->prefix);
	free(etcd->user);
	free(etcd->password);
	free(etcd->token);
	free(etcd);
}

void etcd_close_indirect(struct etcd **etcd)
{
	etcd_close(*etcd);
}

void etcd_interrupt(struct etcd *etcd)
{
	etcd->interrupted = true;
	curl_multi_wakeup(etcd->multi);
}

bool etcd_is_interrupted(const struct etcd *etcd)
{
	return etcd->interrupted;
}

const char *etcd_prefix(const struct etcd *etcd)
{
	return etcd->prefix;
}

static size_t on_data(char *data, size_t size, size_t count, void *context)
{
	struct buffer *reply = context;

	if (reply->size > MAX_REPLY)
		return 0;
	buffer_add(reply, data, size * count);
	return size * count;
}

static int on_progress(void *etcd, curl_off_t to_get UNUSED, curl_off_t got UNUSED,
		       curl_off_t to_send UNUSED, curl_off_t sent UNUSED)
{
	return etcd_is_interrupted(etcd);
}

static struct curl_slist *make_headers(const struct etcd *etcd)
{
	AUTOFREE char *token = xasprintf("Authorization: %s", etcd->token ? etcd->token : "");
	/* A member that is cut off from its leader then fails at once, and ends its watches. */
	struct curl_slist *headers = curl_slist_append(NULL, "Grpc-Metadata-hasleader: true");

	headers = curl_slist_append(headers, "Content-Type: application/json");
	headers = curl_slist_append(headers, "Expect:");
	return etcd->token ? curl_slist_append(headers, token) : headers;
}

struct curl_slist *etcd_prepare(struct etcd *etcd, CURL *curl, const char *method,
				const json_t *request, struct buffer *reply)
{
	AUTOFREE char *url = xasprintf("%s://%s/v3/%s", etcd->tls ? "https" : "http",
				       etcd->members[etcd->current], method);
	AUTOFREE char *body = json_dumps(request, JSON_COMPACT);
	const char *authority = environment("SLOTLB_ETCD_CACERT");
	struct curl_slist *headers = make_headers(etcd);

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS * (etcd->tls ? 2 : 1));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body ? body : "");
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, etcd);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_SSLCERT, environment("SLOTLB_ETCD_CERT"));
	curl_easy_setopt(curl, CURLOPT_SSLKEY, environment("SLOTLB_ETCD_KEY"));
	if (authority) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, authority);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return headers;
}

static enum outcome judge_error(const struct etcd *etcd, long status, const json_t *reply,
				const char *body)
{
	const char *message = json_string_value(json_object_get(reply, "message"));
	const char *text = message ? message : body ? body : "";

	(void)fail("%s: %.*s (HTTP %ld)", etcd->members[etcd->current],
		   (int)MIN(strcspn(text, "\r\n"), 200), text, status);
	if (etcd->token && (status == 401 || strstr(text, "auth store is old")))
		return STALE_TOKEN;
	if (strstr(text, "user name is empty"))
		(void)fail_within("set SLOTLB_ETCD_USER and SLOTLB_ETCD_PASSWORD_FILE");
	/* A full database has the status of an overloaded one, but waiting does not help it. */
	if (status >= 500 || status == 408 || (status == 429 && !strstr(text, "space exceeded")))
		return BUSY;
	return REFUSED;
}

static enum outcome post(struct etcd *etcd, const char *method, const json_t *request,
			 json_t **reply)
{
	CLEANUP(buffer_free) struct buffer body = {};
	struct curl_slist *headers = etcd_prepare(etcd, etcd->curl, method, request, &body);
	char error[CURL_ERROR_SIZE] = "";
	json_auto_t *tree = NULL;
	long status = 0;
	CURLcode code;

	curl_easy_setopt(etcd->curl, CURLOPT_TIMEOUT_MS, (long)REQUEST_MS);
	curl_easy_setopt(etcd->curl, CURLOPT_ERRORBUFFER, error);
	code = curl_easy_perform(etcd->curl);
	curl_easy_setopt(etcd->curl, CURLOPT_ERRORBUFFER, NULL);
	curl_slist_free_all(headers);
	if (code) {
		(void)fail("%s: %s", etcd->members[etcd->current],
			   *error ? error : curl_easy_strerror(code));
		return code == CURLE_OPERATION_TIMEDOUT ? BUSY : UNREACHABLE;
	}
	curl_easy_getinfo(etcd->curl, CURLINFO_RESPONSE_CODE, &status);
	tree = json_loadb(body.data, body.size, JSON_DISABLE_EOF_CHECK, NULL);
	/* Whatever else answers on this port must not pass for an empty store. */
	if (status != 200 || (!json_object_get(tree, "header") && !json_object_get(tree, "result")))
		return judge_error(etcd, status, tree, body.data);
	*reply = json_incref(tree);
	return ANSWERED;
}

static enum outcome authenticate(struct etcd *etcd)
{
	json_auto_t *request = json_pack("{ssss}", "name", etcd->user, "password", etcd->password);
	json_auto_t *reply = NULL;
	enum outcome outcome = post(etcd, "auth/authenticate", request, &reply);
	const char *token = json_string_value(json_object_get(reply, "token"));

	etcd->token = token ? xstrdup(token) : NULL;
	/* So that directors can be given their user before etcd asks for one. */
	if (outcome == REFUSED && strstr(failure(), "authentication is not enabled"))
		return ANSWERED;
	return outcome;
}

static enum outcome attempt(struct etcd *etcd, const char *method, const json_t *request,
			    json_t **reply)
{
	enum outcome outcome = etcd->user && !etcd->token ? authenticate(etcd) : ANSWERED;

	if (outcome == ANSWERED)
		outcome = post(etcd, method, request, reply);
	if (outcome == STALE_TOKEN) {
		free(etcd->token);
		etcd->token = NULL;
	}
	return outcome;
}

json_t *etcd_call(struct etcd *etcd, const char *method, json_t *request)
{
	int64_t deadline = monotonic_ms() + PATIENCE_MS;
	enum outcome outcome = UNREACHABLE;
	json_t *reply = NULL;
	bool hope = false;

	for (size_t tries = 1; !etcd->interrupted; tries++) {
		outcome = attempt(etcd, method, request, &reply);
		if (outcome == ANSWERED || outcome == REFUSED)
			break;
		hope |= outcome != UNREACHABLE;
		etcd->current = (etcd->current + 1) % etcd->member_count;
		if (tries >= etcd->member_count && (!hope || monotonic_ms() > deadline))
			break;
		if (tries % etcd->member_count == 0)
			usleep(RETRY_MS * 1000);
	}
	json_decref(request);
	if (reply)
		return reply;
	(void)fail_within(outcome == REFUSED ? "etcd refused" : "cannot reach etcd");
	failure_mark(outcome == REFUSED ? FAILURE_REFUSED : FAILURE_UNREACHABLE);
	return NULL;
}
