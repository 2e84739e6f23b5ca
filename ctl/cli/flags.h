/* SPDX-License-Identifier: GPL-2.0 */
/* Settings as flags. @tables ends with NULL. */
#ifndef SLOTLB_CLI_FLAGS_H
#define SLOTLB_CLI_FLAGS_H

#include "cli/cli.h"
#include "state/setting.h"

/* The options for a command's more_options. Valid until the next call. */
const struct cli_option *flags_declare(const struct setting *const *tables);
/* The settings that were given, as the mapping that a file would hold. */
json_t *flags_read(const struct call *call, const struct setting *const *tables);

#endif
