/* SPDX-License-Identifier: LGPL-2.1 */
/* Key hashes, each bit for bit as the system that it is named for. Keys are bytes. */
#ifndef SLOTLB_PLACEMENT_KEYS_H
#define SLOTLB_PLACEMENT_KEYS_H

#include "base/util.h"

enum { REDIS_SLOTS = 16384, KETAMA_WORDS = 4 };

/* slotlb's own scheme, for maps that need not agree with another system. */
uint32_t key_plain_slot(const void *key, size_t size, uint32_t slots);

uint32_t key_redis_slot(const void *key, size_t size);

uint32_t key_kafka_partition(const void *key, size_t size, uint32_t partitions);

/* MD5 as little-endian words. A key's point on the ketama ring is the first. */
void key_ketama_words(const void *key, size_t size, uint32_t words[KETAMA_WORDS]);

/* Solr orders hashes as signed numbers. With this bit flipped, they sort the same unsigned. */
#define SOLR_SIGN UINT32_C(0x80000000)

uint32_t key_solr_hash(const void *key, size_t size);
/* The last hash of each of a new collection's @shards, with SOLR_SIGN flipped. */
void key_solr_ends(uint32_t *ends, uint32_t shards);

#endif
