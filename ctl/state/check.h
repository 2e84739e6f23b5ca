/* SPDX-License-Identifier: LGPL-2.1 */
/* What health checks add to a service. */
#ifndef SLOTLB_STATE_CHECK_H
#define SLOTLB_STATE_CHECK_H

#include "base/address.h"

struct service;

enum check_kind { CHECK_TCP, CHECK_HTTP, CHECK_HTTPS, CHECK_DNS, CHECK_EXEC, CHECK_NONE };

extern const char *const check_kind_names[];

struct status_range {
	uint16_t first, last;
};

/* It never changes once parsed, so probes share it with the service that it came from. */
struct check {
	unsigned int holders;
	uint64_t identity; /* equal for equal settings */
	enum check_kind kind;
	bool own_address; /* `target: backend` */
	bool insecure;
	uint32_t port; /* 0: the service's */
	uint32_t rise, fall;
	int64_t interval_ms, timeout_ms, hold_down_ms;

	char *path, *host, *body, *ca_file; /* each may be NULL */
	struct status_range *statuses;	    /* none: 200 to 399 */
	size_t status_count;
	char *query;
	uint16_t record; /* its DNS type; 0 if not given */
	char **command;
	size_t word_count;
};

struct check_settings {
	struct check *check; /* or NULL */
	int64_t slow_start_ms;
};

bool service_has_check(const struct service *service);
/* The port to check at one of the service's addresses; 0 if nothing names one. */
uint16_t check_port_at(const struct service *service, const struct slotlb_ip *address);
bool check_accepts_status(const struct check *check, long status);

struct check *check_hold(struct check *check);
void check_release(struct check *check);

#endif
