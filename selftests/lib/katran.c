// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <stdlib.h>
#include "katran.h"

enum { RING = 65537, FLOWS_PER_CPU = 2000000, FLOW_KEY = 40, FLOW_VALUE = 16, BYPASS_FLOWS = 2 };

static void put(const struct bpf_object *object, const char *map, const void *key,
		const void *value)
{
	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, map), key, value, 0))
		err(1, "update Katran's %s", map);
}

static void add_flow_tables(const struct bpf_object *object)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		CLEANUP(close_indirect)
		int table = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, "flows", FLOW_KEY, FLOW_VALUE,
					   FLOWS_PER_CPU, NULL);

		put(object, "lru_mapping", &cpu, &table);
	}
}

static void add_backend(const struct bpf_object *object, uint32_t id, bool ipv6)
{
	uint32_t ipv4_real[5] = { htonl(0xc6120100 + id) };
	uint32_t ipv6_real[5] = { htonl(0x20010db8), 0, 0, htonl(0x100 + id), 1 };

	put(object, "reals", &id, ipv6 ? ipv6_real : ipv4_real);
}

static void add_service(const struct bpf_object *object, const struct traffic *traffic,
			uint32_t number, uint32_t flags)
{
	struct slotlb_ip address = ip_of(traffic->ipv6 ? "2001:db8:100::1" : "198.51.100.1");
	struct {
		uint32_t address[4];
		uint16_t port;
		uint8_t protocol, padding;
	} key = { .port = htons(80 + number),
		  .protocol = traffic->udp ? IPPROTO_UDP : IPPROTO_TCP };

	memcpy(key.address, ip_bytes(&address), ip_size(&address));
	put(object, "vip_map", &key, (uint32_t[]){ flags, number });
}

/* What a look-up costs does not depend on how the ring was filled. */
static void fill_ring(const struct bpf_object *object, uint32_t number, unsigned int backends)
{
	static uint32_t slots[RING], owners[RING];
	uint32_t count = RING;

	for (int i = 0; i < RING; i++) {
		slots[i] = number * RING + i;
		owners[i] = 1 + random() % backends;
	}
	if (bpf_map_update_batch(bpf_object__find_map_fd_by_name(object, "ch_rings"), slots, owners,
				 &count, NULL))
		err(1, "fill Katran's ring");
}

int katran_load(const char *path, bool stateless, const struct traffic *traffic,
		unsigned int backends)
{
	struct bpf_object *object = bpf_object__open(path);

	assert(backends);
	if (!object || bpf_object__load(object))
		err(1, "load %s", path);
	add_flow_tables(object);
	for (uint32_t id = 1; id <= backends; id++)
		add_backend(object, id, traffic->ipv6);
	for (uint32_t number = 0; number < traffic->services; number++) {
		add_service(object, traffic, number, stateless ? BYPASS_FLOWS : 0);
		fill_ring(object, number, backends);
	}
	return bpf_program__fd(bpf_object__find_program_by_name(object, "balancer_ingress"));
}
