/* SPDX-License-Identifier: LGPL-2.1 */
/* How long a service's moving slots track each class of traffic, with the defaults filled in. */
#ifndef SLOTLB_STATE_TIMEOUTS_H
#define SLOTLB_STATE_TIMEOUTS_H

#include "flow_class.h"
#include "state/service.h"

/* In milliseconds. 0 if the service has no such traffic, or does not track it. */
int64_t service_get_timeout_ms(const struct service *service, enum slotlb_class class);
int64_t service_get_longest_timeout_ms(const struct service *service);
/* Whether UDP to the ports of slotlb_is_stateless_port() is left untracked. */
bool service_exempts_stateless_ports(const struct service *service);

#endif
