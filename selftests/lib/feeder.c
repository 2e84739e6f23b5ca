// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <err.h>
#include "feed.h"
#include "feeder.h"
#include "lib/feed.skel.h"

#define FORWARDED (1 << XDP_TX | 1 << XDP_REDIRECT)

enum { PORT = 32768, PIECE = 96 };

struct kind {
	const char *name;
	void (*build)(struct packet *packet, const struct flow *flow, size_t length);
	size_t length; /* of the IP packet */
	unsigned int verdicts;
	struct link_fields link;
	bool after_first_fragment;
};

struct feeder {
	struct feed_bpf *bpf;
	const struct kind *kind;
	struct flow flow;
	struct packet input, output;
	int program;
};

static void build_with(struct packet *packet, const struct flow *flow, size_t length,
		       struct ip_fields *ip, uint8_t flags, size_t options)
{
	bool ipv4 = ip_is_v4(&flow->source);

	packet_fill(packet, length - ip_header_size(&flow->source) - options -
				    (flow->protocol == IPPROTO_TCP ? 20 : 8));
	push_transport(packet, flow, flags, 1);
	if (options && !ipv4)
		push_extension(packet, ip, IPPROTO_DSTOPTS, options);
	ip->option_bytes = options;
	push_ip(packet, ip);
}

static void build_plain(struct packet *packet, const struct flow *flow, size_t length)
{
	struct ip_fields ip = flow_ip_fields(flow);

	build_with(packet, flow, length, &ip, TH_ACK, 0);
}

static void build_syn(struct packet *packet, const struct flow *flow, size_t length)
{
	struct ip_fields ip = flow_ip_fields(flow);

	build_with(packet, flow, length, &ip, TH_SYN, 0);
}

static void build_fin(struct packet *packet, const struct flow *flow, size_t length)
{
	struct ip_fields ip = flow_ip_fields(flow);

	build_with(packet, flow, length, &ip, TH_FIN | TH_ACK, 0);
}

static void build_options(struct packet *packet, const struct flow *flow, size_t length)
{
	struct ip_fields ip = flow_ip_fields(flow);

	build_with(packet, flow, length, &ip, TH_ACK, 16);
}

static void build_marked(struct packet *packet, const struct flow *flow, size_t length)
{
	struct ip_fields ip = flow_ip_fields(flow);

	ip.tos = IPTOS_DSCP_EF | IPTOS_ECN_CE;
	build_with(packet, flow, length, &ip, TH_ACK, 0);
}

static void build_error(struct packet *packet, const struct flow *flow, size_t length)
{
	struct slotlb_ip router = ip_of(ip_is_v4(&flow->source) ? "203.0.113.1" : "2001:db8:f::1");

	packet_too_big(packet, flow, &router, length - 2 * ip_header_size(&router) - 8);
}

static void build_ping(struct packet *packet, const struct flow *flow, size_t length)
{
	packet_echo(packet, flow, false, length - ip_header_size(&flow->source) - 8);
}

static void build_piece(struct packet *packet, const struct flow *flow, size_t offset)
{
	packet_fill(packet, 3 * PIECE);
	push_transport(packet, flow, TH_ACK, 1);
	packet_fragment(packet, flow_ip_fields(flow), 7, offset, PIECE);
}

static void build_first_piece(struct packet *packet, const struct flow *flow, size_t length)
{
	build_piece(packet, flow, 0);
}

static void build_later_piece(struct packet *packet, const struct flow *flow, size_t length)
{
	build_piece(packet, flow, PIECE);
}

static void build_truncated(struct packet *packet, const struct flow *flow, size_t length)
{
	build_plain(packet, flow, length + 100);
	packet->length = length;
}

static void build_elsewhere(struct packet *packet, const struct flow *flow, size_t length)
{
	struct flow other = *flow;

	other.destination.byte[15] += 100;
	build_plain(packet, &other, length);
}

#define SHORT (FEED_SHORT - ETH_HLEN)
#define LONG (FEED_LONG - ETH_HLEN)

static const struct kind kinds[] = {
	{ "plain", build_plain, SHORT, .verdicts = FORWARDED },
	{ "syn", build_syn, SHORT, .verdicts = FORWARDED },
	{ "fin", build_fin, SHORT, .verdicts = FORWARDED },
	{ "options", build_options, LONG, .verdicts = FORWARDED },
	{ "marked", build_marked, SHORT, .verdicts = FORWARDED },
	{ "padded", build_plain, SHORT - 6, .verdicts = FORWARDED },
	{ "icmp-error", build_error, LONG, .verdicts = FORWARDED },
	{ "ping", build_ping, SHORT, .verdicts = FORWARDED },
	{ "first-fragment", build_first_piece, .verdicts = FORWARDED },
	{ "later-fragment", build_later_piece, .verdicts = FORWARDED,
	  .after_first_fragment = true },
	{ "vlan", build_plain, SHORT - 4, FORWARDED, .link.tags = { { ETH_P_8021Q, 10 } } },
	{ "qinq", build_plain, LONG, FORWARDED,
	  .link.tags = { { ETH_P_8021AD, 10 }, { ETH_P_8021Q, 20 } } },
	{ "jumbo", build_plain, 8000, .verdicts = FORWARDED },
	/* Most go unanswered, by the rate limit. */
	{ "too-big", build_plain, 1500, .verdicts = FORWARDED | 1 << XDP_DROP },
	{ "truncated", build_truncated, SHORT, .verdicts = 1 << XDP_DROP },
	/* These go to the address 100 above the service's. */
	{ "passed", build_elsewhere, SHORT, .verdicts = 1 << XDP_PASS },
	{ "other", build_elsewhere, SHORT, .verdicts = FORWARDED },
};

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	errx(2, "there is no kind of packet '%s'", name);
}

