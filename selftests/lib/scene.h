/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Services of every sort on the rig, and the frames that should come out of them.
 *
 * A scene is a forwarding mode, a family for the backends, one for the clients, and whether the
 * slots are watched. Each has a service of every flavour that the suite asks for, on TCP and UDP
 * port 80 of an address of its own, with four backends. In a watched scene four others have
 * replaced them, so old flows are on the first four and new connections on the second.
 */
#ifndef SLOTLB_SELFTESTS_SCENE_H
#define SLOTLB_SELFTESTS_SCENE_H

#include "gue.h"
#include "rig.h"

enum mode { L2, IPIP, GUE, MODES };

enum flavour {
	BY_FLOW,
	BY_SOURCE,
	SPREAD, /* the outer source is in 203.0.113.0/24 or 2001:db8:5::/120 */
	SELF,	/* the director is the only backend, or in a watched scene the only old one */
	VIA_SECOND,
	VIA_VLAN,
	VIA_QINQ,
	FLAVOURS
};

enum { SCENE_BACKENDS = 4, SCENES = MODES * 8 };

struct scene {
	enum mode mode;
	bool outer_ipv6, ipv6, watched;
};

/* A flow, and what its plain packet showed of the way that all its packets must take. */
struct probe {
	struct scene scene;
	enum flavour flavour;
	enum network network;
	struct flow flow;
	unsigned int host;
	struct slotlb_ip outer_source;
	uint32_t label;
	uint16_t gue_source_port;
	uint8_t hop_count, hops[SLOTLB_GUE_MAX_HOPS * 16];
};

/* @flavours is a set of bits. */
void scenes_up(unsigned int flavours);
struct scene scene_number(unsigned int number);
enum network flavour_network(enum flavour flavour);

/* The caller frees the name. */
char *scene_service(const struct scene *scene, enum flavour flavour);
struct flow scene_flow(const struct scene *scene, enum flavour flavour, unsigned int number);

/*
 * Flow @number is UDP if number % 3 is 0, a TCP connection that was open before the move if it is
 * 1, and otherwise one that this opens with a SYN.
 */
struct probe probe_open(const struct scene *scene, enum flavour flavour, unsigned int number);

/* Turns an IP packet into the frame that the probe's backend should get. */
void probe_wrap(const struct probe *probe, struct packet *packet, uint16_t outer_id);
/* The largest IP packet that may be forwarded. */
unsigned int probe_mtu(const struct probe *probe);

/* These run a frame and say whether the whole output is right. If not, they print both. */
bool frame_gives(const struct packet *frame, enum xdp_action verdict, const struct packet *wanted);
bool frame_carries(const struct probe *probe, const struct packet *frame,
		   const struct packet *packet);
/* The same for an IP packet from the router. */
bool is_forwarded(const struct probe *probe, const struct packet *packet);
bool is_passed(const struct packet *packet);
bool is_dropped(const struct packet *packet);

struct packet frame_from_router(const struct packet *packet);

/* Enough that a parser which reads the wrong bytes cannot hit the right backend each time. */
#define FLOWS 12
#define for_each_probe(probe, flavour) \
	for (unsigned int n = 0;       \
	     n < FLOWS && ((probe) = probe_open(&variant->scene, flavour, n), true); n++)

#define SCENE_VARIANT(fixture, name, ...)  \
	FIXTURE_VARIANT_ADD(fixture, name) \
	{                                  \
		{                          \
			__VA_ARGS__        \
		}                          \
	}

#define SCENE_VARIANTS_OF(fixture, name, mode, outer_ipv6)                          \
	SCENE_VARIANT(fixture, name##_ipv4, mode, outer_ipv6, false, false);        \
	SCENE_VARIANT(fixture, name##_ipv6, mode, outer_ipv6, true, false);         \
	SCENE_VARIANT(fixture, name##_ipv4_watched, mode, outer_ipv6, false, true); \
	SCENE_VARIANT(fixture, name##_ipv6_watched, mode, outer_ipv6, true, true)

/* Declares a fixture whose tests run in every scene, which they find in variant->scene. */
#define SCENE_FIXTURE(fixture)                          \
	FIXTURE(fixture){};                             \
	FIXTURE_VARIANT(fixture)                        \
	{                                               \
		struct scene scene;                     \
	};                                              \
	FIXTURE_SETUP(fixture)                          \
	{                                               \
	}                                               \
	FIXTURE_TEARDOWN(fixture)                       \
	{                                               \
	}                                               \
	SCENE_VARIANTS_OF(fixture, l2_4, L2, false);    \
	SCENE_VARIANTS_OF(fixture, l2_6, L2, true);     \
	SCENE_VARIANTS_OF(fixture, ipip4, IPIP, false); \
	SCENE_VARIANTS_OF(fixture, ipip6, IPIP, true);  \
	SCENE_VARIANTS_OF(fixture, gue4, GUE, false);   \
	SCENE_VARIANTS_OF(fixture, gue6, GUE, true)

#endif
