// SPDX-License-Identifier: GPL-2.0
/* The dns check: one query over UDP. */
#include <errno.h>
#include <resolv.h>
#include "health/attempt.h"

static const char *const code_names[] = { "NOERROR",  "FORMERR", "SERVFAIL",
					  "NXDOMAIN", "NOTIMP",	 "REFUSED" };

/* With no name to ask for, a server that declines the question has still shown that it works. */
static void judge(struct probe *probe, const HEADER *reply)
{
	const char *query = probe->check->query;
	bool declined = reply->rcode == ns_r_refused || reply->rcode == ns_r_nxdomain;

	if (reply->rcode >= ARRAY_SIZE(code_names))
		probe_fail(probe, "response code %d", reply->rcode);
	else if (reply->rcode && (query || !declined))
		probe_fail(probe, "%s", code_names[reply->rcode]);
	else if (query && !reply->ancount && !reply->tc)
		probe_fail(probe, "no record for %s", query);
	else
		probe_pass(probe);
}

static void on_reply(int fd, UNUSED short what, void *context)
{
	struct probe *probe = context;
	HEADER reply;
	ssize_t size = recv(fd, &reply, sizeof(reply), 0);
	int error = size < 0 ? errno : 0;

	if (!error || error == ECONNREFUSED)
		probe_vet_answer(probe);
	if (error && error != EAGAIN)
		probe_fail_errno(probe, error);
	else if (size == sizeof(reply) && reply.qr && reply.id == probe->query_id)
		judge(probe, &reply);
	else
		probe_await(probe, EV_READ, on_reply);
}

static void start(struct probe *probe)
{
	const struct check *check = probe->check;
	union {
		HEADER header;
		unsigned char bytes[NS_PACKETSZ];
	} query;
	int size = res_mkquery(ns_o_query, check->query ?: ".", ns_c_in,
			       check->query ? check->record ?: ns_t_a : ns_t_ns, NULL, 0, NULL,
			       query.bytes, sizeof(query));

	if (size < 0) {
		(void)fail("cannot make a DNS query");
		probe_skip(probe);
		return;
	}
	/* Unless asked about a name, a resolver should not fail for what lies beyond it. */
	query.header.rd = !!check->query;
	probe->query_id = query.header.id;
	if (!probe_connect(probe, SOCK_DGRAM))
		return;
	if (send(probe->fd, &query, size, 0) < 0)
		probe_fail_errno(probe, errno);
	else
		probe_await(probe, EV_READ, on_reply);
}

const struct probe_kind probe_dns = { .start = start };
