// SPDX-License-Identifier: GPL-2.0
/*
 * Mutates valid packets of every kind. A passed packet must be unchanged, a forwarded one must
 * carry the original intact, and everything else must be counted. SEED picks another sequence.
 */
#include "lib/harness.h"
#include "lib/scene.h"
#include "outcome.h"

enum { MUTANTS = 300000, HEADER_BYTES = 130 };
enum fate { PASSED, FORWARDED, ANSWERED, SPLIT, DROPPED, WRONG, FATES };

static void make_valid(struct packet *packet, const struct flow *flow)
{
	struct ip_fields ip = flow_ip_fields(flow);
	size_t sizes[] = { 0, 30, 200, 1400 + random_below(60) };

	packet_fill(packet, sizes[random_below(ARRAY_SIZE(sizes))]);
	push_transport(packet, flow, random_below(2) ? TH_ACK : random_below(256), 1);
	switch (random_below(6)) {
	case 0:
		return packet_too_big(packet, flow, &flow->source, 8 + random_below(100));
	case 1:
		return packet_echo(packet, flow, false, random_below(100));
	case 2:
		return packet_fragment(packet, ip, random_below(4), random_below(2) * 8, 1400);
	case 3:
		ip.option_bytes = random_below(11) * 4;
		for (int i = random_below(4); i; i--)
			push_extension(packet, &ip,
				       ip_is_v4(&ip.source) ? IPPROTO_AH : IPPROTO_DSTOPTS, 16);
		break;
	case 4:
		ip.fragment = 0;
		break;
	default:
		break;
	}
	push_ip(packet, &ip);
}

static void make_mutant(struct packet *frame)
{
	static const uint8_t telling[] = {
		0, 1, 4, 6, 8, 17, 43, 44, 51, 58, 60, 0x45, 0x81, 0xff
	};
	struct scene scene = scene_number(random_below(SCENES));
	struct flow flow =
		scene_flow(&scene, random_below(2) ? BY_FLOW : BY_SOURCE, random_below(100));
	struct link_fields link = rig_link_in();

	make_valid(frame, &flow);
	for (int i = 0; i < MAX_TAGS && !random_below(4); i++)
		link.tags[i] = (struct tag){ ETH_P_8021Q, 5 };
	push_link(frame, &link);
	for (int changes = 1 + random_below(3); changes; changes--) {
		uint8_t *byte = &frame->data[random_below(MIN(frame->length, HEADER_BYTES))];
		unsigned int how = random_below(8);

		if (how < 3)
			*byte ^= 1 << random_below(8);
		else if (how < 6)
			*byte = telling[random_below(ARRAY_SIZE(telling))];
		else if (how == 6)
			frame->length = MAX(ETH_HLEN, byte - frame->data);
		else
			packet_pad(frame, frame->length + random_below(20));
	}
}

/* Leaves the IP packet of a frame. Returns false if its length is not all there. */
static bool strip_link(struct packet *frame)
{
	size_t type = 2 * ETH_ALEN, length;

	while (read_number(frame->data + type, 2) == ETH_P_8021Q ||
	       read_number(frame->data + type, 2) == ETH_P_8021AD)
		type += 4;
	if (type + 2 + sizeof(struct iphdr) > frame->length)
		return false;
	packet_pull(frame, type + 2);
	length = frame->data[0] >> 4 == 6 ? 40 + read_number(frame->data + 4, 2) :
					    read_number(frame->data + 2, 2);
	if (length > frame->length)
		return false;
	frame->length = length;
	return true;
}

static void strip_tunnel(struct packet *packet)
{
	bool ipv6 = packet->data[0] >> 4 == 6;
	bool gue = packet->data[ipv6 ? 6 : 9] == IPPROTO_UDP;

	packet_pull(packet, ipv6 ? 40 : 20);
	if (gue)
		packet_pull(packet, 8 + 4 + 4 * packet->data[8]);
}

static enum fate judge_sent(struct packet input, struct packet output)
{
	bool answer = !memcmp(output.data, input.data + ETH_ALEN, ETH_ALEN);
	unsigned int host = rig_host_of(&output);

	if (!strip_link(&input) || !strip_link(&output))
		return WRONG;
	if (packet_equal(&input, &output))
		return host >= FIRST_BACKEND && !answer ? FORWARDED : WRONG;
	if (output.data[output.data[0] >> 4 == 6 ? 6 : 9] ==
	    (output.data[0] >> 4 == 6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP))
		return answer && output.length <= input.length ? ANSWERED : WRONG;
	if (output.length > ETH_DATA_LEN)
		return WRONG;
	strip_tunnel(&output);
	return packet_equal(&input, &output) ? FORWARDED : WRONG;
}

static enum fate judge(const struct packet *input, const struct packet *output,
		       enum xdp_action verdict)
{
	if (verdict == XDP_DROP)
		return DROPPED;
	if (verdict == XDP_TX)
		return judge_sent(*input, *output);
	if (verdict != XDP_PASS)
		return WRONG;
	if (packet_equal(input, output))
		return PASSED;
	/* On its way to the tc program that makes fragments. */
	return read_number(output->data + 2 * ETH_ALEN, 2) == ETH_P_802_EX1 ? SPLIT : WRONG;
}

#define ADD_COUNTER(id, name, text) +shown_counter(shown, name)

TEST_SLOW(mutants_keep_the_invariants, 200)
{
	unsigned int fates[FATES] = {};
	struct packet input, output;
	json_auto_t *shown = NULL;

	random_start(1);
	for (int i = 0; i < MUTANTS; i++) {
		enum xdp_action verdict;
		enum fate fate;

		make_mutant(&input);
		verdict = rig_run(&input, &output);
		fate = judge(&input, &output, verdict);
		ASSERT_NE(WRONG, fate)
		{
			TH_LOG("mutant %d got verdict %u", i, verdict);
			packet_print("input", &input);
			packet_print("output", &output);
		}
		fates[fate]++;
	}
	for (enum fate fate = 0; fate < WRONG; fate++) {
		EXPECT_GT(fates[fate], 100)
		{
			TH_LOG("too few met fate %u", fate);
		}
	}

	shown = ctl_show("");
	EXPECT_EQ(fates[DROPPED], 0 SLOTLB_DROPS(ADD_COUNTER));
	EXPECT_EQ(fates[SPLIT], shown_counter(shown, "fragmented"));
	EXPECT_EQ(fates[ANSWERED],
		  shown_counter(shown, "ping_answered") + shown_counter(shown, "too_big_sent"));
}

int main(int argc, char **argv)
{
	rig_up(ETH_DATA_LEN);
	scenes_up(1 << BY_FLOW | 1 << BY_SOURCE);
	return test_harness_run(argc, argv);
}
