/* SPDX-License-Identifier: GPL-2.0 */
/* What can become of a packet, and why a backend was chosen. The names are user interface. */
#ifndef SLOTLB_OUTCOME_H
#define SLOTLB_OUTCOME_H

#define SLOTLB_USUAL(X)                                            \
	X(FORWARDED, "forwarded", "sent to its backend")           \
	X(REDIRECTED, "redirected", "sent through another device") \
	X(LOCAL, "local", "its backend is this host")              \
	X(PASSED, "passed", "not for a service")

#define SLOTLB_EVENTS(X)                                                                    \
	X(PING, "ping_answered", "a ping to a service address was answered")                \
	X(TOO_BIG_SENT, "too_big_sent", "too big; the client was told the MTU that fits")   \
	X(SPLIT, "fragmented", "too big, and sent on in fragments")                         \
	X(PAUSED, "move_paused", "no room for a flow record; raise flow-records")           \
	X(EXTENDED, "move_extended", "a slot's deadline was extended in place of a record") \
	X(BASE_ABANDONED, "base_abandoned", "no room for a record, so a slot gave up a failed base")

#define SLOTLB_DROPS(X)                                                                    \
	X(NO_BACKEND, "no_backend", "the service has no backend to take it")               \
	X(TRUNCATED, "truncated", "the frame ends before the packet does")                 \
	X(BAD_IP, "bad_ip_header", "wrong IP version or header length")                    \
	X(BAD_LENGTH, "bad_length", "the IP length leaves no room for the headers")        \
	X(BAD_TRANSPORT, "bad_transport_header", "the TCP or UDP length contradicts IP's") \
	X(HEADER_CHAIN, "too_many_headers", "more than 8 extension headers")               \
	X(BAD_ICMP, "bad_icmp", "an ICMP error whose quote names no flow")                 \
	X(STRAY_PIECE, "fragment_unplaced", "a fragment that came before the first")       \
	X(TOO_BIG, "too_big", "too big, and no error was due or the rate limit was hit")   \
	X(LOOP, "loop", "an l2 frame that came from a backend or from this director")      \
	X(NO_HEADROOM, "no_headroom", "the driver left no room for the outer headers")     \
	X(SPLIT_FAILED, "fragmenting_failed", "it could not be cut into fragments")        \
	X(NO_TABLE, "no_table", "the service was being removed, or the program reloaded")  \
	X(NO_LISTENER, "no_listener", "for a service address, but for none of its listeners")

#define SLOTLB_OUTCOMES(X) SLOTLB_USUAL(X) SLOTLB_EVENTS(X) SLOTLB_DROPS(X)

#define SLOTLB_REASONS(X)                                                             \
	X(NONE, "none", "no backend was chosen")                                      \
	X(SETTLED, "settled", "the slot is settled, so it goes to the owner")         \
	X(RECORD, "record", "the flow has a record")                                  \
	X(NEW, "new", "a new connection goes to the owner")                           \
	X(BASE, "base", "the slot is moving and the flow has no record, so it stays") \
	X(PAUSED, "paused", "there is no room for a record, so it goes to the base")  \
	X(AFFINITY, "affinity", "it goes to the backend of the client's other flows")

#define SLOTLB_OUTCOME_ID(id, name, text) SLOTLB_##id,
#define SLOTLB_REASON_ID(id, name, text) SLOTLB_BECAUSE_##id,

enum slotlb_outcome { SLOTLB_OUTCOMES(SLOTLB_OUTCOME_ID) SLOTLB_OUTCOME_COUNT };
enum slotlb_reason { SLOTLB_REASONS(SLOTLB_REASON_ID) SLOTLB_REASON_COUNT };

/* The usual outcomes are counted by backend, or not at all. */
#define SLOTLB_FIRST_EVENT SLOTLB_PING
#define SLOTLB_FIRST_DROP SLOTLB_NO_BACKEND

#endif
