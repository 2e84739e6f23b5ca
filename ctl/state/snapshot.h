/* SPDX-License-Identifier: LGPL-2.1 */
/* The inside of a state, for ctl/state and the stores. */
#ifndef SLOTLB_STATE_SNAPSHOT_H
#define SLOTLB_STATE_SNAPSHOT_H

#include "base/file.h"
#include "state/setting.h"
#include "state/state.h"

enum {
	DEFAULT_FLOW_RECORDS = 1000000,
	MIN_FLOW_RECORDS = 1000,
	MAX_FLOW_RECORDS = 500000000,
	LINEAGE = 64,
};

struct entry {
	char name[NAME_SIZE];
	const char *line; /* as stored, with its newline; NULL until a new service is sealed */
	size_t length;
	char *own_line; /* what @line points to, unless it is in the state's text */
	size_t backend_count;
	struct service *settings, *service; /* decoded on demand */
	char *decode_error;		    /* why decoding @service failed, or NULL */
	bool dirty;			    /* @service is newer than @line */
	bool changed;
};

struct state {
	struct entry **entries;
	size_t count;
	struct buffer text; /* what it was read from */
	json_t *settings;   /* the top-level settings that were given, in their canonical form */
	uint64_t origin, revision;
	/* Random marks of the latest writes, newest last. Only a shared store keeps them. */
	uint32_t lineage[LINEAGE];
	size_t lineage_count;
	uint64_t adoption; /* an operator raises it to make directors trust the store again */
	bool shared;
	bool changed;
	bool forced;	     /* the edit may strand a map's data, or change a service's kind */
	struct buffer notes; /* each with its terminator */
	const char *culprit; /* the service that state_seal() refused */
};

extern const struct setting state_settings_table[];

struct state *state_new(void);
struct entry *state_insert(struct state *state, size_t index, const char *name);
/* Takes the top-level settings that @mapping gives. An empty value restores the default. */
int state_configure(struct state *state, const json_t *mapping, enum form form);

/* Ends an edit: settles and checks the services that it touched, and sets @state->changed. */
int state_seal(struct state *state);
/* The same for services that come from a file, which are taken as they are. */
int state_seal_as_written(struct state *state);

/* The stored form; state_parse() takes over @text. */
struct state *state_parse(struct buffer *text);
/* Reads only the first two lines, which give a state with no services. */
struct state *state_parse_header(const struct buffer *text);
void state_format(const struct state *state, struct buffer *text);
/* The mapping that entry_decode() decodes. Fails if a field of the line is not a JSON object. */
json_t *entry_load_json(const struct entry *entry, bool whole);
struct service *entry_decode(const struct entry *entry, bool whole);
char *entry_encode(const struct service *service);

#endif
