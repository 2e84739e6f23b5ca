#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# Thousands of real flows through overlapping changes and floods, on the lab with eight backends.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	# Each backend holds hundreds of connections.
	ulimit -n "$(ulimit -Hn)"
	lab_up 8
	lab_serve b{1..8}
}

open_flows() {
	local vip

	for vip in $VIP4 $VIP6; do
		hold open idle 500 "$vip"
		hold open chatty 250 "$vip"
		hold open download 250 "$vip"
		hold open udp 250 "$vip"
	done
}

# Makes one change at random, and keeps the array `state` in step. Two backends stay active.
change() {
	local n=$((1 + RANDOM % 8)) choice=$((RANDOM % 3)) active

	active=$(grep -o active <<<"${state[*]}" | wc -l)
	if [[ ${state[n]} == absent ]]; then
		web add $n --weight $((1 + choice))
		state[n]=active
	elif [[ ${state[n]} == drained ]]; then
		web undrain $n
		state[n]=active
	elif ((choice == 0 || active <= 2)); then
		web weight $n $((4 + step))
	elif ((choice == 1)); then
		web drain $n
		state[n]=drained
	else
		web remove $n
		state[n]=absent
	fi
}

# Connections opened between the changes have to survive the later ones too.
fifty_changes() {
	local state=('' active active active active absent absent absent absent) step name

	RANDOM=${SEED:-1}
	for ((step = 0; step < 50; step++)); do
		change
		hold open chatty 10 "$VIP4"
		for name in $HELD; do
			expect_eq "${state[${name#b}]}" active "after change $step, $name"
		done
		hold open udp 2 "$VIP6"
		((step % 10)) || hold check
	done
}

test_no_flow_breaks_in_fifty_changes() {
	web_up "1 2 3 4"
	open_flows
	fifty_changes
	expect_held 3100
	expect_eq "$(counter move_paused)" 0
}

test_many_break_with_no_idle_timeout() {
	web_up "1 2 3 4" --idle-timeout 0
	open_flows
	fifty_changes
	hold check
	echo "open and broken: $HELD"
	expect_between "${HELD#* }" 1500 3100 "broken flows"
}

# survive_flood KIND COUNTER: xdpcost sends 75 rounds, each packet from one of 16 million clients.
survive_flood() {
	local before

	web_up "1 2 3 4"
	open_flows
	web drain "1 2 3"
	hold open idle 100 "$VIP4"
	before=$(kernel_bytes)
	xdpcost -k "$1" -f 16000000 -p 134000 -w 0 "$(program_id)" >/dev/null
	expect_between "$(counter "$2")" 1 10100000 "packets that found no room"
	hold open chatty 100 "$VIP4"
	expect_held 2700
	expect_eq "$(kernel_bytes)" "$before" "kernel memory"
	web add 5
	expect_held 2700
}

test_ten_million_syns_during_a_drain() {
	survive_flood syn move_paused
}

test_ten_million_acks_during_a_drain() {
	survive_flood plain move_extended
	expect_eq "$(counter move_paused)" 0
}

run_cases "$@"
