// SPDX-License-Identifier: GPL-2.0
/* Addresses, numbers and durations: what each spelling means, and which are refused. */
#include "lib/harness.h"
#include "base/address.h"
#include "base/units.h"

TEST(listeners)
{
	static const char *const good[][2] = {
		{ "192.0.2.1:80/tcp", "192.0.2.1:80/tcp" },
		{ "192.0.2.1:65535/UDP", "192.0.2.1:65535/udp" },
		{ "192.0.2.1:080/tcp", "192.0.2.1:80/tcp" },
		{ "192.0.2.1:*/tcp", "192.0.2.1/tcp" },
		{ "[2001:DB8:0::1]:80/Tcp", "[2001:db8::1]:80/tcp" },
		{ "[2001:db8::1]:*/udp", "[2001:db8::1]/udp" },
		{ "2001:db8::1/tcp", "[2001:db8::1]/tcp" },
		{ "[::ffff:192.0.2.1]:80/tcp", "192.0.2.1:80/tcp" },
	};
	static const char *const bad[] = {
		"192.0.2.1:80",	       "192.0.2.1:80/sctp",
		"192.0.2.1:0/tcp",     "192.0.2.1:65536/tcp",
		"192.0.2.1:-1/tcp",    "192.0.2.1:/tcp",
		"192.0.2.256:80/tcp",  "192.0.2:80/tcp",
		"192.0.02.1:80/tcp",   "[2001:db8::1/tcp",
		"[2001:db8::1]80/tcp", "www:80/tcp",
		"[fe80::1%lo]:80/tcp", "/tcp",
	};
	struct listener listener;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct address_text text;

		ASSERT_EQ(listener_parse(good[i][0], &listener), 0) TH_LOG("%s", failure());
		text = listener_text(&listener);
		EXPECT_STREQ(text.s, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(listener_parse(bad[i], &listener), -1) TH_LOG("%s", bad[i]);
		EXPECT_NE(strstr(failure(), bad[i]), NULL) TH_LOG("%s", failure());
	}
}

static bool contains(const char *prefix_text, const char *address)
{
	struct prefix prefix;
	struct slotlb_ip ip;

	if (prefix_parse(prefix_text, &prefix) || ip_parse(address, &ip))
		abort();
	return prefix_contains(&prefix, &ip);
}

TEST(prefixes)
{
	struct prefix prefix;

	EXPECT_TRUE(contains("192.0.2.77/25", "192.0.2.127"));
	EXPECT_FALSE(contains("192.0.2.77/25", "192.0.2.128"));
	EXPECT_TRUE(contains("192.0.2.1", "192.0.2.1"));
	EXPECT_FALSE(contains("192.0.2.1", "192.0.2.0"));
	EXPECT_TRUE(contains("2001:db8::/33", "2001:db8:7fff::1"));
	EXPECT_FALSE(contains("2001:db8::/33", "2001:db8:8000::1"));
	EXPECT_FALSE(contains("::/0", "192.0.2.1"));
	EXPECT_FALSE(contains("0.0.0.0/0", "2001:db8::1"));
	EXPECT_EQ(prefix_parse("192.0.2.0/33", &prefix), -1);
	EXPECT_EQ(prefix_parse("192.0.2.0/", &prefix), -1);
}

TEST(durations)
{
	static const struct {
		const char *text, *printed;
		int64_t ms;
	} good[] = {
		{ "0", "0s", 0 },
		{ "500ms", "500ms", 500 },
		{ "900", "15m", 900000 },
		{ "1.5s", "1s500ms", 1500 },
		{ "1h 30m", "1h30m", 5400000 },
		{ "2D", "2d", 172800000 },
	};
	static const char *const bad[] = { "",	  "s",	 "-1s",	  "1h30",  "5x",
					   "1e3", "1.s", "0.1ms", "3651d", "1,5s" };
	int64_t ms;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct unit_text text = duration_text(good[i].ms);

		ASSERT_EQ(duration_parse(good[i].text, &ms), 0);
		EXPECT_EQ(ms, good[i].ms);
		EXPECT_STREQ(text.s, good[i].printed);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(duration_parse(bad[i], &ms), -1) TH_LOG("%s", bad[i]);
	}
}

TEST(numbers)
{
	static const char *const ten[] = { "10", "010", "0xA", "10.0" };
	static const char *const bad[] = { "",	 "-1",	" 1",
					   "1 ", "1.5", "1.05",
					   "1.", "0x",	"18446744073709551616" };
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(ten); i++) {
		ASSERT_EQ(number_parse(ten[i], 10, 10, &number), 0);
		EXPECT_EQ(number, 10);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(number_parse(bad[i], 0, UINT64_MAX, &number), -1) TH_LOG("%s", bad[i]);
	}
}

TEST_HARNESS_MAIN
