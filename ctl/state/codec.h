/* SPDX-License-Identifier: LGPL-2.1 */
/* Between a service and its JSON tree. */
#ifndef SLOTLB_STATE_CODEC_H
#define SLOTLB_STATE_CODEC_H

#include "state/setting.h"

/* Every table of settings for a service, or for a backend. Ended by NULL. */
const struct setting *const *service_tables(void);
const struct setting *const *backend_tables(void);

/* Reads a mapping of name, settings and backends. It validates what is in FORM_CONFIG. */
struct service *service_decode(const json_t *mapping, enum form form);
json_t *service_encode(const struct service *service, enum form form);

/* Reads a mapping or a bare address into a zeroed @backend, which the caller must release. */
int backend_decode(const struct service *service, const json_t *item, struct backend *backend,
		   enum form form);
json_t *backend_encode(const struct backend *backend, enum form form);

#endif
