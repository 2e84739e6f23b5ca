// SPDX-License-Identifier: GPL-2.0
// suite: guest
/* The generic netlink family, held to what slotlb_genl.h promises. */
#include <net/if.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sched.h>
#include "backend/module.h"
#include "kernel/netlink.h"
#include "lib/harness.h"
#include "lib/wire.h"

enum { NOBODY = 65534, OTHER_PORT = 6080 };

FIXTURE(netlink)
{
	struct nl_sock *sock;
	int family;
	struct module_state wanted, live;
};

FIXTURE_SETUP(netlink)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	self->sock = netlink_open(NETLINK_GENERIC);
	ASSERT_NE(NULL, self->sock);
	self->family = genl_ctrl_resolve(self->sock, SLOTLB_GENL_NAME);
	ASSERT_LT(0, self->family);
	self->wanted.port = SLOTLB_GUE_PORT;
}

FIXTURE_TEARDOWN(netlink)
{
}

static int ask(FIXTURE_DATA(netlink) * self, int command, int type, const void *data, int size)
{
	struct nl_msg *message = nlmsg_alloc();

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, self->family, 0, 0, command, 1);
	if (data)
		nla_put(message, type, size, data);
	return netlink_ask_or_fail(self->sock, message, NULL, NULL);
}

static void add(struct prefixes *prefixes, const char *text)
{
	if (prefix_parse(text, APPEND(prefixes->items, prefixes->count)))
		abort();
}

static int bind_port(int family, uint16_t port)
{
	/* All zeros but family and port is the wildcard address of both families. */
	struct sockaddr_in6 any = { .sin6_family = family, .sin6_port = htons(port) };
	int fd = socket(family, SOCK_DGRAM, 0), on = 1;

	if (fd < 0)
		abort();
	setsockopt(fd, SOL_IPV6, IPV6_V6ONLY, &on, sizeof(on));
	if (!bind(fd, (struct sockaddr *)&any, sizeof(any)))
		return fd;
	close(fd);
	return -1;
}

static bool port_is_free(int family, uint16_t port)
{
	CLEANUP(close_indirect) int fd = bind_port(family, port);

	return fd >= 0;
}

TEST_F(netlink, nothing_listens_unless_configured)
{
	for (int round = 0; round < 2; round++) {
		EXPECT_EQ(0U, if_nametoindex(SLOTLB_DEVICE));
		EXPECT_TRUE(port_is_free(AF_INET, SLOTLB_GUE_PORT));
		EXPECT_TRUE(port_is_free(AF_INET6, SLOTLB_GUE_PORT));
		EXPECT_EQ(-ENODEV, ask(self, SLOTLB_CMD_DEL, 0, NULL, 0));

		ASSERT_EQ(0, ask(self, SLOTLB_CMD_SET, 0, NULL, 0));
		EXPECT_FALSE(port_is_free(AF_INET, SLOTLB_GUE_PORT));
		EXPECT_FALSE(port_is_free(AF_INET6, SLOTLB_GUE_PORT));
		ASSERT_EQ(0, module_get(&self->live));
		EXPECT_EQ(0U, self->live.peers.count + self->live.services.count);
		ASSERT_EQ(0, ask(self, SLOTLB_CMD_DEL, 0, NULL, 0));
	}
}

TEST_F(netlink, changes_need_privilege)
{
	ASSERT_EQ(0, module_set(&self->wanted));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EPERM, ask(self, SLOTLB_CMD_SET, 0, NULL, 0));
	EXPECT_EQ(-EPERM, ask(self, SLOTLB_CMD_DEL, 0, NULL, 0));
	EXPECT_EQ(0, module_get(&self->live));
	EXPECT_EQ(SLOTLB_GUE_PORT, self->live.port);
}

