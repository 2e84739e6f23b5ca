// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <event2/dns.h>
#include "base/timer.h"
#include "base/units.h"
#include "health/attempt.h"

enum {
	/* New probes start this far apart and keep their phase, which spreads the load. */
	SPACING_US = 200,
	/* Attempts start on multiples of this, so that one wake-up serves many. */
	BATCH_MS = 10,
	/* A timer that is later than this shows that the loop was held up. */
	STALL_MS = 100,
	COMPLAINT_PAUSE_MS = 60000,
};

static const struct probe_kind *const kinds[] = {
	[CHECK_TCP] = &probe_tcp, [CHECK_HTTP] = &probe_http, [CHECK_HTTPS] = &probe_http,
	[CHECK_DNS] = &probe_dns, [CHECK_EXEC] = &probe_exec,
};

struct prober *prober_new(struct event_base *base, struct steering *steering, bool runs_programs)
{
	struct prober *prober = xcalloc(1, sizeof(*prober));

	prober->base = base;
	prober->steering = steering;
	prober->runs_programs = runs_programs;
	TAILQ_INIT(&prober->queue);
	return prober;
}

void prober_free(struct prober *prober)
{
	if (prober->resolver)
		evdns_base_free(prober->resolver, 0);
	webs_free(prober);
	free(prober);
}

const struct prober_counts *prober_counts(const struct prober *prober)
{
	return &prober->counts;
}

static void stop(struct probe *probe)
{
	const struct probe_kind *kind = kinds[probe->check->kind];

	if (probe->lookup)
		evdns_getaddrinfo_cancel(probe->lookup);
	probe->lookup = NULL;
	event_del(probe->io);
	if (kind->stop)
		kind->stop(probe);
	probe_disconnect(probe);
	probe->running = false;
}

static void schedule(struct probe *probe, int64_t due_ms)
{
	probe->due_ms = due_ms;
	timer_set(probe->timer, due_ms - due_ms % BATCH_MS - monotonic_ms());
}

static void schedule_soon(struct probe *probe)
{
	struct prober *prober = probe->prober;
	int64_t now = monotonic_ms();

	probe->has_run = false;
	prober->next_first_us = MAX(prober->next_first_us + SPACING_US, now * 1000);
	schedule(probe, now + (prober->next_first_us / 1000 - now) % probe->check->interval_ms);
}

/* Keeps the phase even after a stall, or all the probes that it held up would stay in a bunch. */
static void schedule_next(struct probe *probe)
{
	int64_t interval = probe->check->interval_ms, late = monotonic_ms() - probe->due_ms;

	stop(probe);
	schedule(probe, probe->due_ms + MAX((late + interval / 2) / interval, 1) * interval);
}

static void tell(struct probe *probe, const char *why)
{
	struct subscription *subscription;

	schedule_next(probe);
	LIST_FOREACH(subscription, &probe->subscriptions, peers)
	{
		subscription->passes = why ? 0 : MIN(subscription->passes + 1, INT32_MAX);
		subscription->failures = why ? MIN(subscription->failures + 1, INT32_MAX) : 0;
		subscription->heard(subscription->context, why, probe->began_ms);
	}
}

void probe_pass(struct probe *probe)
{
	probe->prober->counts.passed++;
	tell(probe, NULL);
}

void probe_fail(struct probe *probe, const char *format, ...)
{
	const struct probe_target *target = &probe->target;
	struct endpoint to = { target->way == PROBE_DIRECT ? probe->address : target->service,
			       target->port };
	bool named = probe->check->kind == CHECK_EXEC || probe->host;
	char why[512];
	va_list args;
	int length =
		snprintf(why, sizeof(why), "%s check%s%s: ", check_kind_names[probe->check->kind],
			 named ? "" : " of ", named ? "" : endpoint_text(&to).s);

	va_start(args, format);
	vsnprintf(why + length, sizeof(why) - length, format, args);
	va_end(args);
	probe->prober->counts.failed++;
	tell(probe, why);
}

static bool may_complain(int64_t *hushed_until_ms)
{
	if (monotonic_ms() < *hushed_until_ms)
		return false;
	*hushed_until_ms = monotonic_ms() + COMPLAINT_PAUSE_MS;
	return true;
}

void probe_skip(struct probe *probe)
{
	probe->prober->counts.skipped++;
	if (may_complain(&probe->prober->skips_hushed_until_ms))
		report("warning: checks are being skipped, which leaves health as it is: %s",
		       failure());
	schedule_next(probe);
}

/* The result still counts: without it, no new backend would get in and no dead one out. */
void probe_vet_answer(struct probe *probe)
{
	struct prober *prober = probe->prober;

	if (probe->key.port && steering_missed(prober->steering, probe->key) &&
	    may_complain(&prober->misses_hushed_until_ms))
		report("warning: a check of %s went to %s itself, since our tc filter did not see it; has the device an `ingress` qdisc in place of `clsact`, or an egress filter that comes first?",
		       ip_text(&probe->target.service).s, ip_text(&probe->target.backend).s);
}

void probe_await(struct probe *probe, short what, event_callback_fn ready)
{
	event_assign(probe->io, probe->prober->base, probe->fd, what, ready, probe);
	event_add(probe->io, NULL);
}

