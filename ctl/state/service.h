/* SPDX-License-Identifier: LGPL-2.1 */
/* What the operator wants of one service. */
#ifndef SLOTLB_STATE_SERVICE_H
#define SLOTLB_STATE_SERVICE_H

#include <sys/types.h>
#include "base/address.h"
#include "state/check.h"
#include "state/shard.h"

enum {
	NAME_SIZE = 64, /* of a service or a backend, with its terminator */
	MAX_SERVICES = 4096,
	MAX_BACKENDS = 4096, /* of one service */
	MAX_LEAVING = 4000,  /* of one service, on top of its backends */
	MAX_TOTAL_BACKENDS = 250000,
	MAX_LISTENERS = 256, /* of one service */
	MAX_TOTAL_LISTENERS = 8192,
	MAX_WEIGHT = 65535,
	DEFAULT_SLOTS = 65536,
	MAX_SLOTS = 262144, /* of a service that listens */
	MAX_MAP_SLOTS = 1048576,
	DEFAULT_GUE_PORT = 19523,
	TIMEOUT_UNSET = -1,
	HOST_SIZE = 260, /* the longest host name, a port and a terminator */
};

enum forward { FORWARD_L2, FORWARD_IPIP, FORWARD_GUE };

enum hash {
	HASH_FLOW,
	HASH_SOURCE,
	HASH_ROUND_ROBIN,
	HASH_REDIS,
	HASH_KAFKA,
	HASH_SOLR,
	HASH_KETAMA,
};

extern const char *const forward_names[], *const hash_names[];

struct backend {
	struct slotlb_ip address; /* for a host name, its hash within 100::/64 */
	uint16_t port;
	bool drained;
	uint32_t weight;
	char name[NAME_SIZE]; /* may be empty */
	char *written;	      /* in a shard map, the address as the user wrote it; else NULL */
	struct shard_backend shard;
};

/* A backend that was removed without force, and may still hold connections. */
struct leaver {
	struct slotlb_ip address;
	int64_t since_ms; /* wall clock */
	char name[NAME_SIZE];
};

struct member {
	struct slotlb_ip address;
	uint32_t weight;
};

/* The backends that took new flows until a change, and the number of slots that they shared. */
struct membership {
	int64_t until_ms; /* wall clock */
	uint32_t slots;
	struct member *members;
	size_t member_count;
};

struct service {
	char name[NAME_SIZE];
	struct listener *listeners; /* none: a shard map */
	size_t listener_count;
	enum forward forward;
	enum hash hash;
	uint32_t slots;
	uint32_t default_slots; /* what @slots is when it is not given */
	uint64_t seed;
	uint16_t gue_port;
	struct prefix source[2]; /* outer sources, IPv4 then IPv6; length 0: the director's own */
	int64_t idle_ms, udp_idle_ms, affinity_ms; /* as given, or TIMEOUT_UNSET: see timeouts.h */
	int64_t drain_ms;
	bool drop_when_all_down;
	struct check_settings check;
	struct shard_settings shard;

	struct backend *backends;
	size_t backend_count;
	struct leaver *leavers;
	size_t leaver_count;
	struct membership *history; /* oldest first, without the present one */
	size_t history_count;
};

struct host_text {
	char s[HOST_SIZE];
};

/* With the defaults that depend on no other setting. */
struct service *service_new(void);
void service_free(struct service *service);
void service_free_indirect(struct service **service);
int service_check_name(const char *name);
bool service_has_protocol(const struct service *service, uint8_t protocol);
/* The least common multiple of two slot counts, or 0 if that is above MAX_SLOTS. */
uint32_t get_common_slot_count(uint32_t a, uint32_t b);
/* On failure, @culprit is the index of the backend at fault, if one is. */
int service_validate(const struct service *service, size_t *culprit);

/* Sets the address, the port and @written. Only a shard map takes ports and host names. */
int backend_parse_address(const struct service *service, const char *text, struct backend *backend);
struct host_text backend_text(const struct backend *backend);
bool backend_has_host_name(const struct backend *backend);
/* By identity: address, then port. */
int backend_compare(const struct backend *a, const struct backend *b);
/* The same for qsort() and bsearch() over an array of pointers. */
int backend_compare_indirect(const void *a, const void *b);
void backend_release(struct backend *backend);

/* Pointers to the backends, by identity. The caller frees the array. */
const struct backend **service_sorted_backends(const struct service *service);
/* These find a backend by address or by name, and return its index or -1, with no message. */
ssize_t service_find_backend(const struct service *service, const char *text);
ssize_t service_find_leaver(const struct service *service, const char *text);
/* Notes that @backend, which is being removed, may still hold connections. */
void service_add_leaver(struct service *service, const struct backend *backend);
void service_delete_backend(struct service *service, size_t index);
void service_delete_leaver(struct service *service, size_t index);

#endif
