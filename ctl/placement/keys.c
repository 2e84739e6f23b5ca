// SPDX-License-Identifier: LGPL-2.1
#define XXH_INLINE_ALL
#include <endian.h>
#include <md5.h>
#include <string.h>
#include <xxhash.h>
#include "placement/keys.h"

#define CRC16_POLYNOMIAL 0x1021 /* XMODEM */
#define CRC16_STRIDE 8

#define MURMUR2_MULTIPLIER UINT32_C(0x5bd1e995)
#define KAFKA_SEED UINT32_C(0x9747b28c)

/* Row n holds the CRC of each byte followed by n zeros. */
static uint16_t crc16_rows[CRC16_STRIDE][256];

uint32_t key_plain_slot(const void *key, size_t size, uint32_t slots)
{
	return (XXH3_64bits(key, size) >> 32) * slots >> 32;
}

/* The priority puts this before the constructors of a program that links the library. */
static void __attribute__((constructor(101))) crc16_fill_rows(void)
{
	for (unsigned int byte = 0; byte < 256; byte++) {
		uint16_t crc = byte << 8;

		for (unsigned int row = 0; row < CRC16_STRIDE; row++) {
			for (unsigned int bit = 0; bit < 8; bit++)
				crc = crc << 1 ^ (crc & 0x8000 ? CRC16_POLYNOMIAL : 0);
			crc16_rows[row][byte] = crc;
		}
	}
}

/* Only two of a stride's look-ups wait for the CRC so far; byte by byte, every one would. */
static inline uint16_t crc16_stride(uint16_t crc, const uint8_t *bytes, unsigned int stride)
{
	crc = crc16_rows[stride - 1][bytes[0] ^ crc >> 8] ^
	      crc16_rows[stride - 2][bytes[1] ^ (crc & 0xff)];
#pragma GCC unroll 8
	for (unsigned int i = 2; i < stride; i++)
		crc ^= crc16_rows[stride - 1 - i][bytes[i]];
	return crc;
}

static uint16_t crc16(const uint8_t *bytes, size_t size)
{
	uint16_t crc = 0;

	for (; size >= CRC16_STRIDE; bytes += CRC16_STRIDE, size -= CRC16_STRIDE)
		crc = crc16_stride(crc, bytes, CRC16_STRIDE);
	if (size & 4)
		crc = crc16_stride(crc, bytes, 4);
	if (size & 2)
		crc = crc16_stride(crc, bytes + (size & 4), 2);
	if (size & 1)
		crc = crc << 8 ^ crc16_rows[0][bytes[size - 1] ^ crc >> 8];
	return crc;
}

uint32_t key_redis_slot(const void *key, size_t size)
{
	const uint8_t *open = memchr(key, '{', size);

	if (open) {
		const uint8_t *tag = open + 1;
		const uint8_t *close = memchr(tag, '}', (const uint8_t *)key + size - tag);

		if (close && close > tag) {
			key = tag;
			size = close - tag;
		}
	}
	return crc16(key, size) % REDIS_SLOTS;
}

static inline uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return le32toh(word);
}

/* Words are scrambled apart from the hash, so the compiler can do four in one vector. */
static inline uint32_t murmur2_words(uint32_t hash, const uint8_t *bytes, unsigned int count)
{
	uint32_t words[4];

	for (size_t i = 0; i < count; i++) {
		uint32_t word = word_at(bytes + 4 * i) * MURMUR2_MULTIPLIER;

		words[i] = (word ^ word >> 24) * MURMUR2_MULTIPLIER;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		hash = hash * MURMUR2_MULTIPLIER ^ words[i];
	return hash;
}

/* The one to three bytes that follow a key's last whole word. */
static inline uint32_t murmur2_tail(const uint8_t *key, size_t size)
{
	if (size > 4)
		return word_at(key + size - 4) >> (-size & 3) * 8;
	return key[0] | key[size / 2] << size / 2 * 8 | key[size - 1] << (size - 1) * 8;
}

/* Written out because libmurmurhash has only the third MurmurHash, and Kafka uses the second. */
static uint32_t murmur2(const uint8_t *key, size_t size, uint32_t seed)
{
	uint32_t hash = seed ^ size;
	size_t done = 0;

	for (; done + 16 <= size; done += 16)
		hash = murmur2_words(hash, key + done, 4);
	if (size & 8)
		hash = murmur2_words(hash, key + done, 2);
	if (size & 4)
		hash = murmur2_words(hash, key + done + (size & 8), 1);
	if (size & 3)
		hash = (hash ^ murmur2_tail(key, size)) * MURMUR2_MULTIPLIER;
	hash = (hash ^ hash >> 13) * MURMUR2_MULTIPLIER;
	return hash ^ hash >> 15;
}

uint32_t key_kafka_partition(const void *key, size_t size, uint32_t partitions)
{
	return (murmur2(key, size, KAFKA_SEED) & INT32_MAX) % partitions;
}

void key_ketama_words(const void *key, size_t size, uint32_t words[KETAMA_WORDS])
{
	MD5_CTX context;

	MD5Init(&context);
	MD5Update(&context, key, size);
	/* The padded state is the digest as words. MD5Final() would spell it out and wipe it. */
	MD5Pad(&context);
	memcpy(words, context.state, sizeof(context.state));
}
