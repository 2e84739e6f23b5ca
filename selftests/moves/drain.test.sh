#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Draining and removing as an operator sees them, with real flows on the lab.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	lab_up 3
	lab_serve b{1..3}
}

# answering [OPTION...]: the backends that answer 60 new flows.
answering() {
	on client ask -n 60 "$@" "$VIP4" | cut -f2 | sort -u | xargs
}

test_setting_up_leaves_nothing_watched() {
	local before

	web_up 1
	before=$(kernel_bytes)
	web add 2
	web add 3 --weight 2
	web drain 1
	expect_eq "$(moving_slots)" 0
	expect_eq "$(state_of 1)" drained
	expect_between "$(kernel_bytes)" 1 $((before + 1000000)) "kernel memory"
}

test_records_are_allocated_at_the_first_move_at_48_bytes_each() {
	local before

	web_up 1 --slots 64
	hold open idle 1 "$VIP4"
	before=$(kernel_bytes)
	web add 2
	expect_between $(($(kernel_bytes) - before)) 20000000 $((48 * 1048576)) "growth"
}

test_drain_stops_new_connections_and_keeps_old_ones() {
	web_up "1 2"
	hold open idle 40 "$VIP4"
	hold open udp 40 "$VIP6"
	web drain 1
	expect_eq "$(answering)" b2
	expect_eq "$(state_of 1)" draining
	expect_between "$(moving_slots)" 32000 33500
	expect_held 80
	web undrain 1
	expect_eq "$(answering)" "b1 b2"
	expect_held 80
}

test_wait_returns_only_when_the_flows_have_ended() {
	local waiter

	web_up "1 2" --idle-timeout 3s
	hold open chatty 40 "$VIP4"
	web drain 1 --wait >/dev/null 2>&1 &
	waiter=$!
	expect_exit 1 "flows left" web drain 1 --wait --timeout 4s
	kill -0 $waiter
	expect_held 40
	hold close
	wait $waiter
	expect_eq "$(state_of 1)" drained
}

test_quiet_for_accepts_a_shorter_silence() {
	web_up "1 2"
	hold open chatty 40 "$VIP4"
	hold close
	web drain 1 --wait --quiet-for 500ms --timeout 30s >/dev/null 2>&1
	expect_eq "$(state_of 1)" draining
}

test_quiet_for_is_not_met_by_a_busy_backend() {
	web_up "1 2"
	hold open udp 40 "$VIP4"
	expect_exit 1 "timed out" web drain 1 --wait --quiet-for 2s --timeout 2500ms
}

test_drain_all_covers_every_service() {
	web_up "1 2"
	ctl service add other "$VIP4:81/tcp"
	ctl add other 192.0.2.11 192.0.2.13
	ctl drain --all 192.0.2.11
	expect_eq "$(ctl table web | cut -f2 | sort -u)" 192.0.2.12
	expect_eq "$(ctl table other | cut -f2 | sort -u)" 192.0.2.13
}

test_remove_drains_and_then_forgets() {
	web_up "1 2" --idle-timeout 2s
	hold open chatty 40 "$VIP4"
	web remove 1
	expect_eq "$(answering)" b2
	expect_match "$(state_of 1)" .
	expect_held 40
	hold close
	wait_for 20 is_in_state 1 ""
}

flows_have_broken() {
	hold check
	[[ $HELD != *" 0" ]]
}

# No command runs while the timeout passes.
test_remove_cuts_a_busy_flow_at_the_drain_timeout() {
	local start

	web_up 1 --drain-timeout 2s
	hold open udp 20 "$VIP4"
	web add 2
	start=${EPOCHREALTIME/./}
	web remove 1
	wait_for 20 flows_have_broken
	expect_between $((${EPOCHREALTIME/./} - start)) 1900000 30000000 "microseconds to the cut"
	hold check
	expect_eq "$HELD" "20 20"
	expect_eq "$(state_of 1)" ""
}

test_force_cuts_its_own_flows_and_no_others() {
	local cut

	web_up "1 2 3"
	hold open idle 90 "$VIP4"
	cut=$(grep -o b1 <<<"$HELD" | wc -l)
	web remove 1 --force
	hold check
	expect_eq "$HELD" "90 $cut"
	expect_eq "$(state_of 1)" ""
}

