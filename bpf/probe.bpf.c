// SPDX-License-Identifier: GPL-2.0
/*
 * Sends health probes to the service address, the way that clients' packets go.
 *
 * A socket connected to the service address would need a route to it, would never leave a director
 * that holds it, and would have its replies refused by rp_filter. So the socket is connected to the
 * backend's own address, and these programs translate below the stack: the destination on the way
 * out, and the source on the way back. The socket's port tells which probe a packet belongs to.
 */
#include <linux/pkt_cls.h>
#include <linux/tcp.h>
#include "encap.h"
#include "steering.h"

/*
 * Enough to reach a container on the backend. A backend that has lost the service address and
 * forwards would otherwise route the probe back to a director, and another would answer for it.
 */
#define PROBE_TTL 2

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, SLOTLB_PROBES);
	__type(key, struct slotlb_probe_key);
	__type(value, struct slotlb_probe);
} slotlb_probes SEC(".maps");

struct ends {
	struct slotlb_ip from, to;
};

struct segment {
	struct ends ends;
	struct ip_fields fields;
	__be16 ports[2];
	bool ipv6;
};

union ip_header {
	struct iphdr v4;
	struct ipv6hdr v6;
};

static __always_inline __u32 ip_header_size(bool ipv6)
{
	return ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
}

static __always_inline bool is_ipv6(const struct slotlb_ip *ip)
{
	return ip->half[0] || ip->word[2] != bpf_htonl(0xffff);
}

static __always_inline bool is_same(const struct slotlb_ip *a, const struct slotlb_ip *b)
{
	return a->half[0] == b->half[0] && a->half[1] == b->half[1];
}

static __always_inline bool read_segment(struct __sk_buff *skb, struct segment *segment)
{
	struct ends *ends = &segment->ends;
	union ip_header ip;

	segment->ipv6 = skb->protocol == bpf_htons(ETH_P_IPV6);
	if (segment->ipv6) {
		if (bpf_skb_load_bytes(skb, ETH_HLEN, &ip, sizeof(ip.v6)))
			return false;
		__builtin_memcpy(ends, &ip.v6.saddr, sizeof(*ends));
		segment->fields.payload = bpf_ntohs(ip.v6.payload_len);
		segment->fields.protocol = ip.v6.nexthdr;
	} else {
		if (skb->protocol != bpf_htons(ETH_P_IP) ||
		    bpf_skb_load_bytes(skb, ETH_HLEN, &ip, sizeof(ip.v4)) ||
		    ip.v4.ihl != sizeof(ip.v4) / 4 || ip.v4.frag_off & bpf_htons(IP_MF | IP_OFFSET))
			return false;
		ends->from.word[2] = ends->to.word[2] = bpf_htonl(0xffff);
		ends->from.word[3] = ip.v4.saddr;
		ends->to.word[3] = ip.v4.daddr;
		segment->fields.payload = bpf_ntohs(ip.v4.tot_len) - sizeof(ip.v4);
		segment->fields.protocol = ip.v4.protocol;
	}
	segment->fields.fragmenting = DONT_FRAGMENT;
	return !bpf_skb_load_bytes(skb, ETH_HLEN + ip_header_size(segment->ipv6), segment->ports,
				   sizeof(segment->ports));
}

static __always_inline struct slotlb_probe *find_probe(const struct segment *segment, int our_end)
{
	struct slotlb_probe_key key = { segment->ports[our_end], segment->fields.protocol };
	struct slotlb_probe *probe = bpf_map_lookup_elem(&slotlb_probes, &key);

	if (!probe || probe->port != segment->ports[!our_end])
		return NULL;
	return bpf_ktime_get_ns() < probe->expires_ns ? probe : NULL;
}

static __always_inline int store_header(struct __sk_buff *skb, const struct segment *segment,
					const struct ends *ends, bool ipv6)
{
	union ip_header ip;

	if (ipv6) {
		write_ipv6(&ip.v6, segment->fields, &ends->from, &ends->to);
		ip.v6.hop_limit = PROBE_TTL;
		return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip.v6), BPF_F_RECOMPUTE_CSUM);
	}
	write_ipv4(&ip, segment->fields, ends->from.word[3], ends->to.word[3]);
	ip.v4.ttl = PROBE_TTL;
	ip.v4.check =
		csum_replace(ip.v4.check, bpf_htons(DEFAULT_TTL << 8), bpf_htons(PROBE_TTL << 8));
	return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip.v4), BPF_F_RECOMPUTE_CSUM);
}

