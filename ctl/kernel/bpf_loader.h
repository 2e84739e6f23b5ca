/* SPDX-License-Identifier: GPL-2.0 */
/* Loading objects with libbpf, and turning its messages into failures. */
#ifndef SLOTLB_KERNEL_BPF_LOADER_H
#define SLOTLB_KERNEL_BPF_LOADER_H

#include <bpf/libbpf.h>
#include "kernel/director.h"

/* libbpf's messages go to standard error only if @verbose. */
void loader_set_verbose(bool verbose);
/* Starts to listen for the kernel's reason for a refusal, in this thread. */
void loader_capture_messages(void);
/* Fails with "cannot @what DEVICE" and that reason, or else the text of @error. */
int loader_fail(int error, const char *what, const struct netdev *netdev);

/* Loads @object with those maps of @running that it can use. @running may be NULL. */
int loader_load(struct bpf_object *object, const struct director *running);

#endif
