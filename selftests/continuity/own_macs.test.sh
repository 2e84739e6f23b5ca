#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A director forwards the frames for its own MACs and those of its upper devices, and no others.
source "$(dirname "$0")/lib.sh"

DEVICE_MAC=02:00:00:00:00:01
UPPER_MAC=02:00:00:00:01:01
FOREIGN_MAC=02:00:00:00:02:01
# The next hop that an upper device holds, as the argument of lab_route.
HOP=100

case_setup() {
	create_lab 1
	add_frame_counter switch director
	add_frame_counter director eth0
	# Otherwise eth0 answers ARP for the addresses of its upper devices.
	on director sysctl -qw net.ipv4.conf.all.arp_ignore=1
}

# The device sends nothing, so the director cannot learn its MAC from ARP or NDP.
add_silent_macvlan() {
	ip_on director -batch - <<-EOF
		link add link eth0 name upper address $UPPER_MAC type macvlan
		link set upper addrgenmode none
		link set upper up
	EOF
}

# route_to_mac MAC: the client sends the service's frames to MAC, without ARP or NDP.
route_to_mac() {
	ip_on client -batch - <<-EOF
		neighbour replace 192.0.2.200 lladdr $1 dev eth0
		neighbour replace 2001:db8::200 lladdr $1 dev eth0
	EOF
	lab_route 200
}

# get_outcome_counts HOST: the frames that the director HOST has forwarded, and passed to its stack.
get_outcome_counts() {
	get_frame_count switch "$1"
	get_frame_count "$1" eth0
}

# expect_outcomes HOST FORWARDED PASSED: the totals of get_outcome_counts.
expect_outcomes() {
	local counts

	wait_for 10 is_sum_at_least $(($2 + $3)) get_outcome_counts "$1"
	counts=$(get_outcome_counts "$1" | xargs)
	expect_eq "$counts" "$2 $3" "frames that $1 forwarded and passed"
}

# expect_mac_passed MAC: frames for MAC reach the director's stack, and none is forwarded.
expect_mac_passed() {
	local host

	for host in switch director; do
		on $host nft reset counters >/dev/null
	done
	route_to_mac "$1"
	send_datagrams 5 80
	expect_outcomes director 0 10
}

expect_forwarding() {
	expect_responders b1 80
	expect_responders b1 80 -u
}

# expect_neighbour_mac ADDRESS MAC: the client has resolved ADDRESS to MAC.
expect_neighbour_mac() {
	expect_match "$(ip_on client neighbour show "$1")" "lladdr $2"
}

test_two_directors_with_flooded_frames_do_not_loop() {
	add_standby
	add_frame_counter switch standby
	add_frame_counter standby eth0
	web_up 1
	load_standby_from_export
	ip_on switch link set b1 down
	send_datagrams 5 80
	expect_outcomes standby 0 10
	expect_outcomes director 10 0
}

test_macvlan_created_before_load_is_forwarded() {
	add_silent_macvlan
	web_up 1
	route_to_mac $UPPER_MAC
	expect_forwarding
	expect_mac_passed $FOREIGN_MAC
}

test_macvlan_created_under_controller_is_forwarded() {
	web_up 1
	run_start
	expect_mac_passed $UPPER_MAC
	add_silent_macvlan
	wait_for 10 is_reachable 80
	expect_forwarding
	run_stop
}

# expect_macvlan_learned VIP PREFIX: with only that family's protocol, and from the first datagram.
expect_macvlan_learned() {
	web_up 1
	expect_mac_passed $UPPER_MAC
	add_silent_macvlan
	ip_on director address add "$2" dev upper noprefixroute
	lab_route $HOP
	on client ask -u "$1" >/dev/null
	expect_neighbour_mac "${2%/*}" $UPPER_MAC
	route_to_mac $UPPER_MAC
	expect_forwarding
}

test_macvlan_created_without_controller_is_learned_from_arp() {
	expect_macvlan_learned "$VIP4" 192.0.2.$HOP/24
}

test_macvlan_created_without_controller_is_learned_from_ndp() {
	expect_macvlan_learned "$VIP6" 2001:db8::$HOP/64
}

test_keepalived_vmac_without_controller_is_forwarded() {
	local ipv4_mac=00:00:5e:00:01:01 ipv6_mac=00:00:5e:00:02:02

	web_up 1
	expect_mac_passed $ipv4_mac
	expect_mac_passed $ipv6_mac
	start_keepalived 192.0.2.$HOP/24 2001:db8::$HOP/64 use_vmac
	lab_route $HOP
	expect_forwarding
	expect_neighbour_mac 192.0.2.$HOP $ipv4_mac
	expect_neighbour_mac 2001:db8::$HOP $ipv6_mac
}

test_device_mac_changed_without_controller_is_forwarded() {
	web_up 1
	expect_forwarding
	ip_on director link set eth0 address $UPPER_MAC
	ip_on client neighbour flush dev eth0
	expect_forwarding
	expect_neighbour_mac 192.0.2.1 $UPPER_MAC
	web weight 1 2
	expect_mac_passed $DEVICE_MAC
}

test_device_mac_changed_under_controller_is_forwarded() {
	web_up 1
	run_start
	expect_mac_passed $UPPER_MAC
	ip_on director link set eth0 address $UPPER_MAC
	wait_for 10 is_reachable 80
	expect_forwarding
	run_stop
}

test_deleted_macvlan_after_a_command_is_passed() {
	add_silent_macvlan
	web_up 1
	route_to_mac $UPPER_MAC
	expect_forwarding
	ip_on director link del upper
	web weight 1 2
	expect_mac_passed $UPPER_MAC
}

run_cases "$@"
