// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include "backend/module.h"
#include "kernel/netlink.h"

/* The kernel doubles a buffer, and then the longest configuration fits. */
enum { DUMP_ATTEMPTS = 10, SOCKET_BUFFER = 200 * 1024 };

const char *const module_counter_names[SLOTLB_RX_COUNT] = {
	[SLOTLB_RX_KEPT_LAST] = "kept_last",
	[SLOTLB_RX_KEPT_SYN] = "kept_syn",
	[SLOTLB_RX_KEPT_SOCKET] = "kept_socket",
	[SLOTLB_RX_KEPT_REQUEST] = "kept_request",
	[SLOTLB_RX_KEPT_NAT] = "kept_nat",
	[SLOTLB_RX_KEPT_COOKIE] = "kept_cookie",
	[SLOTLB_RX_KEPT_FRAGMENT] = "kept_fragment",
	[SLOTLB_RX_KEPT_OTHER] = "kept_other",
	[SLOTLB_RX_REDIRECTED] = "redirected",
	[SLOTLB_RX_DROP_PEER] = "drop_unknown_peer",
	[SLOTLB_RX_DROP_TRUNCATED] = "drop_truncated",
	[SLOTLB_RX_DROP_MALFORMED] = "drop_malformed",
	[SLOTLB_RX_DROP_LOOP] = "drop_loop",
	[SLOTLB_RX_DROP_SERVICE] = "drop_unknown_service",
	[SLOTLB_RX_DROP_HOP] = "drop_unknown_hop",
	[SLOTLB_RX_DROP_ROUTE] = "drop_no_route",
	[SLOTLB_RX_DROP_CONGESTION] = "drop_congestion",
	[SLOTLB_RX_DROP_RESOURCES] = "drop_resources",
};

static int put_prefixes(struct nl_msg *message, int type, const struct prefixes *prefixes)
{
	for (size_t i = 0; i < prefixes->count; i++) {
		const struct slotlb_ip *address = &prefixes->items[i].address;
		struct slotlb_prefix prefix = {
			.family = ip_family(address),
			.length = prefixes->items[i].length,
		};

		memcpy(prefix.address, ip_bytes(address), ip_size(address));
		if (nla_put(message, type, sizeof(prefix), &prefix))
			return -1;
	}
	return 0;
}

static struct nl_msg *build(int family, enum slotlb_cmd command, const struct module_state *state)
{
	size_t prefixes =
		command == SLOTLB_CMD_SET ? state->peers.count + state->services.count : 0;
	size_t size = (2 + prefixes) * nla_total_size(sizeof(struct slotlb_prefix));
	struct nl_msg *message = nlmsg_alloc_size(size);

	if (message &&
	    genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
			command == SLOTLB_CMD_GET ? NLM_F_DUMP : 0, command, SLOTLB_GENL_VERSION) &&
	    (command != SLOTLB_CMD_SET ||
	     (!nla_put_u16(message, SLOTLB_A_PORT, state->port) &&
	      !put_prefixes(message, SLOTLB_A_PEER, &state->peers) &&
	      !put_prefixes(message, SLOTLB_A_SERVICE, &state->services))))
		return message;
	nlmsg_free(message);
	return NULL;
}

static void read_prefix(struct prefixes *prefixes, const struct nlattr *attr)
{
	struct slotlb_prefix prefix = {};

	nla_memcpy(&prefix, attr, sizeof(prefix));
	*APPEND(prefixes->items, prefixes->count) =
		(struct prefix){ ip_from_bytes(prefix.family, prefix.address), prefix.length };
}

static void read_reply(struct nlmsghdr *header, void *context)
{
	struct module_state *state = context;
	int left = nlmsg_attrlen(header, GENL_HDRLEN);

	for (struct nlattr *attr = nlmsg_attrdata(header, GENL_HDRLEN); nla_ok(attr, left);
	     attr = nla_next(attr, &left)) {
		if (nla_type(attr) == SLOTLB_A_PORT)
			state->port = nla_get_u16(attr);
		else if (nla_type(attr) == SLOTLB_A_COUNTERS)
			nla_memcpy(state->counters, attr, sizeof(state->counters));
		else if (nla_type(attr) == SLOTLB_A_PEER)
			read_prefix(&state->peers, attr);
		else if (nla_type(attr) == SLOTLB_A_SERVICE)
			read_prefix(&state->services, attr);
	}
}

/* Returns 0 or a negative errno. */
static int ask(enum slotlb_cmd command, const struct module_state *sent, struct module_state *reply)
{
	AUTO_NETLINK struct nl_sock *sock = netlink_open(NETLINK_GENERIC);
	struct nl_msg *message;
	int family;

	if (!sock)
		return -EIO;
	nl_socket_set_buffer_size(sock, SOCKET_BUFFER, SOCKET_BUFFER);
	family = genl_ctrl_resolve(sock, SLOTLB_GENL_NAME);
	if (family < 0) {
		(void)fail(
			"this kernel has no slotlb module: install slotlb-dkms, or run 'make kmod' and load slotlb.ko");
		return -ENOENT;
	}
	message = build(family, command, sent);
	if (!message) {
		(void)fail("cannot build a netlink message");
		return -ENOMEM;
	}
	return netlink_ask_or_fail(sock, message, reply ? read_reply : NULL, reply);
}

int module_set(const struct module_state *state)
{
	int error = ask(SLOTLB_CMD_SET, state, NULL);

	if (error == -EBUSY)
		error = ask(SLOTLB_CMD_DEL, NULL, NULL) ?: ask(SLOTLB_CMD_SET, state, NULL);
	if (error == -EADDRINUSE)
		return fail(
			"UDP port %u is taken; if 'ip fou show' lists it, remove it with 'ip fou del port %u'",
			state->port, state->port);
	return error ? fail_within("cannot configure the module") : 0;
}

int module_get(struct module_state *state)
{
	int error = -EINTR;

	*state = (struct module_state){};
	if (!if_nametoindex(SLOTLB_DEVICE))
		return 0;
	for (int attempt = 0; error == -EINTR && attempt < DUMP_ATTEMPTS; attempt++) {
		module_state_free(state);
		error = ask(SLOTLB_CMD_GET, NULL, state);
	}
	return error ? fail_within("cannot read the module's configuration") : 0;
}

int module_clear(void)
{
	if (if_nametoindex(SLOTLB_DEVICE) && ask(SLOTLB_CMD_DEL, NULL, NULL))
		return fail_within("cannot clear the module's configuration");
	return 0;
}

void module_state_free(struct module_state *state)
{
	free(state->peers.items);
	free(state->services.items);
	*state = (struct module_state){};
}
