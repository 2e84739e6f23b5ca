#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# A standby director that is fed by file, and carries no packet until the failover.
source "$(dirname "$0")/lib.sh"

test_standby_without_traffic_after_its_first_minute_tracks_a_drain() {
	create_lab 3
	add_standby
	web_up "1 2 3"
	load_standby_from_export
	# The service's age is the condition under test. The data path's clock cannot be advanced.
	sleep 61
	open_flows 50 idle chatty udp
	expect_eq "$(run_on_standby get_packet_counts)" "[0,0,0]" "the standby's packet counts"
	web drain 1
	expect_exit 1 "timed out" run_on_standby web drain 1 --wait --timeout 1s
	expect_eq "$(run_on_standby state_of 1)" draining

	lab_route 3
	expect_flows_unbroken
	expect_between "$(run_on_standby shown '.backends[0].flows')" 1 "$FLOW_COUNT" "records for b1"
	expect_responders "b2 b3" 80
}

run_cases "$@"
