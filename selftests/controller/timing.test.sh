#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# What the manual promises of the default timing, slow start and flapping, as traffic sees it.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

# health.bench.sh times this: at worst three intervals and a timeout, and then two intervals.
test_default_timing() {
	web_up 2 http://:80/healthz
	kill -STOP "${NGINX[b1]}"
	wait_for 10 logged "11 is down: .* no answer in 1s500ms"
	kill -CONT "${NGINX[b1]}"
	wait_for 6 logged "11 is up: it passed 2 checks"
	run_stop
}

# The percentage of new connections that b1 gets.
share_of_b1() {
	answers 200 | awk '$1 == "b1" { n++ } END { print int(100 * n / NR) }'
}

ramp() {
	ctl show --json web | jq '.services[0].backends[0] | if .state == "up" then .ramp // 100 else 0 end'
}

ramp_is_at_least() {
	(($(ramp) >= $1))
}

test_slow_start_ramps_a_returning_backend_even_across_a_restart() {
	local share

	web_up 2 "{url: 'http://:80/healthz', $QUICK}" --slow-start 1h
	ctl table web >"$TMP/before"
	load_start
	touch "$TMP/b1.sick"
	wait_for 10 states_are "down up"
	rm "$TMP/b1.sick"
	wait_for 10 ramp_is_at_least 10
	expect_between "$(share_of_b1)" 1 14 "its share at a tenth"
	stop "$CONTROLLER"
	run_start
	not ramp_is_at_least 20

	ctl service set web --slow-start 6s
	wait_for 10 ramp_is_at_least 40
	# A ramp never goes back, so this holds it where it is.
	ctl service set web --slow-start 1h
	wait_for 10 logged 'slow-start is now "1h"'
	share=$(($(ramp) / 2))
	expect_between "$(share_of_b1)" $((share - 13)) $((share + 13)) "its share halfway"
	ctl service set web --slow-start 1s
	wait_for 10 logged "192.0.2.11 has its full share"
	wait_for 10 ramp_is_at_least 100
	expect_between "$(share_of_b1)" 35 65 "its full share"
	ctl table web | cmp - "$TMP/before"
	expect_unbroken b1 b2
	run_stop
}

# Prints how many checks b1 had to pass before it was given traffic again.
flap() {
	local before

	before=$(logged_count '11 is down')
	touch "$TMP/b1.sick"
	wait_for 10 logged '11 is down' $((before + 1))
	wait_for 10 states_are "down up"
	: >"$TMP/b1.log"
	rm "$TMP/b1.sick"
	wait_for 20 b1_answers
	wc -l <"$TMP/b1.log"
}

b1_answers() {
	[[ $(answers 20) == *b1* ]]
}

test_flapping_is_held_down_for_longer() {
	local passes

	web_up 2 "{url: 'http://:80/healthz', interval: 200ms, timeout: 2s, fall: 1, hold-down: 3s}"
	for passes in 2 2 7 12 17 17; do
		expect_between "$(flap)" $passes $((passes + 4)) "passes"
	done
	logged "it flaps, so it must now pass for 2s more"
	run_stop
}

run_cases "$@"
