// SPDX-License-Identifier: GPL-2.0
#include "test_service.h"

#include <stdio.h>
#include <stdlib.h>

struct test_service test_service_add(unsigned int number, bool ipv6, const char *ports,
				     const char *options)
{
	struct test_service service = { .address = ip_of(ipv6 ? "2001:db8:100::1" : "198.51.100.1"),
					.ipv6 = ipv6 };

	service.address.byte[15] += number;
	snprintf(service.name, sizeof(service.name), "s%u", number);
	ctl("service add %s $(printf '%s%s%s:%%s ' %s) %s", service.name, ipv6 ? "[" : "",
	    ip_text(&service.address).s, ipv6 ? "]" : "", ports, options);
	return service;
}

static struct address_text format_host(const struct test_service *service, unsigned int host)
{
	struct slotlb_ip address = rig_address(NETWORK_OWN, host, service->ipv6);

	return ip_text(&address);
}

/* While a backend is unreachable, every command warns of that. */
void test_service_edit(const struct test_service *service, const char *command, unsigned int host,
		       const char *options)
{
	free(shell("errors=$(" BUILD_DIR "/slotctl -d eth0 %s %s %s %s 2>&1) || "
		   "{ echo \"$errors\" >&2; false; }",
		   command, service->name, format_host(service, host).s, options));
}

/* With no controller, only a change to the service has its routes looked up again. */
void test_service_set_reachable(const struct test_service *service, unsigned int host,
				bool is_reachable)
{
	static unsigned int change_count;

	free(shell("ip route %s unreachable %s", is_reachable ? "delete" : "add",
		   format_host(service, host).s));
	ctl("service set %s --drain-timeout 1h%us 2>/dev/null", service->name, ++change_count);
}

struct flow test_service_get_flow(const struct test_service *service, uint32_t client,
				  uint16_t port)
{
	struct flow flow = { ip_of(service->ipv6 ? "2001:db8:c::100.64.0.0" : "100.64.0.0"),
			     service->address, port, 80, IPPROTO_TCP };

	flow.source.word[3] |= htonl(client);
	return flow;
}

unsigned int send_flow_packet(struct flow flow, uint8_t tcp_flags, uint32_t sequence)
{
	struct packet packet;

	packet_plain(&packet, &flow, tcp_flags, sequence, 0);
	return rig_send(&packet);
}

int64_t query_number(const char *command, const char *filter)
{
	AUTOFREE char *text = ctl_output("--json %s | jq -e '%s'", command, filter);

	return strtoll(text, NULL, 10);
}
