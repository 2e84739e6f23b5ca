// SPDX-License-Identifier: GPL-2.0
/* The stored form, a service's past, and telling a shared store's past from its future. */
#include "lib/harness.h"
#include "state/config.h"
#include "state/history.h"
#include "state/leavers.h"
#include "state/store_ops.h"
#include "state/trust.h"

#define AUTO_STATE CLEANUP(state_free_indirect)

enum { POOL = 12, MINUTE_MS = 60000 };

static struct state *reread(const struct state *state)
{
	struct buffer text = {};

	state_format(state, &text);
	return state_parse(&text);
}

/* Writes a service `web` whose backend 192.0.2.(i + 1) has @weights[i], or is absent at 0. */
static struct state *apply(const struct state *state, const uint32_t weights[POOL])
{
	AUTO_STATE struct state *edited = state ? reread(state) : state_new();
	AUTO_STATE struct state *config = NULL;
	struct config_merge merge = {};
	struct store_update update = { .edit = config_merge, .edit_context = &merge };
	CLEANUP(buffer_free) struct buffer stored = {};
	AUTOFREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs("services:\n- name: web\n  listen: 198.51.100.1:80/tcp\n  backends:\n", out);
	for (int i = 0; i < POOL; i++)
		if (weights[i])
			fprintf(out, "  - {address: 192.0.2.%d, weight: %u}\n", i + 1, weights[i]);
	fclose(out);
	merge.config = config = config_parse("text", text, size);
	edited->shared = true;
	if (!config || store_edit(edited, &update, &stored))
		abort();
	return reread(edited);
}

static void advance(struct state **state, const uint32_t weights[POOL])
{
	AUTO_STATE struct state *old = *state;

	*state = apply(old, weights);
}

static bool membership_is(const struct membership *set, const uint32_t weights[POOL])
{
	uint32_t found[POOL] = {};

	for (size_t i = 0; i < set->member_count; i++)
		found[set->members[i].address.byte[15] - 1] = set->members[i].weight;
	return !memcmp(found, weights, sizeof(found));
}

TEST(history_survives_storage)
{
	uint32_t weights[MAX_HISTORY + 1][POOL] = { { 1, 1 } };
	AUTO_STATE struct state *state = apply(NULL, weights[0]);
	const struct service *web;

	random_start(1);
	for (int step = 1; step <= MAX_HISTORY; step++) {
		memcpy(weights[step], weights[step - 1], sizeof(*weights));
		weights[step][0] = step + 1;
		for (unsigned int n = random_below(5); n > 0; n--)
			weights[step][1 + random_below(POOL - 1)] = random_below(3);
		advance(&state, weights[step]);
	}
	web = state_lookup(state, "web");
	ASSERT_EQ(web->history_count, MAX_HISTORY);
	for (int step = 0; step < MAX_HISTORY; step++)
		EXPECT_TRUE(membership_is(&web->history[step], weights[step]));
}

TEST(full_history_keeps_the_oldest_and_the_newest)
{
	AUTO_STATE struct state *state = NULL;
	const struct service *web;

	for (uint32_t step = 1; step <= 2 * MAX_HISTORY; step++)
		advance(&state, (uint32_t[POOL]){ step });
	web = state_lookup(state, "web");
	ASSERT_EQ(web->history_count, MAX_HISTORY);
	EXPECT_EQ(web->history[0].members[0].weight, 1);
	for (int back = 1; back <= KEPT_HISTORY; back++)
		EXPECT_EQ(web->history[MAX_HISTORY - back].members[0].weight,
			  2 * MAX_HISTORY - back);
}

TEST(history_forgets_what_came_before_a_quiet_spell)
{
	AUTO_STATE struct state *state = NULL;
	struct service *web;

	for (uint32_t step = 1; step <= 11; step++)
		advance(&state, (uint32_t[POOL]){ step });
	web = state_edit(state, "web");
	web->idle_ms = 15 * MINUTE_MS;
	/* Ten minutes apart they overlap, given 15 of idle timeout, but not across the one gap. */
	for (int64_t i = 0; i < 10; i++)
		web->history[i].until_ms = (10 * i + (i >= 3 ? 10 : 0)) * MINUTE_MS;
	history_record(web, web, 101L * MINUTE_MS);
	ASSERT_EQ(web->history_count, 7);
	EXPECT_EQ(web->history[0].members[0].weight, 4);
	history_record(web, web, 200L * MINUTE_MS);
	EXPECT_EQ(web->history_count, KEPT_HISTORY);
}

