/* SPDX-License-Identifier: LGPL-2.1 */
/* The value of `check`: a kind, a URL or a mapping. */
#ifndef SLOTLB_STATE_CHECK_CODEC_H
#define SLOTLB_STATE_CHECK_CODEC_H

#include "state/setting.h"

struct check *check_decode(const json_t *value);
/* The shortest form that says it all. */
json_t *check_encode(const struct check *check);

/* In check_fields.c: the keys of the mapping, whose target is a struct check. */
extern const struct setting check_fields[];
extern const struct check check_defaults;

#endif
