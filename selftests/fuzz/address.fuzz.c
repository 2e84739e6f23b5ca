// SPDX-License-Identifier: GPL-2.0
/* Whatever parses as an address prints as text that parses to the same. */
#include "base/address.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTOFREE char *text = strndup((const char *)data, size);
	struct listener listener[2];
	struct endpoint endpoint[2];
	struct prefix prefix[2];
	struct slotlb_ip ip[2];

	if (!ip_parse(text, ip))
		assert(!ip_parse(ip_text(ip).s, ip + 1) && !ip_compare(ip, ip + 1));
	if (!prefix_parse(text, prefix))
		assert(!prefix_parse(prefix_text(prefix).s, prefix + 1) &&
		       prefix[0].length == prefix[1].length &&
		       prefix_contains(prefix, &prefix[1].address));
	if (!endpoint_parse(text, endpoint))
		assert(!endpoint_parse(endpoint_text(endpoint).s, endpoint + 1) &&
		       endpoint[0].port == endpoint[1].port &&
		       !ip_compare(&endpoint[0].address, &endpoint[1].address));
	if (!listener_parse(text, listener))
		assert(!listener_parse(listener_text(listener).s, listener + 1) &&
		       !listener_compare(listener, listener + 1));
	return 0;
}
