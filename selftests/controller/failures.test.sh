#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What goes wrong with nginx backends under load, and what the other connections notice: nothing.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

HTTP="{url: 'http://:80/healthz', $QUICK}"

test_killed_server_gives_up_only_its_own_slots() {
	web_up 3 "{kind: tcp, $QUICK}"
	load_start
	ctl table web >"$TMP/before"
	stop "${NGINX[b2]}"
	wait_for 10 states_are "up down up"
	logged "web: 192.0.2.12 is down: tcp check of $VIP4:80: Connection refused"
	expect_served_by "b1 b3"
	expect_eq "$(ctl table web | paste "$TMP/before" - | awk '$2 != $4 { print $2 }' | sort -u)" \
		192.0.2.12 "who lost slots"
	nginx_start b2
	wait_for 10 states_are "up up up"
	expect_served_by "b1 b2 b3"
	ctl table web | cmp - "$TMP/before"
	expect_unbroken b1 b3
	run_stop
}

test_hung_server_keeps_its_connections() {
	web_up 3 "$HTTP"
	load_start
	kill -STOP "${NGINX[b1]}"
	wait_for 10 states_are "down up up"
	logged "192.0.2.11 is down: http check of $VIP4:80: no answer in"
	expect_served_by "b2 b3"
	kill -CONT "${NGINX[b1]}"
	wait_for 10 states_are "up up up"
	expect_unbroken b1 b2 b3
	run_stop
}

test_lost_service_address() {
	web_up 3 "$HTTP"
	ctl service add own "$VIP4:81/tcp" --check "{url: 'http://:80', target: backend, $QUICK}"
	ctl add own 192.0.2.13
	load_start
	ip_on b3 address del "$VIP4/32" dev lo
	wait_for 10 states_are "up up down"
	states_are up own
	expect_served_by "b1 b2"
	expect_unbroken b1 b2
	run_stop
}

test_all_checks_failing_keeps_forwarding() {
	web_up 3 "$HTTP"
	load_start
	touch "$TMP"/b{1,2,3}.sick
	wait_for 10 states_are "down down down"
	wait_for 5 logged "warning: web: ALL BACKENDS FAIL THEIR CHECK; forwarding"
	expect_served_by "b1 b2 b3"
	expect_exit 0 "all backends fail their check" ctl status
	expect_eq "$(metric 'slotlb_service_all_down{service="web"}')" 1

	ctl service set web --on-all-down drop
	expect_exit 1 "on-all-down is drop" ctl status
	not on client curl -s -m 0.5 "http://$VIP4/"
	rm "$TMP/b2.sick"
	wait_for 10 states_are "down up down"
	expect_served_by b2
	expect_unbroken b1 b2 b3
	run_stop
}

test_new_backend_waits_for_its_first_pass() {
	web_up 2 "{url: 'http://:80/healthz', $QUICK, fall: 1000}"
	lab_backend 3
	ctl add web 192.0.2.13
	wait_for 10 logged "192.0.2.13 has joined"
	states_are "up up pending"
	expect_served_by "b1 b2"
	nginx_start b3
	wait_for 10 states_are "up up up"
	expect_served_by "b1 b2 b3"
	run_stop

	lab_backend 4
	ctl add web 192.0.2.14
	states_are "up up up up"
}

test_health_outlives_restarts_and_commands() {
	web_up 3 "$HTTP"
	touch "$TMP/b1.sick"
	wait_for 10 states_are "down up up"
	ctl weight web 192.0.2.12 2
	states_are "down up up"
	stop "$CONTROLLER"
	ctl weight web 192.0.2.11 3
	states_are "down up up"
	expect_exit 0 "no controller is running" ctl status
	run_start
	expect_served_by "b2 b3"
	expect_eq "$(logged_count '192.0.2.11 is (up|down)')" 2
	rm "$TMP/b1.sick"
	wait_for 10 states_are "up up up"
	run_stop
	expect_eq "$(on director tc -j filter show dev eth0 egress | jq -r '.[].options.prog.name // empty')" \
		slotlb_egress "the filters that are left"
}

run_cases "$@"
