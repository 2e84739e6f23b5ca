// SPDX-License-Identifier: GPL-2.0
/* The services of the scenes. probe.c has the frames. */
#include "scene.h"

struct scene scene_number(unsigned int number)
{
	return (struct scene){ number / 8, number & 4, number & 2, number & 1 };
}

/* Scenes that differ only in the clients' family share their services. */
static unsigned int service_number(const struct scene *scene, enum flavour flavour)
{
	return 1 + flavour * 16 + scene->mode * 4 + scene->outer_ipv6 * 2 + scene->watched;
}

char *scene_service(const struct scene *scene, enum flavour flavour)
{
	return xasprintf("s%u", service_number(scene, flavour));
}

struct flow scene_flow(const struct scene *scene, enum flavour flavour, unsigned int number)
{
	struct flow flow = {
		.source = ip_of(scene->ipv6 ? "2001:db8:c::1:0" : "10.1.0.0"),
		.destination = ip_of(scene->ipv6 ? "2001:db8:100::" : "198.51.100.0"),
		.source_port = 30000 + number,
		.destination_port = 80,
		.protocol = number % 3 ? IPPROTO_TCP : IPPROTO_UDP,
	};

	flow.source.byte[14] = number >> 8;
	flow.source.byte[15] = number;
	flow.destination.byte[15] = service_number(scene, flavour);
	return flow;
}

enum network flavour_network(enum flavour flavour)
{
	return flavour < VIA_SECOND ? NETWORK_OWN : NETWORK_SECOND + flavour - VIA_SECOND;
}

static json_t *describe_listeners(struct scene scene, enum flavour flavour)
{
	json_t *list = json_array();

	for (int i = 0; i < 4; i++) {
		struct listener listener = { .port = 80,
					     .protocol = i % 2 ? IPPROTO_UDP : IPPROTO_TCP };

		scene.ipv6 = i / 2;
		listener.address = scene_flow(&scene, flavour, 0).destination;
		json_array_append_new(list, json_string(listener_text(&listener).s));
	}
	return list;
}

static json_t *describe_backends(const struct scene *scene, enum flavour flavour, bool moved)
{
	unsigned int first = FIRST_BACKEND + moved * SCENE_BACKENDS, count = SCENE_BACKENDS;
	json_t *list = json_array();

	if (flavour == SELF && !moved) {
		first = DIRECTOR;
		count = 1;
	}
	for (unsigned int host = first; host < first + count; host++) {
		struct slotlb_ip ip =
			rig_address(flavour_network(flavour), host, scene->outer_ipv6);

		json_array_append_new(list, json_pack("{ss}", "address", ip_text(&ip).s));
	}
	return list;
}

static json_t *describe(const struct scene *scene, enum flavour flavour, bool moved)
{
	static const char *const modes[] = { "l2", "ipip", "gue" };
	AUTOFREE char *name = scene_service(scene, flavour);
	const char *source = scene->outer_ipv6 ? "2001:db8:5::/120" : "203.0.113.0/24";

	return json_pack("{ss so ss ss ss* si ss ss so}", "name", name, "listen",
			 describe_listeners(*scene, flavour), "forward", modes[scene->mode], "hash",
			 flavour == BY_SOURCE ? "source" : "flow", "source",
			 flavour == SPREAD && scene->mode != L2 ? source : NULL, "slots", 1024,
			 "idle-timeout", "1h", "drain-timeout", "2h", "backends",
			 describe_backends(scene, flavour, moved));
}

/* A service that has carried no packet would have nothing to watch. */
static void carry_a_packet(const struct scene *scene, enum flavour flavour)
{
	struct flow flow = scene_flow(scene, flavour, 1);
	struct packet packet;

	packet_plain(&packet, &flow, TH_ACK, 1, 0);
	rig_send(&packet);
}

static void apply_scenes(unsigned int flavours, bool moved)
{
	json_t *services = json_array();

	for (unsigned int i = 0; i < SCENES * FLAVOURS; i++) {
		struct scene scene = scene_number(i % SCENES);
		enum flavour flavour = i / SCENES;

		if (!(flavours >> flavour & 1) || scene.ipv6 || (moved && !scene.watched))
			continue;
		if (moved)
			carry_a_packet(&scene, flavour);
		json_array_append_new(services, describe(&scene, flavour, moved));
	}
	ctl_apply(services, "");
}

void scenes_up(unsigned int flavours)
{
	apply_scenes(flavours, false);
	apply_scenes(flavours, true);
}
