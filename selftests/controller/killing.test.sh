#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow timeout=600
# The controller is killed a hundred times, at any moment, while commands change the service.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

# Runs a random command, and notes in WEIGHT and DRAINED what has been acknowledged.
random_command() {
	local n=$((RANDOM % 3 + 12)) weight=$((RANDOM % 9 + 1))

	if [[ ! ${WEIGHT[n]:-} ]]; then
		ctl add web "192.0.2.$n" --weight $weight
		WEIGHT[n]=$weight DRAINED[n]=false
		return
	fi
	case $((RANDOM % 5)) in
	0) ctl drain web "192.0.2.$n" && DRAINED[n]=true ;;
	1) ctl undrain web "192.0.2.$n" && DRAINED[n]=false ;;
	2) ctl remove web "192.0.2.$n" && unset "WEIGHT[n]" ;;
	*) ctl weight web "192.0.2.$n" $weight && WEIGHT[n]=$weight ;;
	esac
}

expect_acknowledged_changes() {
	local n expected=()

	for n in "${!WEIGHT[@]}"; do
		expected+=("192.0.2.$n ${WEIGHT[n]} ${DRAINED[n]}")
	done
	expect_eq "$(ctl show --json web | jq -r '[.services[0].backends[] | select(.state != "removing")
		| "\(.address) \(.weight) \(.state | startswith("drain"))"] | join(" ")')" "${expected[*]}"
}

test_no_change_and_no_packet_is_lost() {
	local round killer

	RANDOM=6
	WEIGHT=([11]=1 [12]=1 [13]=1 [14]=1) DRAINED=([11]=false [12]=false [13]=false [14]=false)
	web_up 4 "{kind: tcp, interval: 50ms, timeout: 5s}"
	load_start
	stream_start
	for round in {1..100}; do
		(sleep "0.$(printf %03d $((RANDOM % 150)))" && kill -KILL "$CONTROLLER") &
		killer=$!
		random_command
		random_command
		wait $killer
		stop "$CONTROLLER"
		expect_acknowledged_changes
		# Every other time it is killed while it starts.
		if ((round % 2)); then
			spawn director slotctl -d eth0 run 2>>"$TMP/run.log"
			CONTROLLER=$!
		else
			run_start
		fi
	done
	expect_nothing_lost
	expect_unbroken b1 b2 b3 b4
	expect_eq "$(logged_count 'error|is down')" 0
	run_stop

	# What is stored says the same as the tables did.
	ctl unload
	run_start
	expect_acknowledged_changes
	run_stop
}

run_cases "$@"
