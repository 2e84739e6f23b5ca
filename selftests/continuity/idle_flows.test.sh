#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: unsanitized
# Silent connections with the default timeouts. ASan does not run under a preloaded libfaketime.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	LIBFAKETIME=$(dpkg -L libfaketime | grep '/libfaketimeMT\.so\.1$')
	create_lab 3
}

# run_with_clock FAKETIME COMMAND...: changes the clocks of slotctl, but not that of the data path.
run_with_clock() {
	LD_PRELOAD=$LIBFAKETIME FAKETIME=$1 "${@:2}"
}

# `load` computes the move's deadline from the stored wall-clock time of the `add`.
test_connection_silent_for_two_hours_after_an_add_survives() {
	FAKETIME_DONT_FAKE_MONOTONIC=1 run_with_clock -125m web_up "1 2"
	open_flows 50 idle
	FAKETIME_DONT_FAKE_MONOTONIC=1 run_with_clock -124m web add 3
	ctl unload
	ctl load
	expect_flows_unbroken
	expect_responders "b1 b2 b3" 80
}

test_add_with_default_timeout_tracks_silent_connections_for_135_minutes() {
	web_up "1 2"
	open_flows 50 idle
	web add 3
	expect_between "$(shown .settles_in_ms)" $((134 * 60000)) $((145 * 60000)) settles_in_ms
	expect_flows_unbroken
}

test_drain_wait_without_quiet_for_ends_after_15_silent_minutes() {
	local speed=200 start_ms

	web_up "1 2"
	open_flows 20 idle
	web drain 1
	expect_flows_unbroken
	start_ms=$(now_ms)
	expect_exit 0 "" run_with_clock "+0 x$speed" web drain 1 --wait --timeout 20m
	expect_between $((($(now_ms) - start_ms) * speed / 60000)) 15 60 "simulated minutes"
	expect_eq "$(state_of 1)" draining
	expect_flows_unbroken
}

run_cases "$@"
