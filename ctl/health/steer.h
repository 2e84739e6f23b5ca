/* SPDX-License-Identifier: GPL-2.0 */
/* The tc programs that take a probe to the service address. See bpf/probe.bpf.c. */
#ifndef SLOTLB_HEALTH_STEER_H
#define SLOTLB_HEALTH_STEER_H

#include "base/address.h"
#include "steering.h"

/* Nothing is loaded until a device is covered. */
struct steering *steering_new(void);
/* Takes the filters off. */
void steering_free(struct steering *steering);

/* Puts the filters on a device, unless they are there. @owner tells controllers' filters apart. */
int steering_cover(struct steering *steering, int ifindex, int owner);
/* Forgets what is covered, since others can remove filters and devices. */
void steering_doubt(struct steering *steering);

int steering_add(struct steering *steering, struct slotlb_probe_key key,
		 const struct slotlb_probe *probe);
/* Whether the filter has yet to see a packet of that probe. */
bool steering_missed(struct steering *steering, struct slotlb_probe_key key);
void steering_remove(struct steering *steering, struct slotlb_probe_key key);

/* Another address of the device, in the family of @service. False if there is none. */
bool steering_source(struct steering *steering, int ifindex, const struct slotlb_ip *service,
		     struct slotlb_ip *source);

#endif
