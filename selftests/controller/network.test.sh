#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# The network changes under a director whose nginx backends are under load.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

# hop_logged ADDRESS REGEX
hop_logged() {
	logged "web: $1 is now reached through $2"
}

# After an outage, TCP may wait as long again before it retransmits.
patient_load_start() {
	SLOWDOWN=$((10 * SLOWDOWN)) load_start
}

# With no check, so that only the probing of neighbours can notice.
test_mac_changes_in_silence() {
	web_up 3 none
	ctl add web 2001:db8::13
	ctl remove web 192.0.2.13 --force
	load_start
	for host in b2 b3; do
		on $host sysctl -qw net.ipv4.conf.all.arp_notify=0 net.ipv6.conf.all.ndisc_notify=0
		# Or the backend's own questions would tell the director.
		ip_on $host neigh replace 192.0.2.2 dev eth0 lladdr "$(mac_of client)"
	done
	ip_on b2 link set eth0 address 02:00:00:00:00:12
	ip_on b3 link set eth0 address 02:00:00:00:00:13
	within 15 logged "is now reached through .* at 02:00:00:00:00:1[23]" 2
	expect_served_by "b1 b2 b3"
	expect_eq "$(logged_count unreachable)" 0
	ctl weight web 192.0.2.11 1
	expect_unbroken b1
	run_stop
}

mac_of() {
	on "$1" cat /sys/class/net/eth0/address
}

test_static_neighbour_stays_static_and_a_dead_one_loses_its_slots() {
	web_up 2 none
	ip_on director neigh replace 192.0.2.11 dev eth0 lladdr "$(mac_of b1)" nud permanent
	patient_load_start
	ip_on switch link set b2 nomaster
	wait_for 20 states_are "up unreachable"
	expect_served_by b1
	ip_on switch link set b2 master br0
	wait_for 5 states_are "up up"
	expect_match "$(ip_on director neigh show 192.0.2.11)" PERMANENT
	expect_unbroken b1 b2
	run_stop
}

# A host that reboots is silent before its checks add up to a fall, and answers before its server does.
test_a_backend_that_was_silent_must_pass_again() {
	web_up 2 "{url: 'http://:80/healthz', $QUICK, fall: 1000}" --slow-start 1h
	ip_on switch link set b2 nomaster
	wait_for 20 states_are "up unreachable"
	touch "$TMP/b2.sick"
	ip_on switch link set b2 master br0
	wait_for 10 logged "192.0.2.12 is reachable again"
	expect_served_by b1
	states_are "up pending"
	rm "$TMP/b2.sick"
	wait_for 10 logged "192.0.2.12 is up: .*; slow start"
	run_stop
}

# The director gets a second cable, straight to b2.
second_cable() {
	cable director eth1 b2 eth1
	ip_on director address add 203.0.113.1/30 dev eth1
	ip_on b2 address add 203.0.113.2/30 dev eth1
	on b2 sysctl -qw net.ipv4.conf.all.arp_ignore=0 net.ipv4.conf.eth0.arp_ignore=1
}

test_route_moves_to_another_device() {
	web_up 2 "{url: 'http://:80/healthz', $QUICK}"
	second_cable
	load_start
	ip_on director route add 192.0.2.12/32 dev eth1
	wait_for 5 hop_logged 192.0.2.12 "192.0.2.12 at $(on b2 cat /sys/class/net/eth1/address)"
	# From here on, b2 can send on its first cable but hears nothing for the service there.
	on b2 nft -f - <<-END
		table ip deaf {
			chain in { type filter hook prerouting priority 0; iif eth0 ip daddr $VIP4 drop; }
		}
	END
	: >"$TMP/b2.log"
	wait_for 10 checked_since 5
	states_are "up up"
	expect_served_by "b1 b2"
	expect_unbroken b1 b2

	ip_on director route replace 192.0.2.12/32 via 192.0.2.11
	wait_for 5 logged "192.0.2.12 is unreachable: it is behind a router"
	expect_served_by b1
	run_stop
}

checked_since() {
	(($(wc -l <"$TMP/b2.log") >= $1))
}

test_mtu_and_own_mac_are_followed() {
	web_up 1 "{kind: tcp, $QUICK}"
	ip_on director link set eth0 mtu 1400
	wait_for 5 hop_logged 192.0.2.11 ".* with MTU 1400"
	ip_on director link set eth0 address 02:00:00:00:00:99
	wait_for 5 logged "its route or device changed" 2
	ip_on client neigh flush dev eth0
	expect_served_by b1
	run_stop
}

