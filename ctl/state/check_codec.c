// SPDX-License-Identifier: LGPL-2.1
#include "state/check_codec.h"

#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#define WEB (1U << CHECK_HTTP | 1U << CHECK_HTTPS)

static const struct setting *const tables[] = { check_fields, NULL };

/* The keys that only some kinds take. */
static const struct {
	const char *key;
	unsigned int kinds;
} special_keys[] = {
	{ "host", WEB },
	{ "path", WEB },
	{ "status", WEB },
	{ "body", WEB },
	{ "ca-file", 1U << CHECK_HTTPS },
	{ "insecure", 1U << CHECK_HTTPS },
	{ "query", 1U << CHECK_DNS },
	{ "record", 1U << CHECK_DNS },
	{ "command", 1U << CHECK_EXEC },
	{ "target", ~(1U << CHECK_EXEC) },
};

static int set_part(json_t *mapping, const char *key, const char *text, size_t length)
{
	if (!length)
		return 0;
	if (!value_is_absent(json_object_get(mapping, key)))
		return fail("both the URL and '%s' give the %s", key, key);
	return json_object_set_new(mapping, key, json_stringn_nocheck(text, length));
}

/* KIND[://[HOST][:PORT][/PATH]]. URL libraries refuse the usual case, which has no host. */
static int expand_url(json_t *mapping, const char *url)
{
	size_t length = strcspn(url, ":");
	const char *rest = url + length, *host, *port, *path;
	bool dns = length == strlen("dns") && !strncasecmp(url, "dns", length);

	if (set_part(mapping, "kind", url, length))
		return -1;
	if (!*rest)
		return 0;
	if (strncmp(rest, "://", strlen("://")) != 0)
		return fail("'%s' is neither a kind of check nor a URL such as tcp://:80", url);
	host = rest + strlen("://");
	path = host + strcspn(host, "/");
	if (memchr(host, '@', path - host))
		return fail("a URL cannot have a user or a password");
	port = memrchr(host, ':', path - host);
	if (!port || memchr(port, ']', path - port))
		port = path;
	length = port - host;
	if (length > 2 && *host == '[' && host[length - 1] == ']') {
		host++;
		length -= 2;
	}
	port += port < path;
	if (set_part(mapping, "host", host, length) || set_part(mapping, "port", port, path - port))
		return -1;
	if (dns && *path)
		return set_part(mapping, "query", path + 1, strlen(path + 1));
	return strcmp(path, "/") != 0 ? set_part(mapping, "path", path, strlen(path)) : 0;
}

static json_t *as_mapping(const json_t *value)
{
	json_auto_t *mapping = json_is_object(value) ? json_copy((json_t *)value) : json_object();
	const json_t *url = json_is_object(value) ? json_object_get(value, "url") : value;

	if (!value_is_absent(url) && (!value_text(url) || expand_url(mapping, value_text(url))))
		return NULL;
	return json_incref(mapping);
}

static int vet(const struct check *check, const json_t *mapping)
{
	if (value_is_absent(json_object_get(mapping, "kind")))
		return fail("give it a `kind` (tcp, http, https, dns or exec) or a `url`");
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++) {
		const json_t *value = json_object_get(mapping, special_keys[i].key);

		if (value_is_absent(value) || special_keys[i].kinds & 1U << check->kind)
			continue;
		value_blame(value);
		return fail("a check of kind %s takes no %s", check_kind_names[check->kind],
			    special_keys[i].key);
	}
	if (check->kind == CHECK_EXEC && (!check->word_count || !*check->command[0]))
		return fail("kind exec needs a `command`: [PROGRAM, ARGUMENT, ...]");
	return check->record && !check->query ? fail("`record` needs a `query`") : 0;
}

/* The parts of a URL are gone by the time that the caller looks for the line of an error. */
static void blame_only_given(const json_t *value)
{
	const json_t *blamed = value_take_blame(), *member;
	const char *key;

	json_object_foreach((json_t *)value, key, member)
		if (member == blamed)
			value_blame(member);
}

struct check *check_decode(const json_t *value)
{
	struct check *check = xmemdup(&check_defaults, sizeof(*check));
	json_auto_t *mapping = as_mapping(value), *plain = NULL;
	AUTOFREE char *text = NULL;

	if (!mapping || settings_parse(tables, check, mapping, FORM_CONFIG) ||
	    vet(check, mapping)) {
		blame_only_given(value);
		check_release(check);
		return NULL;
	}
	plain = settings_format(tables, check, FORM_CONFIG);
	text = json_dumps(plain, JSON_COMPACT);
	check->identity = XXH3_64bits(text, strlen(text));
	return check;
}

json_t *check_encode(const struct check *check)
{
	json_auto_t *mapping = settings_format(tables, check, FORM_CONFIG);
	size_t parts = !!check->host + !!check->port + !!check->path + !!check->query;
	const char *kind = check_kind_names[check->kind];

	/* A URL only where reading it gives the same check again. */
	if (json_object_size(mapping) > 1 + parts || (check->host && strchr(check->host, ':')) ||
	    (check->path && !strcmp(check->path, "/")))
		return json_incref(mapping);
	if (!parts)
		return json_string(kind);
	/* With no digits of precision, port 0 is the empty string. */
	return json_sprintf("%s://%s%s%.0u%s%s", kind, check->host ?: "", check->port ? ":" : "",
			    check->port, check->query ? "/" : "",
			    check->query	?:
				    check->path ?:
						  "");
}
