/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the data path which MACs and which service addresses are the host's own. Between two
 * updates, bpf/egress.bpf.c adds those that the host starts to use. The caller holds the lock.
 */
#ifndef SLOTLB_KERNEL_HOST_IDENTITY_H
#define SLOTLB_KERNEL_HOST_IDENTITY_H

#include "kernel/director.h"

/* Sets the MACs of the device, of its upper devices and, for a bond, of its ports. */
int host_update_macs(const struct director *director);
/* Marks each address in the active index whose packets the host would forward. */
int host_update_routed_addresses(const struct director *director);

#endif
