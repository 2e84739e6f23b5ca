// SPDX-License-Identifier: GPL-2.0
/* A duration prints as text that parses to the same, and a number stays within its bounds. */
#include "base/units.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = strndup((const char *)data, size);
	uint64_t number;
	int64_t ms[2];

	if (!duration_parse(text, ms))
		assert(ms[0] >= 0 && !duration_parse(duration_text(ms[0]).s, ms + 1) &&
		       ms[0] == ms[1]);
	if (!number_parse(text, 1, UINT16_MAX, &number))
		assert(number >= 1 && number <= UINT16_MAX && !strchr(text, '-'));
	return 0;
}
