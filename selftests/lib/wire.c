// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <linux/if_tun.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include "backend/module.h"
#include "wire.h"

static int tun;

void wire_shell(const char *script)
{
	AUTOFREE char *command = xasprintf("set -e; %s", script);

	if (system(command))
		errx(1, "failed: %s", script);
}

void wire_sysctl(const char *path, const char *value)
{
	AUTOFREE char *full = xasprintf("/proc/sys/net/%s", path);
	CLEANUP(close_indirect) int fd = open(full, O_WRONLY);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		err(1, "%s", full);
}

struct wire_backend wire_open(void)
{
	struct ifreq request = { .ifr_name = "wire", .ifr_flags = IFF_TUN | IFF_NO_PI };
	int netns_fd;

	if (unshare(CLONE_NEWNET))
		err(1, "unshare");
	netns_fd = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	if (netns_fd < 0)
		err(1, "cannot open /proc/self/ns/net");
	wire_shell("[ -e /dev/net/tun ] || modprobe tun");
	tun = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (tun < 0 || ioctl(tun, TUNSETIFF, &request))
		err(1, "/dev/net/tun");
	wire_sysctl("ipv4/conf/all/rp_filter", "1");
	wire_sysctl("ipv6/conf/default/accept_dad", "0");
	wire_shell(
		"ip -batch - <<EOF\n"
		"link set wire up\n"
		"address add 192.0.2.11/24 dev wire\n"
		"address add 2001:db8::11/64 dev wire nodad\n"
		"route add 0.0.0.0/0 dev wire\n"
		"route add ::/0 dev wire\n"
		"route add unreachable 192.0.2.99\n"
		"route add unreachable 2001:db8::99\n"
		"EOF\n"
		"slotctl backend setup --forward gue --peer 192.0.2.0/24,2001:db8::/64,ff02::/16 "
		"198.51.100.1 2001:db8:100::1");
	return (struct wire_backend){ .netns_fd = netns_fd, .tun_fd = tun };
}

void wire_select_backend(struct wire_backend backend)
{
	if (setns(backend.netns_fd, CLONE_NEWNET))
		err(1, "cannot enter the network namespace of netns_fd %d", backend.netns_fd);
	tun = backend.tun_fd;
}

struct slotlb_ip wire_host(const struct envelope *envelope, unsigned int n)
{
	AUTOFREE char *text =
		xasprintf(ip_is_v4(&envelope->outer.source) ? "192.0.2.%u" : "2001:db8::%u", n);

	return ip_of(text);
}

struct envelope envelope_new(bool inner6, bool outer6, uint8_t protocol)
{
	const uint16_t port = 1024 + getpid() % 16384;
	struct envelope envelope = {
		.flow = { ip_of(inner6 ? "2001:db8:c::" : "10.0.0.0"),
			  ip_of(inner6 ? "2001:db8:100::1" : "198.51.100.1"), port + 1, port,
			  protocol },
		.outer = { .source = ip_of(outer6 ? "2001:db8::1" : "192.0.2.1"),
			   .protocol = IPPROTO_UDP },
		.hop_count = 2,
	};

	/* A client of its own keeps other tests' replies, and their path MTUs, apart. */
	envelope.flow.source.word[3] |= htonl(port);
	envelope.hops[0] = wire_host(&envelope, 12);
	envelope.hops[1] = envelope.outer.destination = wire_host(&envelope, 11);
	for (unsigned int i = 2; i < ARRAY_SIZE(envelope.hops); i++)
		envelope.hops[i] = wire_host(&envelope, 11 + i);
	return envelope;
}

/* An IPv6 socket takes both families. */
int wire_server(const struct envelope *envelope)
{
	const bool tcp = envelope->flow.protocol == IPPROTO_TCP;
	const struct timeval patience = { .tv_sec = WIRE_PATIENCE_MS / 1000 };
	struct sockaddr_in6 address = { .sin6_family = AF_INET6,
					.sin6_port = htons(envelope->flow.destination_port) };
	int fd = socket(AF_INET6, tcp ? SOCK_STREAM : SOCK_DGRAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || (tcp && listen(fd, 8)))
		err(1, "port %u", envelope->flow.destination_port);
	return fd;
}

