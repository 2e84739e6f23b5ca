// SPDX-License-Identifier: GPL-2.0
#include "kernel/netlink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/rtnetlink.h>

enum { RECEIVE_SIZE = 32768 }; /* the most that the kernel puts in one part of a dump */
enum { DUMP_ATTEMPTS = 100 };

struct exchange {
	netlink_reply_fn *on_reply;
	void *context;
	int error;
	bool done;
	char complaint[128];
};

struct nl_sock *netlink_open(int protocol)
{
	struct nl_sock *socket = nl_socket_alloc();
	int error = socket ? nl_connect(socket, protocol) : -NLE_NOMEM, on = 1;

	if (error) {
		nl_socket_free(socket);
		(void)fail("cannot open a netlink socket: %s", nl_geterror(error));
		return NULL;
	}
	nl_socket_set_msg_buf_size(socket, RECEIVE_SIZE);
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return socket;
}

void netlink_close_indirect(struct nl_sock **socket)
{
	nl_socket_free(*socket);
}

struct nl_msg *netlink_request(int type, int flags, const void *header, size_t size)
{
	struct nl_msg *request = nlmsg_alloc_simple(type, flags);

	if (!request || nlmsg_append(request, (void *)header, size, NLMSG_ALIGNTO))
		abort();
	return request;
}

static int take_reply(struct nl_msg *reply, void *argument)
{
	struct exchange *exchange = argument;

	if (exchange->on_reply)
		exchange->on_reply(nlmsg_hdr(reply), exchange->context);
	return NL_OK;
}

static int take_end(UNUSED struct nl_msg *reply, void *argument)
{
	struct exchange *exchange = argument;

	exchange->done = true;
	return NL_STOP;
}

static int take_error(UNUSED struct sockaddr_nl *from, struct nlmsgerr *error, void *argument)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	struct nlattr *text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct exchange *exchange = argument;

	if (text)
		nla_strlcpy(exchange->complaint, text, sizeof(exchange->complaint));
	exchange->error = error->error;
	exchange->done = true;
	return NL_STOP;
}

static int converse(struct nl_sock *socket, struct nl_msg *request, struct exchange *exchange)
{
	struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	int result = callbacks ? nl_send_auto(socket, request) : -NLE_NOMEM;

	nlmsg_free(request);
	if (callbacks) {
		nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, take_reply, exchange);
		nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, take_end, exchange);
		nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, take_end, exchange);
		nl_cb_err(callbacks, NL_CB_CUSTOM, take_error, exchange);
	}
	while (result >= 0 && !exchange->done)
		result = nl_recvmsgs(socket, callbacks);
	nl_cb_put(callbacks);
	if (result == -NLE_DUMP_INTR)
		return -EINTR;
	return exchange->done ? exchange->error : -EIO;
}

int netlink_ask(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
		void *context)
{
	return converse(socket, request, &(struct exchange){ on_reply, .context = context });
}

int netlink_dump(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
		 void *context, size_t *count)
{
	int error = -EINTR;

	for (int attempt = 0; attempt < DUMP_ATTEMPTS && error == -EINTR; attempt++) {
		*count = 0;
		error = netlink_ask(socket, must_allocate(nlmsg_convert(nlmsg_hdr(request))),
				    on_reply, context);
	}
	nlmsg_free(request);
	return error;
}

int netlink_ask_or_fail(struct nl_sock *socket, struct nl_msg *request, netlink_reply_fn *on_reply,
			void *context)
{
	struct exchange exchange = { on_reply, .context = context };
	int error = converse(socket, request, &exchange);

	if (error)
		(void)fail("%s%s%s", exchange.complaint, *exchange.complaint ? ": " : "",
			   strerror(-error));
	return error;
}

int netlink_get_route(struct nl_sock *socket, const struct slotlb_ip *address,
		      netlink_reply_fn *on_reply, void *context)
{
	struct rtmsg header = { .rtm_family = ip_family(address),
				.rtm_dst_len = 8 * ip_size(address) };
	struct nl_msg *request = netlink_request(RTM_GETROUTE, 0, &header, sizeof(header));

	nla_put(request, RTA_DST, (int)ip_size(address), ip_bytes(address));
	return netlink_ask(socket, request, on_reply, context);
}
