#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An upgrade from the released version with default settings. upgrade.sh describes the director.
source "$(dirname "$0")/upgrade.sh"

test_load_during_a_drain_loses_no_packet_and_no_state() {
	run_released start_drain "idle chatty udp"
	expect_upgrade_keeps_state "b2 b3" ctl load
}

test_run_during_a_drain_loses_no_packet_and_no_state() {
	run_released start_drain "idle chatty udp"
	expect_upgrade_keeps_state "b2 b3" upgrade_by_run
	run_stop
}

test_other_commands_on_layout_1_fail_and_name_load() {
	local command id exported

	run_released web_up "1 2"
	open_flows 10 idle
	id=$(program_id)
	run_released ctl export >"$TMP/export.yaml"
	for command in show status "table web" "locate web 192.0.2.2:1000" flows \
		"add web 192.0.2.13" "weight web 192.0.2.11 2" "drain web 192.0.2.11" \
		"remove web 192.0.2.11" "service add other $VIP4:81/tcp" \
		"service set web --slots 1024" "service remove web" "set --flow-records 1000" \
		"apply $TMP/export.yaml"; do
		# shellcheck disable=SC2086
		expect_exit 1 "upgrade it with \`slotctl -d eth0 load\`" ctl $command
	done
	expect_eq "$(program_id)" "$id" "the program's id"
	exported=$(run_released ctl export)
	expect_eq "$exported" "$(<"$TMP/export.yaml")" "the stored configuration"
	expect_flows_unbroken
}

run_cases "$@"
