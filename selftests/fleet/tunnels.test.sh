#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# A fleet in the modes that need a guest's kernel. Guests are slow, so three services share one
# round of failures: "ipip" and "gue" are settled, and "web", on gue too, is changing.
source "$(dirname "$0")/lib.sh"

IPIP=198.51.100.2
GUE=198.51.100.3

suite_setup() {
	local n

	fleet_up 0 2 1
	lab_serve b1 b2
	for n in 1 2; do
		on b$n slotctl backend setup --forward ipip $IPIP
		on b$n slotctl backend setup --forward gue --peer 192.0.2.0/24 $GUE "$VIP4" "$VIP6"
	done
	# Last, since under emulation an idle director slows everything else.
	director_add 1
	director_add 2
}

open_idle() {
	hold open idle "$1" "$2"
	FLOWS=$((FLOWS + $1))
}

start_services() {
	local backends="slots: 1024, backends: [192.0.2.11, 192.0.2.12]"

	operator apply --wait --timeout $((30 * SLOWDOWN)) - <<-EOF
		flow-records: 4096
		services:
		- {name: ipip, listen: '$IPIP:80/tcp', forward: ipip, $backends}
		- {name: gue, listen: '$GUE:80/tcp', forward: gue, $backends}
		- {name: web, listen: '$VIP4:80/tcp, [$VIP6]:80/tcp', forward: gue, $backends}
	EOF
	wait_for 30 all_paths_are 2
	holder_start
}

all_paths_are() {
	[[ $(ip_on router route show root "${VIP4%.*}.0/24" | grep -c via) == $((3 * $1)) ]] &&
		paths_are "$1"
}

redirected() {
	on "$1" slotctl backend show --json | jq .module.counters.redirected
}

test_directors_drain_die_and_join_and_nothing_breaks() {
	start_services
	open_idle 20 $IPIP
	open_idle 20 $GUE
	open_flows 10 idle
	operator weight web "$(address 2)" 20 --wait --timeout $((30 * SLOWDOWN))
	open_flows 20 idle
	operator drain web "$(address 2)"
	wait_for 30 settled 2
	open_flows 10 idle

	# Every flow changes director at least once.
	director 1 director drain
	wait_for 10 all_paths_are 1
	expect_intact
	director 1 director undrain
	wait_for 10 all_paths_are 2
	director_kill 2
	wait_for 10 all_paths_are 1
	expect_intact
	director_boot 2
	wait_for 30 all_paths_are 2
	expect_intact
	expect_between $(($(redirected b1) + $(redirected b2))) 1 100000 'packets that the module saved'
}

run_cases "$@"
