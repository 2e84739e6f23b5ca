/* SPDX-License-Identifier: GPL-2.0 */
/* Putting the programs on a device and taking them off. */
#ifndef SLOTLB_KERNEL_ATTACH_H
#define SLOTLB_KERNEL_ATTACH_H

#include "kernel/director.h"

struct attach_options {
	bool generic; /* in the stack instead of the driver, which is far slower */
	bool force;   /* replace a program that is not slotlb, or has a later layout */
};

/*
 * Over a running slotlb, swaps the program atomically and keeps its maps, or converts those of an
 * earlier layout. Takes the lock. Returns 1, 0 if the program that it replaced had the same code,
 * or fails.
 */
int attach(const char *device, struct attach_options options);
/* Takes the lock. Returns 1 if it took slotlb off, 0 if it was not there, or fails. */
int detach(const char *device);

#endif
