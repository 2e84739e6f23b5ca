// SPDX-License-Identifier: LGPL-2.1
/* One backend: its identity, and the settings that each has. */
#include <ctype.h>
#include <xxhash.h>
#include "base/units.h"
#include "state/setting.h"

/* A last label that is all digits makes it a mistyped address, not a name (RFC 1123). */
static bool is_host_name(const char *text)
{
	size_t length = strspn(text, ALNUM "_-.");
	const char *dot = memrchr(text, '.', length);
	const char *label = dot ? dot + 1 : text;

	if (!isalnum((unsigned char)*text) || length > HOST_SIZE - sizeof(":65535"))
		return false;
	if (text[length] && (text[length] != ':' || strchr(text + length + 1, ':')))
		return false;
	return label == text + length || label + strspn(label, "0123456789") < text + length;
}

bool backend_has_host_name(const struct backend *backend)
{
	return backend->written && is_host_name(backend->written);
}

/* A name stands for an address in the discard prefix (RFC 6666), so identity has one form. */
static int parse_host_name(const char *text, struct backend *backend)
{
	const char *colon = strchrnul(text, ':');
	size_t length = colon - text;
	char lower[HOST_SIZE];
	uint64_t port = 0;

	if (*colon && number_parse(colon + 1, 1, UINT16_MAX, &port))
		return fail_within("the port of '%s'", text);
	for (size_t i = 0; i < length; i++)
		lower[i] = (char)tolower((unsigned char)text[i]);
	backend->address = (struct slotlb_ip){ .byte = { 1 } };
	backend->address.half[1] = htobe64(XXH64(lower, length, 0));
	backend->port = port;
	return 0;
}

static int parse_endpoint(const char *text, struct backend *backend)
{
	struct endpoint endpoint;

	if (endpoint_parse(text, &endpoint))
		return -1;
	if (!ip_is_unicast(&endpoint.address))
		return fail("'%s' is not the address of one host", text);
	backend->address = endpoint.address;
	backend->port = endpoint.port;
	return 0;
}

int backend_parse_address(const struct service *service, const char *text, struct backend *backend)
{
	bool map = !service->listener_count;

	if (strlen(text) >= HOST_SIZE)
		return fail("'%.80s...' is too long for an address", text);
	if (map && is_host_name(text) ? parse_host_name(text, backend) :
					parse_endpoint(text, backend))
		return -1;
	if (!map && backend->port)
		return fail(
			"'%s' has a port, but packets keep the port that the client used; give the address alone",
			text);
	backend->written = map ? xstrdup(text) : NULL;
	return 0;
}

struct host_text backend_text(const struct backend *backend)
{
	struct host_text text;

	snprintf(text.s, sizeof(text.s), "%s",
		 backend->written ? backend->written : ip_text(&backend->address).s);
	return text;
}

int backend_compare(const struct backend *a, const struct backend *b)
{
	int order = ip_compare(&a->address, &b->address);

	return order ? order : a->port - b->port;
}

int backend_compare_indirect(const void *a, const void *b)
{
	return backend_compare(*(const struct backend *const *)a,
			       *(const struct backend *const *)b);
}

static int parse_name(void *target, const json_t *value)
{
	AUTOFREE char *text = value_copy(value);

	if (!text)
		return -1;
	if (strlen(text) >= NAME_SIZE)
		return fail("'%.80s' is longer than %d bytes", text, NAME_SIZE - 1);
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			return fail("'%s' holds a control character", text);
	snprintf(((struct backend *)target)->name, NAME_SIZE, "%s", text);
	return 0;
}

static json_t *format_name(const void *target)
{
	const struct backend *backend = target;

	return *backend->name ? json_string(backend->name) : NULL;
}

static int parse_weight(void *target, const json_t *value)
{
	return value_count(value, 0, MAX_WEIGHT, &((struct backend *)target)->weight);
}

static json_t *format_weight(const void *target)
{
	const struct backend *backend = target;

	return backend->weight != 1 ? json_integer(backend->weight) : NULL;
}

static int parse_drained(void *target, const json_t *value)
{
	return value_bool(value, &((struct backend *)target)->drained);
}

static json_t *format_drained(const void *target)
{
	return ((const struct backend *)target)->drained ? json_true() : NULL;
}

static json_t *format_address(const void *target)
{
	return json_string_nocheck(backend_text(target).s);
}

const struct setting core_backend_settings[] = {
	{ "address", .parse = setting_skip, .format = format_address },
	{ "name", "NAME", "A name that commands accept in place of the address",
	  .parse = parse_name, .format = format_name, .verbatim = true },
	{ "weight", "WEIGHT", "Its share of the slots, 0 to 65535 (1)", .parse = parse_weight,
	  .format = format_weight },
	{ "drained", .parse = parse_drained, .format = format_drained, .stored_only = true },
	{},
};