/* The prefix of a mapped IPv4 address sums to zero, so one difference serves for both families. */
static __always_inline int translate(struct __sk_buff *skb, struct segment *segment,
				     struct ends *ends)
{
	bool ipv6 = is_ipv6(&ends->to), udp = segment->fields.protocol == IPPROTO_UDP;
	__u32 check = udp ? offsetof(struct udphdr, check) : offsetof(struct tcphdr, check);
	__be16 protocol = bpf_htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	__s64 change = bpf_csum_diff(segment->ends.from.word, sizeof(*ends), ends->from.word,
				     sizeof(*ends), 0);

	if (ipv6 != segment->ipv6 &&
	    (bpf_skb_change_proto(skb, protocol, 0) ||
	     bpf_skb_store_bytes(skb, 2 * ETH_ALEN, &protocol, sizeof(protocol), 0)))
		return -1;
	return store_header(skb, segment, ends, ipv6) ?:
		       bpf_l4_csum_replace(skb, ETH_HLEN + ip_header_size(ipv6) + check, 0, change,
					   BPF_F_PSEUDO_HDR | (udp ? BPF_F_MARK_MANGLED_0 : 0));
}

static __always_inline int send_tunnel(struct __sk_buff *skb, const struct slotlb_probe *probe,
				       const struct segment *segment, const bool ipv6,
				       const bool gue)
{
	const struct tunnel tunnel = {
		.link = &probe->link,
		.hop = &probe->hop,
		.address = &probe->backend,
		.entropy = slotlb_mix(segment->ports[0]),
		.gue_port = probe->gue_port,
		.ipv6 = ipv6,
		.gue = gue,
	};
	struct packet packet = { .flow.ipv6 = is_ipv6(&probe->service),
				 .fragmenting = DONT_FRAGMENT };
	__u64 flags = BPF_F_ADJ_ROOM_FIXED_GSO | (gue ? BPF_F_ADJ_ROOM_ENCAP_L4_UDP : 0) |
		      (ipv6 ? BPF_F_ADJ_ROOM_ENCAP_L3_IPV6 : BPF_F_ADJ_ROOM_ENCAP_L3_IPV4);
	void *outer;

	packet.length = ip_header_size(packet.flow.ipv6) + segment->fields.payload;
	if (bpf_skb_adjust_room(skb, encap_overhead(&tunnel), BPF_ADJ_ROOM_MAC, flags))
		return -1;
	outer = frame_at((struct frame){ (void *)(long)skb->data, (void *)(long)skb->data_end, 0 },
			 0, encap_fixed_size(&tunnel));
	if (!outer)
		return -1;
	encap_write(outer, &tunnel, &packet);
	return 0;
}

/* To the table's MAC, not the kernel's: the probe is to fail if clients' packets are lost. */
static __always_inline int send(struct __sk_buff *skb, const struct slotlb_probe *probe,
				const struct segment *segment)
{
	switch (probe->hop.via) {
	case SLOTLB_VIA_IPIP4:
		return send_tunnel(skb, probe, segment, false, false);
	case SLOTLB_VIA_IPIP6:
		return send_tunnel(skb, probe, segment, true, false);
	case SLOTLB_VIA_GUE4:
		return send_tunnel(skb, probe, segment, false, true);
	case SLOTLB_VIA_GUE6:
		return send_tunnel(skb, probe, segment, true, true);
	default:
		return bpf_skb_store_bytes(skb, 0, probe->hop.mac, ETH_ALEN, 0);
	}
}

SEC("tc")
int slotlb_ask(struct __sk_buff *skb)
{
	struct segment segment = {};
	struct slotlb_probe *probe = read_segment(skb, &segment) ? find_probe(&segment, 0) : NULL;
	struct ends ends;

	if (!probe || !is_same(&segment.ends.to, &probe->backend))
		return TC_ACT_UNSPEC;
	probe->local = segment.ends.from;
	ends.from = probe->source.half[0] || probe->source.half[1] ? probe->source : probe->local;
	ends.to = probe->service;
	if (translate(skb, &segment, &ends) || send(skb, probe, &segment))
		return TC_ACT_SHOT;
	return TC_ACT_UNSPEC;
}

SEC("tc")
int slotlb_answer(struct __sk_buff *skb)
{
	struct segment segment = {};
	struct slotlb_probe *probe = read_segment(skb, &segment) ? find_probe(&segment, 1) : NULL;
	struct ends ends;

	if (!probe || !is_same(&segment.ends.from, &probe->service))
		return TC_ACT_UNSPEC;
	ends = (struct ends){ probe->backend, probe->local };
	return translate(skb, &segment, &ends) ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "GPL";
