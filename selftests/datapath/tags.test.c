// SPDX-License-Identifier: GPL-2.0
/*
 * Backends on VLANs: a frame leaves with exactly the tags of its route, whatever it came with.
 *
 * suite: guest
 */
#include "lib/harness.h"
#include "lib/scene.h"

SCENE_FIXTURE(route);

TEST_F(route, gives_the_tags)
{
	struct packet packet, frame;
	struct probe probe;

	for (enum flavour flavour = VIA_VLAN; flavour <= VIA_QINQ; flavour++) {
		for_each_probe(probe, flavour) {
			struct link_fields link = rig_link_in();

			for (unsigned int i = 0; i < n / 4; i++)
				link.tags[i] =
					(struct tag){ i ? ETH_P_8021Q : ETH_P_8021AD, 7 + i };
			packet_plain(&packet, &probe.flow, TH_ACK, 2, 0);
			if (n % 2)
				packet_plain(&packet, &probe.flow, TH_ACK, 2,
					     probe_mtu(&probe) - packet.length);
			frame = packet;
			push_link(&frame, &link);
			ASSERT_TRUE(frame_carries(&probe, &frame, &packet));
		}
	}
}

int main(int argc, char **argv)
{
	rig_up(ETH_DATA_LEN);
	rig_add_vlans();
	scenes_up(1 << VIA_VLAN | 1 << VIA_QINQ);
	return test_harness_run(argc, argv);
}
