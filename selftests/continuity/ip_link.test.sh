#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# The program is reloaded with `ip link` under a controller, after a move's deadline. Only their
# records then keep the old flows on the draining backend.
source "$(dirname "$0")/lib.sh"

case_setup() {
	create_checked_lab
}

# attach_object [IP_OPTION...]
attach_object() {
	ip_on director "$@" link set dev eth0 xdp obj "$BUILD/slotlb.bpf.o" sec xdp
}

# expect_reload_keeps_state COMMAND...
expect_reload_keeps_state() {
	local packet_counts

	create_checked_service --idle-timeout 5s
	raise_idle_counters
	open_flows 50 chatty
	start_udp_stream
	start_checked_drain
	wait_for 30 is_past_deadline 1
	expect_flows_unbroken
	packet_counts=$(get_packet_counts)

	"$@"
	wait_for 20 logged "following program $(program_id)"
	wait_for 10 ctl status >/dev/null
	expect_flows_unbroken
	finish_udp_stream
	states_are "draining up up down"
	expect_responders "b2 b3" 80
	expect_packet_counts_at_least "$packet_counts"
	# It counts the packets that arrive before the new program is filled.
	expect_idle_counters no_table
	run_stop
}

test_forced_reload_past_the_deadline_keeps_flows_health_and_counters() {
	expect_reload_keeps_state attach_object -force
}

# As under keepalived. The host's stack resets any segment that the empty program passes to it.
test_forced_reload_on_a_host_that_holds_the_address_keeps_flows() {
	change_addresses add lo
	expect_reload_keeps_state attach_object -force
}

detach_and_attach() {
	ip_on director link set dev eth0 xdp off
	attach_object
}

test_detach_and_attach_past_the_deadline_keep_flows_health_and_counters() {
	expect_reload_keeps_state detach_and_attach
}

attach_and_load() {
	attach_object -force
	ctl load
}

test_reload_then_load_past_the_deadline_keeps_flows_health_and_counters() {
	expect_reload_keeps_state attach_and_load
}

# `slotctl load` reaches the empty program first, as on a busy machine, and waits for the controller.
attach_and_load_before_controller() {
	# The lock keeps the controller from being stopped while it holds that lock.
	flock "$(lock_of director)" kill -STOP "$CONTROLLER"
	attach_object -force
	expect_exit 124 '' on director timeout 1 slotctl -d eth0 load
	kill -CONT "$CONTROLLER"
	ctl load
}

test_reload_then_load_before_the_controller_keeps_flows_health_and_counters() {
	expect_reload_keeps_state attach_and_load_before_controller
}

run_cases "$@"
