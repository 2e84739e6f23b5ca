/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SLOTLB_SELFTESTS_FUZZ_H
#define SLOTLB_SELFTESTS_FUZZ_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