void wire_push_gue(const struct envelope *envelope, struct packet *packet)
{
	const size_t size = ip_size(&envelope->outer.source);
	const struct slotlb_gue gue = {
		.hlen = 1 + envelope->hop_count * size / 4,
		.proto = ip_is_v4(&envelope->flow.source) ? IPPROTO_IPIP : IPPROTO_IPV6,
		.hop_type = htons(size == 4 ? 0 : 1),
		.next_hop = envelope->next_hop,
		.hop_count = envelope->hop_count,
	};

	for (int i = envelope->hop_count - 1; i >= 0; i--)
		packet_push(packet, ip_bytes(&envelope->hops[i]), size);
	packet_push(packet, &gue, sizeof(gue));
}

void wire_push_udp(const struct envelope *envelope, struct packet *packet)
{
	const struct udphdr udp = { .source = htons(envelope->flow.source_port),
				    .dest = htons(SLOTLB_GUE_PORT),
				    .len = htons(sizeof(udp) + packet->length) };

	packet_push(packet, &udp, sizeof(udp));
}

void wire_push_outer(const struct envelope *envelope, struct packet *packet)
{
	wire_push_udp(envelope, packet);
	push_ip(packet, &envelope->outer);
}

void wire_write(const struct packet *packet)
{
	if (write(tun, packet->data, packet->length) < 0)
		err(1, "cannot write to the wire");
}

const char *wire_inject(const struct packet *packet)
{
	CLEANUP(module_state_free) struct module_state before = {}, after = {};
	static char names[256];
	size_t length = 0;

	if (module_get(&before))
		errx(1, "%s", failure());
	wire_write(packet);
	if (module_get(&after))
		errx(1, "%s", failure());
	names[1] = '\0';
	for (size_t i = 0; i < SLOTLB_RX_COUNT; i++)
		for (uint64_t n = before.counters[i]; n < after.counters[i] && length < 200; n++)
			length += sprintf(names + length, "+%s", module_counter_names[i]);
	return names + 1;
}

const char *wire_send(const struct envelope *envelope, const struct packet *packet)
{
	struct packet wrapped = *packet;

	wire_push_gue(envelope, &wrapped);
	wire_push_outer(envelope, &wrapped);
	return wire_inject(&wrapped);
}

static struct slotlb_ip destination_of(const struct packet *packet)
{
	if (packet->data[0] >> 4 == 4)
		return ip_from_bytes(AF_INET, packet->data + offsetof(struct iphdr, daddr));
	return ip_from_bytes(AF_INET6, packet->data + offsetof(struct ip6_hdr, ip6_dst));
}

bool wire_read(const struct slotlb_ip *destination, struct packet *packet, bool wait)
{
	const int64_t deadline = monotonic_ms() + (wait ? WIRE_PATIENCE_MS : 0);
	struct pollfd readable = { .fd = tun, .events = POLLIN };

	while (poll(&readable, 1, (int)MAX(0, deadline - monotonic_ms())) > 0) {
		ssize_t length = read(tun, packet->data, sizeof(packet->data));
		struct slotlb_ip found = destination_of(packet);

		if (length < 0)
			err(1, "cannot read the wire");
		packet->length = length;
		if (!ip_compare(&found, destination))
			return true;
	}
	return false;
}

bool wire_redirected(const struct envelope *envelope, const struct packet *inner)
{
	struct packet expected = *inner, actual;
	struct envelope next = *envelope;

	next.outer.source = envelope->outer.destination;
	next.outer.destination = envelope->hops[next.next_hop++];
	next.outer.fragment = 0;
	if (!wire_read(&next.outer.destination, &actual, true))
		return false;
	next.outer.id = actual.data[4] << 8 | actual.data[5];
	wire_push_gue(&next, &expected);
	wire_push_outer(&next, &expected);
	return actual.length == expected.length &&
	       !memcmp(actual.data, expected.data, actual.length);
}