TEST_F(netlink, a_bad_request_is_explained_and_changes_nothing)
{
	const struct {
		struct slotlb_prefix prefix;
		const char *words;
	} bad[] = {
		{ { .family = AF_UNIX }, "neither IPv4 nor IPv6" },
		{ { AF_INET, .length = 33 }, "longer than its address" },
		{ { AF_INET6, .length = 129 }, "longer than its address" },
		{ { AF_INET, .reserved = 1 }, "reserved" },
		{ { AF_INET, 31, .address = { htonl(1) } }, "bits set past" },
		{ { AF_INET, 32, .address = { 0, 1 } }, "bits set past" },
	};
	const struct slotlb_prefix good[2] = { { .family = AF_INET } };
	const int size = sizeof(*good);
	uint16_t port = 0;

	add(&self->wanted.peers, "192.0.2.0/24");
	ASSERT_EQ(0, module_set(&self->wanted));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_SET, SLOTLB_A_PEER, &bad[i].prefix, size));
		EXPECT_NE(NULL, strstr(failure(), bad[i].words)) TH_LOG("%s", failure());
	}
	EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_SET, SLOTLB_A_SERVICE, good, size - 1));
	EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_SET, SLOTLB_A_SERVICE, good, size + 1));
	EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_SET, SLOTLB_A_UNSPEC, good, size));
	EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_SET, SLOTLB_A_COUNTERS, good, size));
	EXPECT_EQ(-EINVAL, ask(self, SLOTLB_CMD_DEL, SLOTLB_A_PEER, good, size));
	EXPECT_EQ(-ERANGE, ask(self, SLOTLB_CMD_SET, SLOTLB_A_PORT, &port, sizeof(port)));
	port = OTHER_PORT;
	EXPECT_EQ(-EBUSY, ask(self, SLOTLB_CMD_SET, SLOTLB_A_PORT, &port, sizeof(port)));

	ASSERT_EQ(0, module_get(&self->live));
	ASSERT_EQ(1U, self->live.peers.count);
	EXPECT_TRUE(!strcmp("192.0.2.0/24", prefix_text(self->live.peers.items).s));
}

TEST_F(netlink, a_taken_port_leaves_nothing_behind)
{
	CLEANUP(close_indirect) int taken = bind_port(AF_INET6, SLOTLB_GUE_PORT);

	ASSERT_LE(0, taken);
	EXPECT_EQ(-EADDRINUSE, ask(self, SLOTLB_CMD_SET, 0, NULL, 0));
	EXPECT_EQ(0U, if_nametoindex(SLOTLB_DEVICE));
	EXPECT_TRUE(port_is_free(AF_INET, SLOTLB_GUE_PORT));

	self->wanted.port = OTHER_PORT;
	EXPECT_EQ(0, module_set(&self->wanted));
	EXPECT_FALSE(port_is_free(AF_INET, OTHER_PORT));
}

TEST_F(netlink, nested_prefixes_merge)
{
	static const char *const given[] = { "10.1.2.3",   "::/0",     "10.0.0.0/16",
					     "10.0.0.0/8", "11.0.0.0", "9.255.255.255",
					     "10.0.0.0/8", "a00::/8" };
	static const char *const kept[] = { "9.255.255.255/32", "10.0.0.0/8", "11.0.0.0/32",
					    "::/0" };

	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		add(&self->wanted.peers, given[i]);
	ASSERT_EQ(0, module_set(&self->wanted));
	ASSERT_EQ(0, module_get(&self->live));
	ASSERT_EQ(ARRAY_SIZE(kept), self->live.peers.count);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		struct address_text text = prefix_text(&self->live.peers.items[i]);

		EXPECT_STREQ(kept[i], text.s);
	}
}

static void fill(struct prefixes *prefixes, const char *first)
{
	for (uint32_t i = 0; i < SLOTLB_MAX_PREFIXES; i++) {
		add(prefixes, first);
		prefixes->items[i].address.word[3] |= htonl(i);
	}
}

static bool same(const struct prefixes *a, const struct prefixes *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (ip_compare(&a->items[i].address, &b->items[i].address))
			return false;
	return a->count == b->count;
}

static void change_meanwhile(struct nlmsghdr *reply, void *wanted)
{
	if (module_set(wanted))
		abort();
}

TEST_F(netlink, the_longest_configuration_comes_back_whole)
{
	struct nl_msg *dump = nlmsg_alloc();

	fill(&self->wanted.peers, "10.0.0.0");
	fill(&self->wanted.services, "2001:db8::");
	ASSERT_EQ(0, module_set(&self->wanted)) TH_LOG("%s", failure());
	ASSERT_EQ(0, module_get(&self->live));
	EXPECT_TRUE(same(&self->wanted.peers, &self->live.peers));
	EXPECT_TRUE(same(&self->wanted.services, &self->live.services));

	genlmsg_put(dump, NL_AUTO_PORT, NL_AUTO_SEQ, self->family, 0, NLM_F_DUMP, SLOTLB_CMD_GET,
		    1);
	EXPECT_EQ(-EINTR, netlink_ask_or_fail(self->sock, dump, change_meanwhile, &self->wanted));

	add(&self->wanted.peers, "192.0.2.1");
	EXPECT_EQ(-1, module_set(&self->wanted));
	EXPECT_NE(NULL, strstr(failure(), "too many prefixes"));
}

TEST_HARNESS_MAIN
