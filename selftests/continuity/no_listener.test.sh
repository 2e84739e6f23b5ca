#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets for a port that no service listens on, at a director with IP forwarding on.
#
#     client --> router (192.0.2.4) <--> director, whose default route is the router
source "$(dirname "$0")/lib.sh"

PORT=81

case_setup() {
	local host

	create_lab 1
	lab_host router 4
	lab_route 4
	on client sysctl -qw net.ipv{4,6}.conf.{all,eth0}.accept_redirects=0
	for host in router director; do
		on $host sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
			net.ipv4.conf.{all,eth0}.{accept,send}_redirects=0
	done
	ip_on router -batch - <<-EOF
		route add $VIP4 via 192.0.2.1
		route add $VIP6 via 2001:db8::1
	EOF
	ip_on director -batch - <<-EOF
		route add default via 192.0.2.4
		route add default via 2001:db8::4
	EOF
	add_frame_counter switch director
	add_frame_counter director eth0
	spawn director serve director $PORT
	wait_for 10 listening director $PORT
}

get_outcome_counts() {
	get_frame_count director eth0
	ctl --json show | jq '.drops.no_listener // 0'
}

# Requires that no_listener is still 0.
expect_dropped() {
	local counts

	on director nft reset counters >/dev/null
	send_datagrams 5 $PORT
	wait_for 10 is_sum_at_least 10 get_outcome_counts
	counts=$(get_outcome_counts | xargs)
	expect_eq "$counts" "0 10" "packets that reached the stack, and no_listener"
}

expect_host_reached() {
	expect_responders director $PORT -u -t 5
	expect_responders director $PORT
	expect_responders b1 80
}

test_routed_address_with_other_port_is_dropped_and_counted() {
	web_up 1
	expect_dropped
	expect_eq "$(get_frame_count switch director)" 0 "packets returned to the router"
	expect_exit 1 connect on client ask -t 1 "$VIP4" $PORT
	expect_between "$(counter no_listener)" 11 20 no_listener
	expect_responders b1 80
}

test_address_held_before_load_reaches_host_until_deleted() {
	change_addresses add lo
	web_up 1
	expect_host_reached
	change_addresses del lo
	web weight 1 2
	expect_dropped
}

test_address_added_under_controller_reaches_host() {
	web_up 1
	run_start
	expect_dropped
	change_addresses add lo
	wait_for 10 is_reachable $PORT
	expect_host_reached
	run_stop
}

# The host sends no ARP or NDP from an address that is routed to it.
test_routed_address_added_without_controller_reaches_host_after_a_command() {
	web_up 1
	expect_dropped
	change_addresses add eth0
	ctl load
	expect_host_reached
}

# set_forwarding 0|1
set_forwarding() {
	on director sysctl -qw net.ipv4.ip_forward="$1" net.ipv6.conf.all.forwarding="$1"
}

test_address_added_to_a_host_that_does_not_forward_reaches_it_at_once() {
	set_forwarding 0
	web_up 1
	change_addresses add lo
	expect_host_reached
}

is_drop_count() {
	[[ $(counter no_listener) == "$1" ]]
}

test_forwarding_turned_on_without_controller_does_not_loop() {
	set_forwarding 0
	web_up 1
	set_forwarding 1
	send_datagrams 5 $PORT
	wait_for 10 is_drop_count 10
	expect_eq "$(get_frame_count switch director)" 0 "packets returned to the router"
	expect_responders b1 80
}

test_held_address_reaches_host_through_an_ingress_qdisc() {
	on director tc qdisc add dev eth0 ingress
	change_addresses add lo
	web_up 1
	expect_host_reached
}

test_on_link_address_added_without_controller_reaches_host() {
	web_up 1
	expect_dropped
	change_addresses add eth0
	ip_on router -batch - <<-EOF
		route replace $VIP4 dev eth0
		route replace $VIP6 dev eth0
	EOF
	expect_host_reached
}

# keepalived announces an address after adding it, so the first datagram may be too early.
expect_keepalived_address_reaches_host() {
	expect_dropped
	start_keepalived "$VIP4/32" "$VIP6/128"
	wait_for 10 is_reachable $PORT
	expect_host_reached
}

test_keepalived_address_without_controller_reaches_host() {
	web_up 1
	expect_keepalived_address_reaches_host
}

test_keepalived_address_under_controller_reaches_host() {
	web_up 1
	run_start
	expect_keepalived_address_reaches_host
	run_stop
}

run_cases "$@"
