#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# A change of `slots` is a move, and breaks no flow.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	create_lab 3
	add_standby
}

# expect_slot_count COUNT: in the output of `show`, `table` and `locate`.
expect_slot_count() {
	local clients=(203.0.113.{1..50}:1000 "[2001:db8:200::"{1..50}"]:1000") actual expected

	expect_eq "$(shown .slots)" "$1" "slots in show"
	expect_eq "$(shown '[.backends[].slots] | add')" "$1" "the sum of the backends' slots"
	expect_between "$(moving_slots)" 0 "$1" "moving slots"
	expect_eq "$(ctl table web | wc -l)" "$1" "rows in table"
	expect_match "$(ctl locate --explain web "${clients[0]}")" "slot +[0-9]+ of $1,"
	ctl export >"$TMP/export.yaml"
	actual=$(ctl locate web "${clients[@]}" | cut -f1,2)
	expected=$(slotctl -f "$TMP/export.yaml" locate web "${clients[@]}" | cut -f1,2)
	expect_eq "$actual" "$expected" "slots in locate"
}

# change_slot_counts COUNT...: opens flows before each change, and uses all flows after the last.
change_slot_counts() {
	local count

	for count; do
		open_flows 25 idle chatty udp
		ctl service set web --slots "$count"
		expect_slot_count "$count"
	done
	expect_flows_unbroken
}

# expect_slot_counts_keep_flows INITIAL_COUNT COUNT...
expect_slot_counts_keep_flows() {
	web_up "1 2 3" --slots "$1"
	start_udp_stream
	change_slot_counts "${@:2}"
	expect_udp_stream_lossless
}

test_slots_raised_and_lowered_between_powers_of_two_keep_flows() {
	expect_slot_counts_keep_flows 1024 4096 256
}

test_slots_changed_from_narrow_to_wide_and_back_keep_flows() {
	expect_slot_counts_keep_flows 65536 262144 65536
}

test_slots_lowered_from_wide_to_narrow_keep_flows() {
	expect_slot_counts_keep_flows 262144 65536
}

test_slots_changed_from_1000_to_3000_and_back_keep_flows() {
	expect_slot_counts_keep_flows 1000 3000 1000
}

test_slots_changed_during_a_drain_keep_flows_and_the_drain() {
	web_up "1 2 3"
	open_flows 25 idle chatty udp
	web drain 1
	change_slot_counts 262144 16384
	expect_eq "$(state_of 1)" draining
	expect_responders "b2 b3" 80
}

get_table_summary() {
	shown .digest
	ctl table web | md5sum
}

expect_table_of_fresh_director() {
	local actual expected

	actual=$(get_table_summary)
	expected=$(run_on_standby get_table_summary)
	expect_eq "$actual" "$expected" "the digest and the table's checksum"
}

# expect_settled_table_is_fresh INITIAL_COUNT COUNT
expect_settled_table_is_fresh() {
	web_up "1 2 3" --slots "$1" --idle-timeout 3s
	open_flows 25 chatty udp
	ctl service set web --slots "$2"
	expect_flows_unbroken
	hold close
	wait_for 30 is_settled
	load_standby_from_export
	defer run_on_standby ctl unload
	expect_slot_count "$2"
	expect_table_of_fresh_director
	# The next command publishes the table without subslots.
	ctl load
	expect_slot_count "$2"
	expect_table_of_fresh_director
}

test_lowered_slots_once_settled_match_a_fresh_director() {
	expect_settled_table_is_fresh 262144 65536
}

test_raised_slots_once_settled_match_a_fresh_director() {
	expect_settled_table_is_fresh 1000 3000
}

# expect_reload_keeps_flows INITIAL_COUNT COUNT
expect_reload_keeps_flows() {
	web_up "1 2 3" --slots "$1"
	open_flows 50 idle chatty
	start_udp_stream
	ctl service set web --slots "$2"
	ctl unload
	ctl load
	expect_slot_count "$2"
	expect_flows_unbroken
	finish_udp_stream
}

test_unload_and_load_after_raising_slots_keep_flows() {
	expect_reload_keeps_flows 65536 262144
}

test_unload_and_load_after_lowering_slots_keep_flows() {
	expect_reload_keeps_flows 4096 1024
}

run_cases "$@"
