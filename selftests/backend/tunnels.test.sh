#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# `slotctl backend` under ipip and gue. module/failover.test.sh sends traffic to what it sets up.
source "$(dirname "$0")/lib.sh"

module() {
	backend show --json | jq -c '.module | [.port, .peers, .services]'
}

test_modes_change_and_teardown_restores_the_host() {
	local before

	modprobe -a ipip sit ip6_tunnel
	on b sysctl -qw net.ipv4.conf.all.rp_filter=1
	before=$(snapshot)
	backend setup --forward ipip "$VIP4" "$VIP6"
	expect_eq "$(backend check)" ready
	expect_eq "$(on b sysctl -n net.ipv4.conf.{all,tunl0}.rp_filter | xargs)" "1 2"
	backend setup --forward gue --peer 192.0.2.0/24 "$VIP4"
	expect_match "$(ip_on b -brief address)" "tunl0@NONE +DOWN *"$'\n'".*slotlb0 +UNKNOWN +$VIP4/32"
	backend teardown
	expect_eq "$(snapshot)" "$before"
}

test_the_advice_for_ipip_works() {
	on b sysctl -qw net.ipv4.conf.all.rp_filter=1
	expect_exit 1 "leaves the tunnel is dropped" backend check --forward ipip "$VIP4"
	follow_advice --forward ipip "$VIP4" "$VIP6"
	expect_eq "$(backend check --forward ipip "$VIP4" "$VIP6")" ready
}

test_peers_and_the_port_change() {
	[[ ! -d /sys/module/slotlb ]] || rmmod slotlb
	expect_exit 1 "module is not loaded" backend check --forward gue "$VIP4"
	backend setup --forward gue --peer 192.0.2.1 "$VIP4"
	expect_exit 1 "drops packets from 192.0.2.12/32" backend check --peer 192.0.2.12 "$VIP4"
	backend setup --peer 2001:db8::/64 --gue-port 6080
	expect_exit 1 "accepts packets only from peers" backend teardown --peer 192.0.2.1,2001:db8::/64
	backend teardown --peer 192.0.2.1
	expect_eq "$(module)" "[6080,[\"2001:db8::/64\"],[\"$VIP4/32\"]]"
	expect_match "$(backend show)" "port 6080.*peer 2001:db8::/64.*redirected +0"

	rmmod slotlb
	backend setup
	expect_eq "$(backend check)" ready
}

test_a_stock_listener_is_in_the_way() {
	local before

	modprobe fou
	ip_on b fou add port 19523 gue
	before=$(snapshot)
	expect_exit 1 "ip fou del port 19523" backend setup --forward gue --peer 192.0.2.1 "$VIP4"
	expect_eq "$(snapshot)" "$before"
}

run_cases "$@"
