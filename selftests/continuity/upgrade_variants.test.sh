#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# An upgrade from the released version with other settings. upgrade.sh describes the director.
source "$(dirname "$0")/upgrade.sh"

is_gue_port_open() {
	[[ $(on "$1" ss -Hlun 'sport = :19523') ]]
}

start_gue_receivers() {
	local host

	for host in b{1..4}; do
		ip_on "$host" tuntap add gue0 mode tun
		ip_on "$host" link set gue0 up
		spawn "$host" gue_receiver gue0
		wait_for 10 is_gue_port_open "$host"
	done
}

upgrade_by_load_without_controller() {
	run_stop
	ctl load
}

test_load_with_a_wide_table_loses_no_packet_and_no_state() {
	run_released start_drain "idle chatty udp" --slots 262144
	expect_upgrade_keeps_state "b2 b3" upgrade_by_load_without_controller
}

test_run_under_gue_loses_no_packet_and_no_state() {
	start_gue_receivers
	run_released start_drain "idle chatty udp" --forward gue
	expect_upgrade_keeps_state "b2 b3" upgrade_by_run
	run_stop
}

# The client has flows on two backends, so affinity may select either for its new connections.
test_load_under_hash_source_loses_no_packet_and_no_state() {
	run_released start_drain "idle chatty udp" --hash source
	expect_upgrade_keeps_state "b[123]( b[23])*" ctl load
}

start_drain_past_deadline() {
	start_drain "chatty udp" --idle-timeout 4s
	wait_for 30 is_past_deadline 1
}

test_load_past_the_deadline_loses_no_packet_and_no_state() {
	run_released start_drain_past_deadline
	expect_upgrade_keeps_state "b2 b3" ctl load
}

test_run_past_the_deadline_loses_no_packet_and_no_state() {
	run_released start_drain_past_deadline
	expect_upgrade_keeps_state "b2 b3" upgrade_by_run
	run_stop
}

run_cases "$@"
