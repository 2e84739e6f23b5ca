#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Handshakes whose SYN-ACK is lost, and whose SYN is retransmitted after a drain has started.
source "$(dirname "$0")/lib.sh"

HANDSHAKE_COUNT=200

get_syn_retransmission_count() {
	udp_count client TcpExtTCPSynRetrans
}

# get_half_open_count HOST...
get_half_open_count() {
	local host

	for host; do
		on "$host" ss -Htn state syn-recv
	done | wc -l
}

get_finished_handshake_count() {
	local pending_count

	pending_count=$(on client ss -Htn state syn-sent | wc -l) &&
		echo $((HANDSHAKE_COUNT - pending_count))
}

drop_syn_acks() {
	on client nft -f - <<-EOF
		table inet loss {
			chain input {
				type filter hook input priority 0
				tcp flags & (syn | ack) == syn | ack drop
			}
		}
	EOF
}

# accept_syn_acks_from HOST
accept_syn_acks_from() {
	local mac

	mac=$(on "$1" cat /sys/class/net/eth0/address)
	on client nft insert rule inet loss input ether saddr "$mac" accept
}

# expect_handshakes_survive_drain VIP
expect_handshakes_survive_drain() {
	local retransmission_count b1_count

	create_lab 2
	web_up "1 2"
	drop_syn_acks
	hold open connecting $HANDSHAKE_COUNT "$1"
	wait_for 10 is_sum_at_least $HANDSHAKE_COUNT get_half_open_count b1 b2
	b1_count=$(get_half_open_count b1)
	expect_between "$b1_count" 50 150 "handshakes with b1"
	web drain 1
	retransmission_count=$(get_syn_retransmission_count)
	wait_for 30 is_sum_at_least $((retransmission_count + HANDSHAKE_COUNT)) \
		get_syn_retransmission_count
	# The client accepts b1's SYN-ACKs first, so b2 resets any handshake whose SYN it has taken.
	accept_syn_acks_from b1
	wait_for 30 is_sum_at_least "$b1_count" get_finished_handshake_count
	accept_syn_acks_from b2
	expect_held $HANDSHAKE_COUNT
	expect_responders b2 80
}

test_ipv4_handshakes_with_lost_syn_ack_survive_a_drain() {
	expect_handshakes_survive_drain "$VIP4"
}

test_ipv6_handshakes_with_lost_syn_ack_survive_a_drain() {
	expect_handshakes_survive_drain "$VIP6"
}

run_cases "$@"
