#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `slotctl backend` under l2, which needs nothing of the kernel, and its handling of bad input.
source "$(dirname "$0")/lib.sh"

test_teardown_restores_the_host() {
	local before

	before=$(snapshot)
	expect_eq "$(backend setup "$VIP4" "[$VIP6]:80/tcp")" ""
	expect_match "$(ip_on b -brief address show lo)" "$VIP4/32 .*$VIP6/128"
	expect_eq "$(on b sysctl -n net.ipv4.conf.all.arp_{ignore,announce} | xargs)" "1 2"
	expect_eq "$(backend check)" ready
	expect_match "$(backend show)" "$VIP4 +l2"
	expect_eq "$(backend show --json | jq -c .)" \
		"$(jq -nc --arg a "$VIP4" --arg b "$VIP6" \
			'{addresses: [{address: ($a, $b), forward: "l2"}], module: null}')"

	backend setup "$VIP4"
	backend teardown
	expect_eq "$(snapshot)" "$before"
	expect_exit 1 "not set up" backend check
	backend teardown
}

test_teardown_leaves_what_others_did() {
	ip_on b address add "$VIP4/32" dev lo
	on b sysctl -qw net.ipv4.conf.all.arp_ignore=2
	backend setup "$VIP4" 198.51.100.2
	on b sysctl -qw net.ipv4.conf.all.arp_announce=1
	backend teardown
	expect_eq "$(ip_on b -4 -brief address show lo | xargs)" "lo UNKNOWN 127.0.0.1/8 $VIP4/32"
	expect_eq "$(on b sysctl -n net.ipv4.conf.all.arp_{ignore,announce} | xargs)" "2 1"
}

test_addresses_come_and_go_singly() {
	backend setup "$VIP4"
	backend setup 198.51.100.2
	expect_exit 1 "'198.51.100.3' is not set up" backend teardown "$VIP4" 198.51.100.3
	backend teardown "$VIP4"
	expect_eq "$(ip_on b -4 -brief address show lo | xargs)" "lo UNKNOWN 127.0.0.1/8 198.51.100.2/32"
	expect_eq "$(backend check)" ready
	backend teardown 198.51.100.2
	expect_eq "$(on b sysctl -n net.ipv4.conf.all.arp_ignore)" 0
}

test_namespaces_have_their_own_records() {
	host_add other
	backend setup "$VIP4"
	on other slotctl backend setup 198.51.100.2
	on other slotctl backend teardown
	expect_eq "$(backend show --json | jq -r '.addresses[].address')" "$VIP4"
}

test_check_names_each_fault_and_its_fix() {
	not backend check --json "$VIP4" "$VIP6" >"$TMP/report"
	expect_eq "$(jq -c '[.ready, (.problems | length)]' "$TMP/report")" "[false,4]"
	follow_advice "$VIP4" "$VIP6"
	expect_eq "$(backend check "$VIP4" "$VIP6")" ready

	backend setup "$VIP4"
	on b sysctl -qw net.ipv4.conf.all.arp_ignore=0
	expect_exit 1 "answers ARP" backend check
	backend setup
	ip_on b address add "$VIP4/32" dev eth0
	expect_exit 1 "$VIP4 is on eth0" backend check
	follow_advice
	expect_eq "$(backend check)" ready
}

test_check_tries_the_server() {
	backend setup "$VIP4" "$VIP6"
	expect_exit 1 "nothing accepts connections to $VIP4:80/tcp" backend check "$VIP4:80/tcp"
	expect_exit 1 "nothing accepts" backend check "[$VIP6]:80/tcp"
	lab_serve b
	expect_eq "$(backend check "$VIP4:80/tcp" "[$VIP6]:80/tcp")" ready
}

test_a_failure_changes_nothing() {
	local before

	backend setup 198.51.100.2
	on b sysctl -qw net.ipv6.conf.lo.disable_ipv6=1
	before=$(snapshot && backend show)
	expect_exit 1 "cannot add $VIP6 to lo" backend setup "$VIP4" "$VIP6"
	expect_eq "$(snapshot && backend show)" "$before"
	expect_exit 1 "not permitted" on b setpriv --bounding-set -net_admin slotctl backend setup "$VIP4"
	expect_eq "$(snapshot && backend show)" "$before"
}

test_bad_usage_is_refused() {
	local before

	before=$(snapshot)
	expect_exit 2 "at least one" backend setup
	expect_exit 2 "'198.51.100.300'" backend setup "$VIP4" 198.51.100.300
	expect_exit 2 "'198.51.100.0/24'" backend setup 198.51.100.0/24
	expect_exit 2 "'224.0.0.1' is not a unicast" backend setup 224.0.0.1
	expect_exit 2 "'::' is not a unicast" backend setup ::
	expect_exit 2 "'gre'" backend setup --forward gre "$VIP4"
	expect_exit 2 "--peer PREFIX" backend setup --forward gue "$VIP4"
	expect_exit 2 "'192.0.2.0/33'" backend setup --forward gue --peer 192.0.2.0/33 "$VIP4"
	expect_exit 2 "are for --forward gue" backend setup --peer 192.0.2.0/24 "$VIP4"
	expect_exit 2 "'0'" backend setup --forward gue --peer 192.0.2.1 --gue-port 0 "$VIP4"
	expect_exit 2 "at most 4096" backend setup 198.18.{0..16}.{0..255}
	expect_exit 2 "at most 4096" backend check 198.18.{0..16}.{0..255} junk
	expect_exit 2 "at most 4096" backend teardown --peer="$(printf %s, 198.18.{0..16}.{0..255})junk"
	expect_eq "$(snapshot)" "$before"
}

test_a_damaged_record_is_named() {
	local record text

	backend setup "$VIP4"
	record=$(echo "$SLOTLB_STATE_DIR"/backend-*.json)
	for text in '' '{' '[]' '{"addresses": [1], "peers": [], "gue_port": 0}'; do
		echo -n "$text" >"$record"
		expect_exit 1 "'$record' is damaged" backend teardown
	done
}

run_cases "$@"
