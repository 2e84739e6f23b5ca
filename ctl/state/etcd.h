/* SPDX-License-Identifier: LGPL-2.1 */
/* A client of etcd's v3 JSON gateway. One thread uses a client at a time. */
#ifndef SLOTLB_STATE_ETCD_H
#define SLOTLB_STATE_ETCD_H

#include <jansson.h>
#include "base/file.h"

/* etcd's defaults allow 128 operations in a transaction, and 1.5 MiB in a request. */
enum { ETCD_MAX_OPS = 120, ETCD_MAX_BYTES = 1 << 20 };

struct etcd;

/* etcd://HOST:PORT[,HOST:PORT...][/PREFIX], or etcds://. Secrets come from the environment. */
struct etcd *etcd_open(const char *url);
void etcd_close(struct etcd *etcd);
void etcd_close_indirect(struct etcd **etcd);
/* From any thread: makes this and every later call return soon, failing. */
void etcd_interrupt(struct etcd *etcd);
bool etcd_is_interrupted(const struct etcd *etcd);

/*
 * Posts @request, whose reference it takes, to /v3/@method on any member that answers. A request
 * may thus arrive twice, so one that writes must be conditional, or harmless to repeat.
 */
json_t *etcd_call(struct etcd *etcd, const char *method, json_t *request);

/* Waits until the key may have changed (true), or for @ms (false). */
bool etcd_wait(struct etcd *etcd, const char *key, int ms);
/* Makes the next etcd_wait() open a new connection. */
void etcd_wait_reset(struct etcd *etcd);

/* Requests. Keys are relative to the URL's prefix, and one that ends in '/' is all below it. */
json_t *etcd_range(const struct etcd *etcd, const char *key);
json_t *etcd_op_get(const struct etcd *etcd, const char *key, int64_t revision);
json_t *etcd_op_put(const struct etcd *etcd, const char *key, const void *value, size_t size,
		    int64_t lease);
json_t *etcd_op_delete(const struct etcd *etcd, const char *key);
/* Does all of @ops at once, and returns the reply. */
json_t *etcd_commit(struct etcd *etcd, json_t *ops);
/* The same, only if @key was last changed at @revision; "succeeded" in the reply tells. */
json_t *etcd_commit_if(struct etcd *etcd, json_t *ops, const char *key, int64_t revision);
/* Calls @each for the keys below @directory, a page at a time and all at one revision. */
int etcd_list(struct etcd *etcd, const char *directory, bool keys_only,
	      int (*each)(void *context, const char *name, const json_t *pair), void *context);

/* Replies. The gateway writes 64-bit numbers as strings, and leaves out what is zero or empty. */
int64_t etcd_number(const json_t *object, const char *field);
int64_t etcd_revision(const json_t *reply);
/* Appends the decoded field to @bytes. */
int etcd_bytes(const json_t *object, const char *field, struct buffer *bytes);

const char *etcd_prefix(const struct etcd *etcd);

#endif
