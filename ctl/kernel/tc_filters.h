/* SPDX-License-Identifier: GPL-2.0 */
/* The tc programs that share the XDP program's maps. The caller holds the device's lock. */
#ifndef SLOTLB_KERNEL_TC_FILTERS_H
#define SLOTLB_KERNEL_TC_FILTERS_H

#include "kernel/director.h"

/* Attaches each that is missing, or that uses the maps of an earlier program. */
int tc_filters_attach(struct director *director);
/* The qdisc stays, since others may have put filters on it. */
int tc_filters_detach(const struct netdev *netdev);

#endif