TEST(leavers_come_back_or_expire)
{
	AUTO_STATE struct state *state = apply(NULL, (uint32_t[POOL]){ 1, 1, 1 });
	struct service *web;

	advance(&state, (uint32_t[POOL]){ 1 });
	EXPECT_EQ(state_lookup(state, "web")->leaver_count, 2);
	advance(&state, (uint32_t[POOL]){ 1, 1 });
	web = state_edit(state, "web");
	ASSERT_EQ(web->leaver_count, 1);
	EXPECT_EQ(service_find_leaver(web, "192.0.2.3"), 0);
	leavers_expire(web, web->leavers[0].since_ms + web->drain_ms - 1);
	EXPECT_EQ(web->leaver_count, 1);
	leavers_expire(web, web->leavers[0].since_ms + web->drain_ms);
	EXPECT_EQ(web->leaver_count, 0);
}

TEST(any_damage_is_noticed)
{
	AUTO_STATE struct state *state = apply(NULL, (uint32_t[POOL]){ 1, 2 });

	for (size_t at = 0; at < state->text.size; at++) {
		struct buffer flipped = {}, cut = {};

		buffer_add(&flipped, state->text.data, state->text.size);
		flipped.data[at] ^= 1;
		EXPECT_EQ(state_parse(&flipped), NULL);
		buffer_add(&cut, state->text.data, at);
		EXPECT_EQ(state_parse(&cut), NULL);
	}
}

/* The sample must never change: it stands for the files that users have. */
TEST(version_1_still_opens)
{
	struct buffer text = {};
	AUTO_STATE struct state *state = NULL;
	const struct service *web;

	ASSERT_EQ(file_read(SOURCE_DIR "/selftests/state/version-1.state", 1 << 20, &text), 0);
	state = state_parse(&text);
	ASSERT_NE(state, NULL) TH_LOG("%s", failure());
	EXPECT_EQ(state_flow_records(state), 2000000);
	EXPECT_EQ(state_count(state), 2);
	EXPECT_EQ(state_lookup(state, "dns")->drain_ms, 5 * MINUTE_MS);
	web = state_lookup(state, "web");
	ASSERT_NE(web, NULL);
	EXPECT_EQ(web->forward, FORWARD_GUE);
	EXPECT_EQ(web->seed, 12345);
	EXPECT_EQ(web->slots, 4096);
	ASSERT_EQ(web->backend_count, 2);
	EXPECT_STREQ(web->backends[0].name, "web-1");
	EXPECT_TRUE(web->backends[0].drained);
	EXPECT_EQ(service_find_leaver(web, "192.0.2.12"), 0);
	ASSERT_EQ(web->history_count, 3);
	EXPECT_TRUE(membership_is(&web->history[0], (uint32_t[POOL]){ [10] = 2, [11] = 1 }));
}

TEST(trust_follows_only_the_same_line_of_writes)
{
	AUTO_STATE struct state *backup = apply(NULL, (uint32_t[POOL]){ 1 });
	AUTO_STATE struct state *copy = apply(backup, (uint32_t[POOL]){ 2 });
	AUTO_STATE struct state *later = apply(copy, (uint32_t[POOL]){ 3 });
	AUTO_STATE struct state *fork = apply(backup, (uint32_t[POOL]){ 4 });
	AUTO_STATE struct state *bare = apply(NULL, (uint32_t[POOL]){});
	AUTO_STATE struct state *rewritten = apply(NULL, (uint32_t[POOL]){ 5 });
	AUTO_STATE struct state *empty = state_new();

	EXPECT_EQ(state_check_trust(copy, empty), 0);
	EXPECT_EQ(state_check_trust(copy, copy), 0);
	EXPECT_EQ(state_check_trust(later, copy), 0);
	EXPECT_EQ(state_check_trust(rewritten, copy), 0);
	EXPECT_EQ(state_check_trust(empty, copy), -1);
	EXPECT_EQ(state_check_trust(bare, copy), -1);
	EXPECT_EQ(state_check_trust(backup, copy), -1);
	EXPECT_EQ(state_check_trust(fork, copy), -1);
	advance(&fork, (uint32_t[POOL]){ 6 });
	EXPECT_EQ(state_check_trust(fork, copy), -1);
	fork->adoption++;
	EXPECT_EQ(state_check_trust(fork, copy), 0);
	for (uint32_t step = 10; step < 10 + 2 * LINEAGE; step++) {
		advance(&later, (uint32_t[POOL]){ step });
		EXPECT_EQ(state_check_trust(later, copy), 0);
	}
}

TEST_HARNESS_MAIN
