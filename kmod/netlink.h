/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_NETLINK_H
#define SLOTLB_NETLINK_H

#include <net/genetlink.h>

extern struct genl_family slotlb_family;

#endif
