/* SPDX-License-Identifier: GPL-2.0 */
/* What a host is to receive, and the record of what was changed so that it can. */
#ifndef SLOTLB_BACKEND_SETUP_H
#define SLOTLB_BACKEND_SETUP_H

#include <jansson.h>
#include "backend/module.h"
#include "state/service.h"

struct setup_address {
	struct slotlb_ip ip;
	enum forward forward;
};

struct setup {
	struct setup_address *addresses;
	size_t address_count;
	struct prefixes peers;
	uint16_t gue_port; /* 0: the default */
};

/*
 * Like the settings that it describes, a record belongs to one network namespace and ends with the
 * boot. Its changes map the name of each need that we met to the value that was there before.
 */
struct setup_record {
	struct setup setup;
	json_t *changes;
	char *path;
	int lock;
};

/* An address that is there already takes the new mode. */
void setup_add_address(struct setup *setup, const struct slotlb_ip *ip, enum forward forward);
void setup_add_peer(struct setup *setup, const struct prefix *peer);
void setup_merge(struct setup *setup, const struct setup *more);
/* Addresses that @other has too take their mode from there. */
void setup_adopt_modes(struct setup *setup, const struct setup *other);
/* Fails if @setup lacks any of @less. */
int setup_subtract(struct setup *setup, const struct setup *less);
int setup_check_size(const struct setup *setup);
int setup_validate(const struct setup *setup);
bool setup_uses(const struct setup *setup, enum forward forward);
int setup_parse_forward(const char *text, enum forward *forward);
json_t *setup_addresses_json(const struct setup *setup);
json_t *prefixes_json(const struct prefixes *prefixes);
void setup_free(struct setup *setup);

/* A missing record is an empty one. Call setup_record_close() even if this fails. */
int setup_record_open(struct setup_record *record, bool writing);
int setup_record_save(const struct setup_record *record);
void setup_record_close(struct setup_record *record);

#endif