# The time that it waits for a command is not taken for the cost of following routes.
test_routes_are_followed_promptly_after_a_slow_command() {
	local lock

	web_up 1 none
	lock=$(lock_of director)
	[[ -e $lock ]]
	flock "$lock" sh -c "ip -n $LAB-director link set eth0 mtu 1400 && sleep 2"
	wait_for 5 hop_logged 192.0.2.11 ".* with MTU 1400"
	ip_on director link set eth0 mtu 1300
	wait_for 5 hop_logged 192.0.2.11 ".* with MTU 1300"
	run_stop
}

test_link_flaps() {
	local side

	web_up 3 "{url: 'http://:80/healthz', $QUICK}"
	ctl table web >"$TMP/before"
	patient_load_start
	for side in "switch director" "director eth0"; do
		ip_on "${side% *}" link set "${side#* }" down
		wait_for 5 not ctl status >/dev/null
		expect_exit 1 "its link is down" ctl status
		# Long enough for every check to have failed, had they counted.
		sleep 2
		ip_on "${side% *}" link set "${side#* }" up
		wait_for 10 ctl status >/dev/null
		wait_for 10 states_are "up up up"
		expect_served_by "b1 b2 b3"
	done
	ctl table web | cmp - "$TMP/before"
	expect_eq "$(logged_count '192.0.2.* is down')" 0
	expect_unbroken b1 b2 b3
	run_stop
}

# As under spanning tree, the switch gives the carrier some time before it forwards.
test_a_port_that_forwards_late_fails_no_backend() {
	web_up 3 "{url: 'http://:80/healthz', $QUICK}"
	ip_on switch link set director down nomaster
	wait_for 5 logged "the link is down"
	ip_on switch link set director up
	wait_for 5 logged "the link is up"
	sleep $((3 * SLOWDOWN))
	ip_on switch link set director master br0
	touch "$TMP/b2.sick"
	wait_for 15 states_are "up down up"
	expect_eq "$(logged_count '192.0.2.* is down')" 1
	logged "192.0.2.12 is down: .*503"
	run_stop
}

test_a_long_timeout_does_not_excuse_failures_for_that_long() {
	web_up 2 "{url: 'http://:80/healthz', interval: 100ms, timeout: 1h}"
	ip_on switch link set director down
	wait_for 5 logged "the link is down"
	ip_on switch link set director up
	touch "$TMP/b2.sick"
	wait_for 15 logged "192.0.2.12 is down: .*503"
	run_stop
}

test_netlink_overrun_is_made_up_for() {
	web_up 2 none
	kill -STOP "$CONTROLLER"
	awk 'BEGIN { for (n = 0; n < 30000; n++) printf "route add 10.0.%d.%d/32 dev eth0\n", n / 256, n % 256 }' |
		ip_on director -batch -
	ip_on director neigh replace 192.0.2.12 dev eth0 lladdr "$(mac_of b1)" nud permanent
	kill -CONT "$CONTROLLER"
	wait_for 5 hop_logged 192.0.2.12 "192.0.2.12 at $(mac_of b1)"
	expect_eq "$(metric slotlb_netlink_overruns_total)" 1
	expect_served_by b1
	run_stop
}

test_checks_go_on_after_the_filters_are_removed() {
	web_up 2 "{kind: tcp, $QUICK}"
	on director tc qdisc del dev eth0 clsact
	ip_on b1 address del "$VIP4/32" dev lo
	wait_for 5 states_are "down up"
	run_stop
}

# This qdisc has no egress side, and takes filters for that as its own.
test_checks_that_are_not_steered_are_warned_of() {
	local filters

	lab_up 1
	nginx_start b1
	on director tc qdisc add dev eth0 ingress
	run_start
	ctl service add web "$VIP4:80/tcp" --check "{url: 'http://:80/healthz', $QUICK}"
	ctl add web 192.0.2.11
	wait_for 10 logged "warning: a check of $VIP4 went to 192.0.2.11 itself"
	filters=$(on director tc filter show dev eth0 ingress)
	expect_match "$filters" slotlb_answer

	on director tc qdisc del dev eth0 ingress
	wait_for 10 grep -q "^$VIP4 " "$TMP/b1.log"
	run_stop
}

run_cases "$@"
