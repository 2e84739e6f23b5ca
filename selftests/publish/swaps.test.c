// SPDX-License-Identifier: GPL-2.0
/*
 * 10,000 tables, swapped under traffic. Each has backends that the five before it lack, so every
 * packet shows which table it saw. Each swap waits for three RCU grace periods, which on most
 * kernels adds up to ten minutes or more.
 *
 * suite: slow timeout=1800
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#define TH_LOG_STREAM stdout
#include "controller/reconcile.h"
#include "lib/harness.h"
#include "lib/rig.h"
#include "state/config.h"

enum { SWAPS = 10000, SETS = 6, SET_SIZE = 4 };

static atomic_uint begun, finished;
static atomic_bool done;

struct tally {
	uint64_t packets, lost, astray, during_swaps;
};

static void *send_traffic(void *context)
{
	struct flow flow = { ip_of("203.0.113.1"), ip_of("198.51.100.1"), 0, 80, IPPROTO_TCP };
	struct tally *tally = context;
	struct packet packet;

	for (; !done; flow.source_port++) {
		unsigned int oldest = finished, host, newest;
		bool in_force = false;

		packet_plain(&packet, &flow, TH_ACK, 1, 0);
		host = rig_send(&packet);
		newest = begun;
		for (unsigned int table = oldest; table <= newest; table++)
			in_force |= (host - FIRST_BACKEND) / SET_SIZE == table % SETS;
		tally->packets++;
		tally->during_swaps += oldest != newest;
		tally->lost += !host;
		tally->astray += host && !in_force;
	}
	return NULL;
}

/* The mode and the size change too, and with them the layout of the table. */
static json_t *describe(unsigned int table)
{
	static const char *const modes[] = { "ipip", "l2", "gue", "ipip" };
	json_t *backends = json_array();

	for (int i = 0; i < SET_SIZE; i++) {
		struct slotlb_ip address = rig_address(
			NETWORK_OWN, FIRST_BACKEND + table % SETS * SET_SIZE + i, table % 5 == 0);

		json_array_append_new(backends, json_pack("{ss}", "address", ip_text(&address).s));
	}
	return json_pack("{s[{ss ss ss si si so}]}", "services", "name", "web", "listen",
			 "198.51.100.1:80/tcp", "forward", modes[table % ARRAY_SIZE(modes)],
			 "slots", table % 50 == 7 ? 131072 : 1024, "idle-timeout", 0, "backends",
			 backends);
}

/* What `slotctl apply` does, without starting it 10,000 times. */
static int publish(struct director *director, struct store *store, unsigned int table)
{
	json_auto_t *file = describe(table);
	AUTOFREE char *text = json_dumps(file, 0);
	CLEANUP(state_free_indirect)
	struct state *config = config_parse("test", text, strlen(text));
	struct config_merge merge = { .config = config };
	struct store_update update = { .edit = config_merge, .edit_context = &merge };

	return config ? reconcile_change(director, store, &update, &(struct reconcile){}) : -1;
}

TEST_SLOW(swaps_lose_no_packet, 1750)
{
	struct tally tally = {};
	struct director *director;
	struct store *store;
	pthread_t sender;

	rig_up(ETH_DATA_LEN);
	/* Each new size draws a warning. */
	ASSERT_NE(NULL, freopen("/dev/null", "w", stderr));
	director = director_open("eth0");
	store = store_open(NULL, "eth0");
	ASSERT_TRUE(director && store);
	ASSERT_EQ(0, publish(director, store, 0)) TH_LOG("%s", failure());
	ASSERT_EQ(0, pthread_create(&sender, NULL, send_traffic, &tally));
	/* Beside other suites, this thread would queue for a core after every grace period. */
	ASSERT_EQ(0, setpriority(PRIO_PROCESS, 0, PRIO_MIN));
	while (finished < SWAPS) {
		ASSERT_EQ(0, publish(director, store, ++begun)) TH_LOG("%s", failure());
		finished++;
	}
	done = true;
	pthread_join(sender, NULL);
	TH_LOG("%ju packets, %ju during a swap", tally.packets, tally.during_swaps);
	EXPECT_GT(tally.during_swaps, SWAPS);
	EXPECT_EQ(0, tally.lost);
	EXPECT_EQ(0, tally.astray);
}

TEST_HARNESS_MAIN