test_the_last_backend_needs_force() {
	web_up 1
	expect_exit 1 --force web remove 1
	expect_eq "$(answering)" b1
	web remove 1 --force
	expect_exit 1 receive on client ask -u -t1 "$VIP4"
	expect_eq "$(counter no_backend)" 1
}

strays_leave_it_settled() {
	# Each is the only packet of its flow.
	on client ask -u -n 20 "$VIP4" >/dev/null
	is_settled
}

test_slots_settle_under_a_trickle_of_strays() {
	web_up "1 2" --idle-timeout 2s --slots 16
	hold open chatty 40 "$VIP4"
	web add 3
	web drain 1
	not strays_leave_it_settled
	expect_held 40
	hold close
	wait_for 30 strays_leave_it_settled
	expect_eq "$(answering -u)" "b2 b3"
}

test_flows_and_explain_show_a_record() {
	local client

	web_up 1
	hold open idle 1 "$VIP4"
	client=$(on client ss -Htn state established dst "$VIP4" | grep -Eo '192.0.2.2]?:[0-9]+')
	client=${client/]/}
	web add 2
	web drain 1
	expect_match "$(ctl locate --explain web "$client")" 'owner.*192.0.2.12.*base.*192.0.2.11'
	expect_held 1
	expect_match "$(ctl flows | grep -F "$client")" 192.0.2.11
	web add 1 --name first
	expect_eq "$(ctl flows web first | cut -f2)" "$client"
	expect_eq "$(ctl flows web 192.0.2.12)" ''
	expect_exit 1 "no backend 'second'" ctl flows web second
	expect_eq "$(ctl locate web "$client" | cut -f3)" 192.0.2.11
	expect_match "$(ctl locate --explain web "$client")" 'has a record'
}

test_a_full_table_pauses_the_move_and_says_what_to_set() {
	web_up "1 2"
	ctl set --flow-records 1000
	hold open idle 100 "$VIP4"
	web drain 1
	xdpcost -k syn -f 1000000 -p 1000 -w 0 "$(program_id)" >/dev/null
	hold open idle 100 "$VIP4"
	expect_match "$(ctl show)" flow-records
	expect_exit 0 "service web: moves are paused" ctl status
	expect_between "$(counter move_paused)" 20000 80000
	expect_held 200
	ctl set --flow-records 100000
	expect_eq "$(answering)" b2
	expect_held 200
}

test_drain_all_follows_a_name_to_services_that_lack_it() {
	web_up "1 2"
	web add 1 --name first
	ctl service add other "$VIP4:81/tcp"
	ctl add other 192.0.2.11 192.0.2.13
	ctl drain --all first --wait
	expect_eq "$(ctl table other | cut -f2 | sort -u)" 192.0.2.13
	ctl undrain --all first
	expect_eq "$(ctl table other | cut -f2 | sort -u | xargs)" "192.0.2.11 192.0.2.13"
	ctl remove other 192.0.2.13
	expect_exit 1 "no service has" ctl undrain --all 192.0.2.13
}

test_add_takes_back_a_backend_whatever_became_of_its_name() {
	local names='[.backends[] | .name // "-"] | join(" ")'

	web_up "1 2"
	web add 1 --name first
	ctl remove web first
	ctl add web first
	expect_eq "$(state_of 1) $(shown "$names")" "up first -"
	ctl remove web first
	web add 3 --name first
	web add 1
	expect_eq "$(state_of 1) $(shown "$names")" "up - - first"
}

test_a_reload_during_a_move_finds_the_flows_on_a_dead_backends_slots() {
	web_up "1 2"
	ctl add web 203.0.113.1 2>/dev/null
	hold open idle 90 "$VIP4"
	web add 3 2>/dev/null
	ctl unload
	ctl load 2>/dev/null
	expect_eq "$(ctl table web --json | jq 'any(.base == "203.0.113.1")')" false
	expect_held 90
}

run_cases "$@"
