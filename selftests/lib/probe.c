// SPDX-License-Identifier: GPL-2.0
/* The frames that should come out of a scene, built apart from the program's own code. */
#include <err.h>
#include <netinet/udp.h>
#include "scene.h"

#define GUE_FIXED (sizeof(struct udphdr) + sizeof(struct slotlb_gue))

static size_t link_size(const struct probe *probe)
{
	struct link_fields link = rig_link_to(probe->network, probe->host);

	return ETH_HLEN + 4 * (!!link.tags[0].type + !!link.tags[1].type);
}

static size_t hop_size(const struct probe *probe)
{
	return ip_size(&probe->outer_source);
}

struct packet frame_from_router(const struct packet *packet)
{
	struct link_fields link = rig_link_in();
	struct packet frame = *packet;

	push_link(&frame, &link);
	return frame;
}

/* Reads what the director may choose freely for a flow, so long as it keeps to it. */
static void learn_tunnel(struct probe *probe, const uint8_t *ip)
{
	const uint8_t *udp = ip + ip_header_size(&probe->outer_source);

	if (probe->flavour == SPREAD) {
		probe->outer_source =
			ip_of(probe->scene.outer_ipv6 ? "2001:db8:5::" : "203.0.113.0");
		probe->outer_source.byte[15] = ip[probe->scene.outer_ipv6 ? 23 : 15];
	}
	probe->label = read_number(ip + 1, 3) & 0xfffff;
	if (probe->scene.mode != GUE)
		return;
	probe->gue_source_port = read_number(udp, 2);
	if (probe->scene.watched && probe->flow.protocol == IPPROTO_TCP)
		probe->hop_count = MIN(udp[GUE_FIXED - 1], SLOTLB_GUE_MAX_HOPS);
	memcpy(probe->hops, udp + GUE_FIXED, probe->hop_count * hop_size(probe));
}

struct probe probe_open(const struct scene *scene, enum flavour flavour, unsigned int number)
{
	struct probe probe = { .scene = *scene,
			       .flavour = flavour,
			       .network = flavour_network(flavour),
			       .flow = scene_flow(scene, flavour, number) };
	unsigned int first = FIRST_BACKEND + (scene->watched && number % 3 == 2) * SCENE_BACKENDS;
	struct packet frame, output;

	packet_plain(&frame, &probe.flow, number % 3 == 2 ? TH_SYN : TH_ACK, 1, 100);
	frame = frame_from_router(&frame);
	rig_run(&frame, &output);
	probe.host = rig_host_of(&output);
	if (probe.host < first || probe.host >= first + SCENE_BACKENDS)
		errx(1, "flow %u went to host %u, not to one from %u up", number, probe.host,
		     first);
	probe.outer_source = rig_address(probe.network, DIRECTOR, scene->outer_ipv6);
	learn_tunnel(&probe, output.data + link_size(&probe));
	return probe;
}

static void push_gue(const struct probe *probe, struct packet *packet, uint8_t protocol)
{
	size_t hops = probe->hop_count * hop_size(probe);
	struct slotlb_gue gue = { .hlen = 1 + hops / 4,
				  .proto = protocol,
				  .hop_type = htons(probe->scene.outer_ipv6),
				  .hop_count = probe->hop_count };
	struct udphdr udp = { .source = htons(probe->gue_source_port),
			      .dest = htons(19523),
			      .len = htons(GUE_FIXED + hops + packet->length) };

	packet_push(packet, probe->hops, hops);
	packet_push(packet, &gue, sizeof(gue));
	packet_push(packet, &udp, sizeof(udp));
}

void probe_wrap(const struct probe *probe, struct packet *packet, uint16_t outer_id)
{
	struct link_fields link = rig_link_to(probe->network, probe->host);
	bool ipv6 = packet->data[0] >> 4 == 6;
	struct ip_fields ip = {
		.source = probe->outer_source,
		.destination = rig_address(probe->network, probe->host, probe->scene.outer_ipv6),
		.protocol = ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP,
		.tos = read_number(packet->data, 2) >> (ipv6 ? 4 : 0),
		.fragment = ipv6 ? IP_DF : read_number(packet->data + 6, 2) & IP_DF,
		.label = probe->label,
	};

	ip.id = ip.fragment ? 0 : outer_id;
	if (probe->scene.mode == GUE) {
		push_gue(probe, packet, ip.protocol);
		ip.protocol = IPPROTO_UDP;
	}
	if (probe->scene.mode != L2)
		push_ip(packet, &ip);
	push_link(packet, &link);
}

unsigned int probe_mtu(const struct probe *probe)
{
	unsigned int mtu = rig_mtu(probe->network);

	if (probe->scene.mode != L2)
		mtu -= ip_header_size(&probe->outer_source);
	if (probe->scene.mode == GUE)
		mtu -= GUE_FIXED + SLOTLB_GUE_MAX_HOPS * hop_size(probe);
	return mtu;
}

static bool is_wanted(const struct packet *frame, enum xdp_action verdict,
		      const struct packet *output, enum xdp_action wanted_verdict,
		      const struct packet *wanted)
{
	if (verdict == wanted_verdict && (!wanted || packet_equal(output, wanted)))
		return true;
	printf("# verdict %u, wanted %u\n", verdict, wanted_verdict);
	packet_print("input", frame);
	packet_print("output", output);
	if (wanted)
		packet_print("wanted", wanted);
	return false;
}

bool frame_gives(const struct packet *frame, enum xdp_action verdict, const struct packet *wanted)
{
	struct packet output;
	enum xdp_action got = rig_run(frame, &output);

	return is_wanted(frame, got, &output, verdict, wanted);
}

bool frame_carries(const struct probe *probe, const struct packet *frame,
		   const struct packet *packet)
{
	struct packet output, wanted = *packet;
	enum xdp_action verdict = rig_run(frame, &output);

	probe_wrap(probe, &wanted, read_number(output.data + link_size(probe) + 4, 2));
	/* Padding that came in may go out again, as padding. */
	if (memcmp(frame->data + frame->length - packet->length, packet->data, packet->length))
		packet_pad(&wanted, MIN(output.length, wanted.length + ETH_ZLEN));
	return is_wanted(frame, verdict, &output,
			 probe->network == NETWORK_SECOND ? XDP_REDIRECT : XDP_TX, &wanted);
}

bool is_forwarded(const struct probe *probe, const struct packet *packet)
{
	struct packet frame = frame_from_router(packet);

	return frame_carries(probe, &frame, packet);
}

bool is_passed(const struct packet *packet)
{
	struct packet frame = frame_from_router(packet);

	return frame_gives(&frame, XDP_PASS, &frame);
}

bool is_dropped(const struct packet *packet)
{
	struct packet frame = frame_from_router(packet);

	return frame_gives(&frame, XDP_DROP, NULL);
}