static void take_address(struct probe *probe, const struct addrinfo *found)
{
	for (; found; found = found->ai_next) {
		const struct sockaddr_in6 *v6 = (const void *)found->ai_addr;
		const struct sockaddr_in *v4 = (const void *)found->ai_addr;

		if (found->ai_family == AF_INET) {
			probe->address = ip_from_bytes(AF_INET, &v4->sin_addr);
			return;
		}
		probe->address = ip_from_bytes(AF_INET6, &v6->sin6_addr);
	}
}

/* While the name server is away, the last address stands. */
static void on_lookup(int error, struct evutil_addrinfo *found, void *context)
{
	struct probe *probe = context;

	if (error == EVUTIL_EAI_CANCEL)
		return;
	probe->lookup = NULL;
	take_address(probe, found);
	if (found)
		evutil_freeaddrinfo(found);
	if (ip_is_unicast(&probe->address))
		kinds[probe->check->kind]->start(probe);
	else
		probe_fail(probe, "cannot look up %s: %s", probe->host, evutil_gai_strerror(error));
}

static void look_up(struct probe *probe)
{
	static const struct evutil_addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct prober *prober = probe->prober;

	if (!prober->resolver)
		prober->resolver = evdns_base_new(prober->base, EVDNS_BASE_INITIALIZE_NAMESERVERS);
	if (prober->resolver) {
		probe->lookup = evdns_getaddrinfo(prober->resolver, probe->host, NULL, &hints,
						  on_lookup, probe);
		return;
	}
	(void)fail("cannot use /etc/resolv.conf");
	probe_skip(probe);
}

void probe_allow_time(struct probe *probe)
{
	probe->deadline_ms = monotonic_ms() + probe->check->timeout_ms;
	timer_set(probe->timer, probe->check->timeout_ms);
}

static void time_out(struct probe *probe)
{
	if (probe->lookup && ip_is_unicast(&probe->address)) {
		stop(probe);
		probe->running = true;
		probe_allow_time(probe);
		kinds[probe->check->kind]->start(probe);
	} else if (!probe->reprieved && monotonic_ms() - probe->deadline_ms > STALL_MS) {
		probe->reprieved = true;
		probe_allow_time(probe);
	} else {
		probe_fail(probe, "no answer%s in %s", probe->lookup ? " from the name server" : "",
			   duration_text(probe->check->timeout_ms).s);
	}
}

static void on_timer(UNUSED int fd, UNUSED short what, void *context)
{
	struct probe *probe = context;

	if (probe->running) {
		time_out(probe);
		return;
	}
	probe->running = probe->has_run = true;
	probe->reprieved = false;
	probe->began_ms = monotonic_ms();
	probe_allow_time(probe);
	if (probe->host && probe->check->kind != CHECK_EXEC)
		look_up(probe);
	else
		kinds[probe->check->kind]->start(probe);
}

static int by_target(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct probe_target));
}

static struct probe *probe_new(struct prober *prober, const struct probe_target *target,
			       struct check *check, const char *host)
{
	struct probe *probe = xcalloc(1, sizeof(*probe));

	memcpy(&probe->target, target, sizeof(*target));
	probe->prober = prober;
	probe->check = check_hold(check);
	probe->timer = evtimer_new(prober->base, on_timer, probe);
	probe->io = evtimer_new(prober->base, on_timer, probe);
	probe->fd = -1;
	if (host)
		probe->host = xstrdup(host);
	else
		probe->address = target->backend;
	if (!probe->timer || !probe->io || !tsearch(probe, &prober->probes, by_target))
		abort();
	event_priority_set(probe->timer, PROBE_PRIORITY);
	prober->counts.probes++;
	schedule_soon(probe);
	return probe;
}

void probe_subscribe(struct prober *prober, struct subscription *subscription,
		     const struct probe_target *target, struct check *check, const char *host)
{
	struct probe **found = tfind(target, &prober->probes, by_target);
	struct probe *probe = found ? *found : probe_new(prober, target, check, host);

	/* The newcomer may be a backend that gets no traffic until it has passed. */
	if (found && probe->has_run && !probe->running)
		schedule_soon(probe);
	subscription->probe = probe;
	LIST_INSERT_HEAD(&probe->subscriptions, subscription, peers);
}

void probe_unsubscribe(struct subscription *subscription)
{
	struct probe *probe = subscription->probe;

	LIST_REMOVE(subscription, peers);
	if (!LIST_EMPTY(&probe->subscriptions))
		return;
	stop(probe);
	tdelete(probe, &probe->prober->probes, by_target);
	probe->prober->counts.probes--;
	event_free(probe->timer);
	event_free(probe->io);
	check_release(probe->check);
	free(probe->host);
	free(probe);
}

bool probe_aims_at(const struct probe *probe, const struct probe_target *target)
{
	return !by_target(probe, target);
}

void probe_set_path(struct probe *probe, const struct probe_path *path)
{
	bool moved = probe->path.hop.via &&
		     memcmp(probe->path.hop.mac, path->hop.mac, sizeof(path->hop.mac)) != 0;

	probe->path = *path;
	if (!moved)
		return;
	stop(probe);
	schedule_soon(probe);
}
