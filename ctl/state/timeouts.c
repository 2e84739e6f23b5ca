// SPDX-License-Identifier: LGPL-2.1
/* The settings idle-timeout, udp-idle-timeout, affinity-timeout and drain-timeout. */
#include "state/timeouts.h"

#include "base/units.h"
#include "state/setting.h"

enum {
	/* Above Linux's first keep-alive probe at 2h, and the 2h4m of RFC 5382. */
	DEFAULT_TCP_IDLE_MS = (2 * 60 + 15) * 60 * 1000,
	DEFAULT_UDP_IDLE_MS = 30 * 1000,
	DEFAULT_AFFINITY_MS = 5 * 60 * 1000,
	DEFAULT_TCP_DRAIN_MS = 60 * 60 * 1000,
	DEFAULT_UDP_DRAIN_MS = 5 * 60 * 1000,
	MAX_TIMEOUT_MS = 7 * 24 * 60 * 60 * 1000,
};

static int64_t get_or_default(int64_t ms, int64_t default_ms)
{
	return ms == TIMEOUT_UNSET ? default_ms : ms;
}

bool service_exempts_stateless_ports(const struct service *service)
{
	return get_or_default(service->udp_idle_ms, service->idle_ms) == TIMEOUT_UNSET &&
	       service->affinity_ms <= 0;
}

static bool has_tracked_udp(const struct service *service)
{
	for (size_t i = 0; i < service->listener_count; i++) {
		const struct listener *listener = &service->listeners[i];

		if (listener->protocol == IPPROTO_UDP &&
		    !(service_exempts_stateless_ports(service) &&
		      slotlb_is_stateless_port(listener->port)))
			return true;
	}
	return false;
}

/* `idle-timeout: 0` asks for changes that apply at once, so it turns the default off. */
static int64_t get_affinity_ms(const struct service *service)
{
	if (service->hash != HASH_SOURCE ||
	    !(service_has_protocol(service, IPPROTO_TCP) || has_tracked_udp(service)))
		return 0;
	return get_or_default(service->affinity_ms, service->idle_ms ? DEFAULT_AFFINITY_MS : 0);
}

/* A connection that lost its record before its client did would leave the client's backend. */
static int64_t get_tcp_idle_ms(const struct service *service)
{
	if (!service_has_protocol(service, IPPROTO_TCP))
		return 0;
	return MAX(get_or_default(service->idle_ms, DEFAULT_TCP_IDLE_MS), get_affinity_ms(service));
}

static int64_t get_udp_idle_ms(const struct service *service)
{
	if (service->hash == HASH_ROUND_ROBIN || !has_tracked_udp(service))
		return 0;
	return get_or_default(service->udp_idle_ms,
			      get_or_default(service->idle_ms, DEFAULT_UDP_IDLE_MS));
}

int64_t service_get_timeout_ms(const struct service *service, enum slotlb_class class)
{
	if (class == SLOTLB_CLASS_TCP)
		return get_tcp_idle_ms(service);
	return class == SLOTLB_CLASS_UDP ? get_udp_idle_ms(service) : get_affinity_ms(service);
}

int64_t service_get_longest_timeout_ms(const struct service *service)
{
	int64_t longest_ms = 0;

	for (int class = 0; class < SLOTLB_CLASS_COUNT; class++)
		longest_ms = MAX(longest_ms, service_get_timeout_ms(service, class));
	return longest_ms;
}

static int parse_timeout(const json_t *value, int64_t *ms)
{
	if (value_duration(value, ms))
		return -1;
	if (*ms > MAX_TIMEOUT_MS)
		return fail("'%s' is longer than the limit of %s", value_text(value),
			    duration_text(MAX_TIMEOUT_MS).s);
	return 0;
}

static json_t *format_timeout(int64_t ms)
{
	return ms == TIMEOUT_UNSET ? NULL : json_string(duration_text(ms).s);
}

static int parse_idle(void *target, const json_t *value)
{
	return parse_timeout(value, &((struct service *)target)->idle_ms);
}

static json_t *format_idle(const void *target)
{
	return format_timeout(((const struct service *)target)->idle_ms);
}

static int parse_udp_idle(void *target, const json_t *value)
{
	return parse_timeout(value, &((struct service *)target)->udp_idle_ms);
}

static json_t *format_udp_idle(const void *target)
{
	return format_timeout(((const struct service *)target)->udp_idle_ms);
}

static int parse_affinity(void *target, const json_t *value)
{
	return parse_timeout(value, &((struct service *)target)->affinity_ms);
}

static json_t *format_affinity(const void *target)
{
	return format_timeout(((const struct service *)target)->affinity_ms);
}

static int64_t get_default_drain_ms(const struct service *service)
{
	bool udp_only = service->listener_count && !service_has_protocol(service, IPPROTO_TCP);

	return udp_only ? DEFAULT_UDP_DRAIN_MS : DEFAULT_TCP_DRAIN_MS;
}

static int parse_drain(void *target, const json_t *value)
{
	return value_duration(value, &((struct service *)target)->drain_ms);
}

static json_t *format_drain(const void *target)
{
	const struct service *service = target;

	if (service->drain_ms == get_default_drain_ms(service))
		return NULL;
	return json_string(duration_text(service->drain_ms).s);
}

static int complete_timeouts(struct service *service)
{
	service->drain_ms = get_or_default(service->drain_ms, get_default_drain_ms(service));
	return 0;
}

static int validate_timeouts(const struct service *service)
{
	if (service->affinity_ms > 0 && service->hash != HASH_SOURCE)
		return fail("affinity-timeout needs hash 'source', and the hash is '%s'",
			    hash_names[service->hash]);
	return 0;
}

static const struct setting settings[] = {
	{ "idle-timeout", "DURATION", "The silence that ends a flow (TCP 2h15m, UDP 30s)",
	  .parse = parse_idle, .format = format_idle },
	{ "udp-idle-timeout", "DURATION", "The same for UDP alone (0 on ports 53 and 123)",
	  .parse = parse_udp_idle, .format = format_udp_idle },
	{ "affinity-timeout", "DURATION", "Under hash source, the silence that frees a client (5m)",
	  .parse = parse_affinity, .format = format_affinity },
	{ "drain-timeout", "DURATION", "When a removed backend is cut (TCP 1h, UDP 5m)",
	  .parse = parse_drain, .format = format_drain },
	{},
};

const struct service_part timeouts_part = {
	.settings = settings,
	.complete = complete_timeouts,
	.validate = validate_timeouts,
};
