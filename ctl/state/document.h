/* SPDX-License-Identifier: LGPL-2.1 */
/* YAML, and so JSON, to and from a JSON tree. */
#ifndef SLOTLB_STATE_DOCUMENT_H
#define SLOTLB_STATE_DOCUMENT_H

#include <jansson.h>
#include "base/util.h"

struct document {
	json_t *root; /* NULL if the text holds nothing. Scalars are strings, and null is "". */
	struct document_place *places;
	size_t place_count;
	size_t error_line;
};

/* On failure too, the caller frees @document. */
int document_parse(struct document *document, const char *text, size_t size);
void document_free(struct document *document);
/* The line of a value, or of its key; 0 if it is not from this document. */
size_t document_line(const struct document *document, const json_t *value);

int document_write(const json_t *root, FILE *out);

#endif
