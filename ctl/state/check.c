// SPDX-License-Identifier: LGPL-2.1
#include <stdlib.h>
#include "base/units.h"
#include "state/check_codec.h"

enum { MAX_SLOW_START_MS = 24 * 3600 * 1000 };

static const char *const all_down_names[] = { "forward", "drop", NULL };

bool service_has_check(const struct service *service)
{
	return service->check.check;
}

uint16_t check_port_at(const struct service *service, const struct slotlb_ip *address)
{
	const struct check *check = service->check.check;
	uint8_t protocol = check->kind == CHECK_DNS ? IPPROTO_UDP : IPPROTO_TCP;
	uint16_t other = 0;

	if (check->port)
		return check->port;
	for (size_t i = 0; i < service->listener_count; i++) {
		const struct listener *listener = &service->listeners[i];

		if (!listener->port || ip_compare(&listener->address, address))
			continue;
		if (listener->protocol == protocol)
			return listener->port;
		other = other ?: listener->port;
	}
	return other;
}

bool check_accepts_status(const struct check *check, long status)
{
	for (size_t i = 0; i < check->status_count; i++)
		if (status >= check->statuses[i].first && status <= check->statuses[i].last)
			return true;
	return !check->status_count && status >= 200 && status < 400;
}

struct check *check_hold(struct check *check)
{
	if (check)
		check->holders++;
	return check;
}

void check_release(struct check *check)
{
	if (!check || --check->holders)
		return;
	for (size_t i = 0; i < check->word_count; i++)
		free(check->command[i]);
	free(check->command);
	free(check->path);
	free(check->host);
	free(check->body);
	free(check->ca_file);
	free(check->statuses);
	free(check->query);
	free(check);
}

static int parse_check(void *target, const json_t *value)
{
	struct check *check = check_decode(value);
	struct service *service = target;

	if (!check)
		return -1;
	if (check->kind == CHECK_NONE)
		check_release(check);
	else
		service->check.check = check;
	return 0;
}

static json_t *format_check(const void *target)
{
	const struct service *service = target;

	return service->check.check ? check_encode(service->check.check) : NULL;
}

static int parse_slow_start(void *target, const json_t *value)
{
	int64_t *ms = &((struct service *)target)->check.slow_start_ms;

	if (value_duration(value, ms))
		return -1;
	return *ms > MAX_SLOW_START_MS ? fail("'%s' is over a day", value_text(value)) : 0;
}

static json_t *format_slow_start(const void *target)
{
	int64_t ms = ((const struct service *)target)->check.slow_start_ms;

	return ms ? json_string(duration_text(ms).s) : NULL;
}

static int parse_on_all_down(void *target, const json_t *value)
{
	int index = value_choice(value, all_down_names);

	((struct service *)target)->drop_when_all_down = index > 0;
	return MIN(index, 0);
}

static json_t *format_on_all_down(const void *target)
{
	return ((const struct service *)target)->drop_when_all_down ? json_string("drop") : NULL;
}

static int need_port(const struct backend *server)
{
	return server->port ? 0 : fail("check: name a port, since '%s' has none", server->written);
}

static int validate_map(const struct service *service)
{
	for (size_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		if (need_port(shard_primary(backend)))
			return -1;
		for (size_t j = 0; j < backend->shard.replica_count; j++)
			if (need_port(&backend->shard.replicas[j]))
				return -1;
	}
	return 0;
}

static int validate(const struct service *service)
{
	const struct check *check = service->check.check;

	if (!service->listener_count &&
	    (service->check.slow_start_ms || service->drop_when_all_down))
		return fail(
			"slow-start and on-all-down need `listen`: health never moves the slots of a shard map");
	if (!check || check->port || check->kind == CHECK_EXEC)
		return 0;
	for (size_t i = 0; i < service->listener_count; i++)
		if (!check_port_at(service, &service->listeners[i].address))
			return fail("check: name a port, since '%s' takes them all",
				    listener_text(&service->listeners[i]).s);
	return service->listener_count ? 0 : validate_map(service);
}

static void release(struct service *service)
{
	check_release(service->check.check);
}

static const struct setting settings[] = {
	{ .key = "check",
	  .value = "CHECK",
	  .help = "tcp, http://:80/healthz, https, dns, or {kind: exec, command: [...], ...}",
	  .parse = parse_check,
	  .format = format_check },
	{ .key = "slow-start",
	  .value = "DURATION",
	  .help = "Give a backend that recovers its slots back over this long",
	  .parse = parse_slow_start,
	  .format = format_slow_start },
	{ .key = "on-all-down",
	  .value = "ACTION",
	  .help = "When every check fails: forward to all (default), or drop",
	  .parse = parse_on_all_down,
	  .format = format_on_all_down },
	{},
};

const struct service_part check_part = { .settings = settings,
					 .validate = validate,
					 .release = release };
