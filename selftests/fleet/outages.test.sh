#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# etcd fails in every way while flows are open. A UDP flow breaks if it loses a single packet.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	fleet_up 3 3 3
	lab_serve b1 b2 b3
}

case_setup() {
	fleet_web 3
	open_flows 30 chatty udp
}

# converges WEIGHT: a change gets everywhere, and nothing has been lost meanwhile.
converges() {
	wait_for 30 store_answers
	operator weight web "$(address 1)" "$1" --wait --timeout $((30 * SLOWDOWN))
	wait_for 20 settled 3
	paths_are 3
	expect_intact
}

all_etcd() {
	local n

	for n in 1 2 3; do
		if [[ $1 == stop ]]; then
			daemon_stop e$n etcd
		else
			etcd_start $n
		fi
	done
}

# partition add|del: d1 and etcd lose each other's packets, with no error to tell either.
partition() {
	local n

	for n in 1 2 3; do
		ip_on e$n route "$1" blackhole 192.0.2.21
	done
}

all_complain() {
	fleet_is "[.directors[] | select(.problem // \"\" | contains(\"$1\"))] | length == 3"
}

weight_on() {
	director "$1" show web --json | jq '.services[0].backends[] | select(.address == "192.0.2.11").weight'
}

test_leader_dies() {
	local leader

	leader=$(etcd_ctl endpoint status | sed -n 's/^192.0.2.3\(.\):2379, [^,]*, [^,]*, [^,]*, true.*/\1/p')
	daemon_stop "e$leader" etcd
	defer etcd_start "$leader"
	operator weight web "$(address 2)" 2
	converges 2
}

test_the_watched_member_hangs() {
	local n

	for n in 1 2; do
		daemon_signal e$n etcd STOP
		defer daemon_signal e$n etcd CONT
		converges $((1 + n))
		daemon_signal e$n etcd CONT
	done
}

test_all_of_etcd_stops_and_a_director_reboots() {
	all_etcd stop
	expect_exit 1 'cannot reach etcd' operator drain web "$(address 1)"
	expect_exit 1 'cannot reach etcd' director 1 drain web "$(address 1)"
	expect_intact
	director 1 director drain
	wait_for 10 paths_are 2
	director_kill 1
	director_boot 1
	director 1 director undrain
	wait_for 30 paths_are 3
	expect_exit 0 'cannot reach etcd' director 1 status
	expect_intact
	all_etcd start
	converges 2
}

state_on() {
	[[ $(director "$1" show web --json | jq -r '.services[0].backends[] | select(.address == "192.0.2.13").state') == "$2" ]]
}

test_health_is_checked_without_etcd() {
	hold close
	FLOWS=0
	operator service set web --check tcp --wait
	all_etcd stop
	ip_on b3 address del "$VIP4/32" dev lo
	ip_on b3 address del "$VIP6/128" dev lo
	wait_for 30 state_on 1 down
	ip_on b3 address add "$VIP4/32" dev lo
	ip_on b3 address add "$VIP6/128" dev lo
	wait_for 30 state_on 1 up
	all_etcd start
	converges 2
}

test_one_director_is_cut_off_past_a_compaction() {
	partition add
	operator weight web "$(address 1)" 2
	operator weight web "$(address 1)" 3
	etcd_ctl compact --physical "$(etcd_ctl get x -w json | jq .header.revision)" >/dev/null
	wait_for 20 fleet_is '[.directors[].state] == ["silent", "ready", "ready"]'
	expect_eq "$(weight_on 1) $(weight_on 2)" '1 3'
	paths_are 3
	expect_intact
	partition del
	wait_for 30 settled 3
	expect_eq "$(weight_on 1)" 3
	converges 4
}

test_an_emptied_store_deletes_nothing() {
	operator export >"$TMP/before"
	etcd_ctl del --prefix /slotlb/ >/dev/null
	wait_for 20 all_complain 'the store is empty'
	expect_exit 1 "has lost 'web'" director 1 service add other "$VIP4:81/tcp"
	operator service add other "$VIP4:81/tcp"
	wait_for 20 all_complain "has lost 'web'"
	expect_intact
	director 2 fleet restore
	cmp "$TMP/before" <(operator export)
	wait_for 20 fleet_is '[.directors[].tables.web.digest | strings] | length == 3'
	converges 2
}

test_a_rolled_back_store_waits_for_the_operator() {
	local n

	SLOTLB_STORE=//192.0.2.31:2379 etcd_ctl snapshot save "$TMP/backup" &>/dev/null
	operator weight web "$(address 1)" 2 --wait
	all_etcd stop
	for n in 1 2 3; do
		rm -r "$FLEET/e$n.data"
		etcd_ctl snapshot restore "$TMP/backup" --name e$n --data-dir "$FLEET/e$n.data" \
			--initial-cluster "$ETCD_CLUSTER" \
			--initial-advertise-peer-urls "http://192.0.2.3$n:2380" &>/dev/null
	done
	all_etcd start
	wait_for 30 all_complain 'rolled back'
	expect_exit 1 'rolled back' operator weight web "$(address 2)" 5 --wait --timeout 1s
	expect_eq "$(weight_on 1)" 2
	operator fleet adopt --wait
	expect_eq "$(weight_on 1)" 1
	converges 3
}

run_cases "$@"
