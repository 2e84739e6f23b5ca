#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# Directors come and go behind a BIRD router, with connections open. lib/fleet.sh has the drawing.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	fleet_up 3 4 1
	lab_serve b1 b2 b3 b4
	lab_host d4 24
}

digests() {
	local n

	for n; do
		director "$n" table web | cksum
	done | sort -u | wc -l
}

carried() {
	director "$1" show web --json | jq '[.services[0].backends[].packets] | add'
}

test_a_change_reaches_every_director() {
	local n

	fleet_web 3
	open_flows 60 chatty udp
	for n in 1 2 3; do
		expect_between "$(carried $n)" 1 10000000 "packets through d$n"
	done
	operator add web "$(address 4)" --weight 3 --wait
	expect_eq "$(digests 1 2 3)" 1
	operator fleet --check >/dev/null
	director 2 weight web "$(address 1)" 2 --wait
	expect_eq "$(digests 1 2 3)" 1
	open_flows 30 idle
	expect_eq "$ANSWERED" 'b1 b2 b3 b4'
	expect_intact
}

test_draining_a_director_breaks_nothing() {
	fleet_web 3
	open_flows 50 chatty download udp
	director 1 director drain
	wait_for 10 paths_are 2
	expect_intact
	operator director drain d2 --wait
	wait_for 10 paths_are 1
	expect_intact
	expect_match "$(operator fleet)" 'd1 +drained.*d2 +drained.*d3 +ready'
	expect_exit 1 "no director 'd9'" operator director drain d9
	expect_exit 1 'also drained in the store' director 2 director undrain

	daemon_stop d1 controller
	controller_start 1
	operator director undrain d2 --wait
	wait_for 10 paths_are 2
	expect_eq "$(ip_on d1 route show table 7568)" '' 'routes of a drained director that restarted'
	director 1 director undrain
	wait_for 10 paths_are 3
	expect_intact
}

test_killing_and_adding_a_director_breaks_nothing() {
	fleet_web 3
	open_flows 60 chatty download
	director_kill 1
	wait_for 20 paths_are 2
	expect_intact
	wait_for 20 fleet_is '.directors[0].state == "silent"'
	expect_exit 1 "director 'd1' does not answer" operator set --flow-records 9000 --wait --timeout 1s
	expect_exit 1 "director 'd1' does not answer" \
		operator drain web "$(address 1)" --wait --quiet-for 1ms --timeout 1s
	expect_exit 1 'still answers' operator fleet forget d2
	: >"$FLEET/d1.controller.log"
	director_boot 1
	wait_for 30 paths_are 3
	# Its kernel still had the routes, but a new program must not be given traffic at once.
	wait_for 10 grep -q 'announcing 2 addresses' "$FLEET/d1.controller.log"
	expect_match "$(<"$FLEET/d1.controller.log")" 'running on.*announcing 2 addresses'
	wait_for 10 settled 3
	expect_intact
}

newcomer_takes_over() {
	local n

	rm -rf "$FLEET/d4.state"
	director_boot 4
	defer retire 4
	wait_for 30 paths_are 4
	for n in 1 2 3; do
		director $n director drain
		defer director $n director undrain
	done
	wait_for 10 paths_are 1
}

test_a_director_that_joins_during_a_drain_finds_the_old_flows() {
	fleet_web 3
	open_flows 60 idle udp
	expect_eq "$ANSWERED" 'b1 b2 b3'
	operator drain web "$(address 1)"
	operator add web "$(address 4)" --wait
	newcomer_takes_over
	expect_intact
	open_flows 40 idle
	expect_eq "$ANSWERED" 'b2 b3 b4'
	expect_intact
}

# The others gave the dead backend's slots away long ago. To the newcomer that must not be a move.
test_a_director_joins_a_fleet_that_has_a_dead_backend() {
	ip_on b3 address del "$VIP4/32" dev lo
	defer ip_on b3 address add "$VIP4/32" dev lo
	fleet_web 3 'check: {kind: tcp, interval: 1s, timeout: 2s, fall: 2}'
	wait_for 30 fleet_is 'all(.directors[].tables.web.unwell; . == {"192.0.2.13": "down"})'
	open_flows 60 chatty
	expect_eq "$ANSWERED" 'b1 b2'
	newcomer_takes_over
	expect_intact
}

test_wait_covers_the_flows_of_every_director() {
	fleet_web 3 'idle-timeout: 2s'
	open_flows 40 chatty
	expect_exit 1 'timed out' operator drain web "$(address 1)" --wait --timeout 4s
	fleet_is '[.directors[].drains[] | select(.flows > 0)] | length == 3'
	expect_match "$(operator fleet)" 'd3 +web +192.0.2.11 +draining: [0-9]+ flows'
	expect_exit 1 'timed out' operator drain web "$(address 1)" --wait --quiet-for 1ms --timeout 8s
	expect_intact
	hold close
	operator drain web "$(address 1)" --wait --timeout $((60 * SLOWDOWN)) 2>/dev/null
	fleet_is '[.directors[].drains[]] == []'
}

test_quiet_ends_a_wait_and_many_drains_are_reported_less_often() {
	local n

	for n in 1 2 3; do
		ip_on d$n route add 10.0.0.0/24 via 192.0.2.2
		defer ip_on d$n route del 10.0.0.0/24
	done
	fleet_web 3
	operator service add many "$VIP4:81/tcp" --forward ipip
	operator add many 10.0.0.{1..101} --wait
	operator drain many 10.0.0.{1..100} --wait --quiet-for 1ms --timeout 60s 2>/dev/null
	fleet_is 'all(.directors[]; (.drains | length) == 100 and .drains_rest_ms >= 2000)'
}

test_disagreement_is_flagged() {
	fleet_web 3
	ip_on d3 route add unreachable "$(address 4)"
	defer ip_on d3 route del unreachable "$(address 4)"
	operator add web "$(address 4)" --wait
	expect_exit 1 DISAGREE operator fleet --check
	expect_match "$(operator fleet)" 'd3 +web +192.0.2.14 +unreachable'
	fleet_is '[.disagreements.web[]] | sort == [["d1", "d2"], ["d3"]]'
}

test_a_director_that_cannot_serve_withdraws() {
	fleet_web 3
	operator service add empty 198.51.100.2:80/tcp --wait
	operator service add unchecked 198.51.100.3:80/tcp --check '{kind: tcp, fall: 1000}'
	operator add unchecked "$(address 1)" --wait
	expect_eq "$(ip_on d1 route show table 7568 | cut -d' ' -f1)" "$VIP4" 'what has a backend'
	paths_are 3
	ip_on d2 -batch - <<<"$(address 1 2 3 | sed 's/^/route add unreachable /')"
	wait_for 20 paths_are 2
	ip_on d2 -batch - <<<"$(address 1 2 3 | sed 's/^/route del unreachable /')"
	wait_for 20 paths_are 3

	daemon_stop d1 controller TERM
	expect_match "$(ip_on d1 route show table 7568)" "$VIP4"
	director 1 unload
	wait_for 10 paths_are 2
	controller_start 1
	wait_for 20 paths_are 3
}

run_cases "$@"