static void add_link(struct packet *packet, const struct kind *kind)
{
	struct link_fields link = kind->link;

	link.destination = (struct mac){ { 2, 0, 0, 0, 0, 1 } };
	link.source = (struct mac){ { 2, 0, 0, 0, 0, 2 } };
	push_link(packet, &link);
	packet_pad(packet, FEED_SHORT);
}

/* Where the frame holds @value, or 0. */
static uint8_t offset_of(const struct packet *frame, uint32_t value)
{
	const uint8_t *found = memmem(frame->data, FEED_LONG, &(uint32_t){ htonl(value) }, 4);

	return found ? found - frame->data : 0;
}

static void describe_traffic(struct feeder *feeder, const struct traffic *traffic)
{
	struct feed *feed = &feeder->bpf->bss->feed;
	struct packet *frame = &feeder->input;
	uint8_t reversed;

	feeder->flow = (struct flow){
		.source = ip_of(traffic->ipv6 ? "2001:db8:c::10.11.12.13" : "10.11.12.13"),
		.destination = ip_of(traffic->ipv6 ? "2001:db8:100::1" : "198.51.100.1"),
		.source_port = PORT,
		.destination_port = 80,
		.protocol = traffic->udp ? IPPROTO_UDP : IPPROTO_TCP,
	};
	feeder->kind->build(frame, &feeder->flow, feeder->kind->length);
	add_link(frame, feeder->kind);
	memcpy(feed->frame, frame->data, sizeof(feed->frame));
	feed->flows = traffic->flows;
	feed->services = traffic->services;
	if (feeder->kind->after_first_fragment)
		return;
	reversed = offset_of(frame, 80 << 16 | PORT);
	feed->client_offset = offset_of(frame, ntohl(feeder->flow.source.word[3]));
	feed->ports_offset = reversed ?: offset_of(frame, (uint32_t)PORT << 16 | 80);
	feed->ports_reversed = !!reversed;
}

static struct feed_bpf *load(int program, bool frags)
{
	struct feed_bpf *bpf = feed_bpf__open();

	if (!bpf)
		err(1, "open the feeder");
	if (frags)
		bpf_program__set_flags(bpf->progs.feeder, BPF_F_XDP_HAS_FRAGS);
	if (feed_bpf__load(bpf))
		err(1, "load the feeder");
	if (program < 0)
		program = bpf_program__fd(bpf->progs.bounce);
	if (!bpf_map_update_elem(bpf_map__fd(bpf->maps.target), &(int){ 0 }, &program, 0))
		return bpf;
	feed_bpf__destroy(bpf);
	return NULL;
}

struct feeder *feeder_open(int program, const struct traffic *traffic)
{
	struct feeder *feeder = xcalloc(1, sizeof(*feeder));

	/* A tail call needs both sides to agree on multi-buffer support, so try each. */
	feeder->bpf = load(program, false) ?: load(program, true);
	if (!feeder->bpf)
		errx(1, "not an XDP program that can be tail-called");
	feeder->program = program;
	feeder->kind = find_kind(traffic->kind);
	describe_traffic(feeder, traffic);
	return feeder;
}

void feeder_close(struct feeder *feeder)
{
	feed_bpf__destroy(feeder->bpf);
	free(feeder);
}

static void send_first_fragment(const struct feeder *feeder)
{
	struct packet frame;
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.data);

	build_piece(&frame, &feeder->flow, 0);
	add_link(&frame, feeder->kind);
	run.data_size_in = frame.length;
	if (bpf_prog_test_run_opts(feeder->program, &run))
		err(1, "send the first fragment");
}

static unsigned int run_packets(struct feeder *feeder, uint32_t packets)
{
	struct feed *feed = &feeder->bpf->bss->feed;
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = feeder->input.data,
		    .data_size_in = feeder->input.length, .data_out = feeder->output.data,
		    .data_size_out = sizeof(feeder->output.data), .repeat = packets);

	if (feeder->kind->after_first_fragment && feeder->program >= 0)
		send_first_fragment(feeder);
	feed->sent = 0;
	feed->packets = packets;
	if (bpf_prog_test_run_opts(bpf_program__fd(feeder->bpf->progs.feeder), &run))
		err(1, "run the feeder");
	feeder->output.length = run.data_size_out;
	return run.retval;
}

static double cost(const struct feeder *feeder)
{
	const struct feed *feed = &feeder->bpf->bss->feed;

	return (double)(feed->last_ns - feed->first_ns) / feed->packets;
}

double feeder_run(struct feeder *feeder, uint32_t packets)
{
	unsigned int verdict = run_packets(feeder, packets);

	if (feeder->program >= 0 && !(feeder->kind->verdicts >> verdict & 1))
		errx(1, "a packet of kind '%s' got XDP verdict %u", feeder->kind->name, verdict);
	return cost(feeder);
}

double feeder_flood(struct feeder *feeder, uint32_t packets)
{
	run_packets(feeder, packets);
	return cost(feeder);
}

const struct packet *feeder_output(const struct feeder *feeder)
{
	return &feeder->output;
}

int feeder_bounce(const struct feeder *feeder)
{
	return bpf_program__fd(feeder->bpf->progs.bounce);
}

int feeder_sink(const struct feeder *feeder)
{
	return bpf_program__fd(feeder->bpf->progs.sink);
}

uint64_t feeder_sunk(const struct feeder *feeder)
{
	return feeder->bpf->bss->sunk;
}
