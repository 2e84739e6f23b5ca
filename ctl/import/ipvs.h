/* SPDX-License-Identifier: GPL-2.0 */
/* The rules that `ipvsadm-save -n` prints. */
#ifndef SLOTLB_IMPORT_IPVS_H
#define SLOTLB_IMPORT_IPVS_H

#include <jansson.h>
#include "base/address.h"

/* What a rule says, as text within its line. A flag that is set is the empty string. */
enum ipvs_field {
	IPVS_ADD_SERVICE,
	IPVS_ADD_SERVER,
	IPVS_TCP,
	IPVS_UDP,
	IPVS_SCTP,
	IPVS_MARK,
	IPVS_MARK_IPV6,
	IPVS_SCHEDULER,
	IPVS_SCHEDULER_FLAGS,
	IPVS_PERSISTENT,
	IPVS_NETMASK,
	IPVS_ENGINE,
	IPVS_ONE_PACKET,
	IPVS_SERVER,
	IPVS_GATEWAY,
	IPVS_TUNNEL,
	IPVS_NAT,
	IPVS_WEIGHT,
	IPVS_UPPER,
	IPVS_LOWER,
	IPVS_TUNNEL_TYPE,
	IPVS_TUNNEL_PORT,
	IPVS_NO_CHECKSUM,
	IPVS_CHECKSUM,
	IPVS_REMOTE_CHECKSUM,
	IPVS_FIELDS,
};

struct ipvs_rule {
	const char *fields[IPVS_FIELDS];
};

/* Cuts @line up. Returns 1 with a rule, 0 for a line that has none, or fails. */
int ipvs_parse_rule(char *line, struct ipvs_rule *rule);

/* Adds to two arrays: services as a file has them, and a sentence on each thing that is lost. */
int ipvs_import(const char *path, json_t *services, json_t *losses);

#endif
