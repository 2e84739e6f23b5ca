#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# Commands that overlap or are killed, on a director that carries real flows.
source "$(dirname "$0")/../moves/lib.sh"

suite_setup() {
	lab_up 4
	lab_serve b{1..4}
}

expect_live_as_stored() {
	ctl export >"$TMP/export.yaml"
	expect_eq "$(ctl table web | cksum)" "$(slotctl -f "$TMP/export.yaml" table web | cksum)" table
}

test_concurrent_commands_all_reach_the_table() {
	local n commands=()

	web_up "1 2 3 4"
	hold open chatty 100 "$VIP4"
	for n in 1 2 3 4; do
		web weight $n $((n + 1)) &
		commands+=($!)
		ctl service add "s$n" "$VIP4:8$n/tcp" &
		commands+=($!)
	done
	for n in "${commands[@]}"; do
		wait "$n"
	done
	expect_eq "$(shown '[.backends[].weight] | @sh')" "2 3 4 5"
	expect_eq "$(ctl --json show | jq '.services | length')" 5
	expect_live_as_stored
	expect_held 100
}

# Each change is killed as it enters its Nth bpf(), for every N until one runs to its end.
test_a_kill_at_any_step_breaks_no_flow_and_the_next_command_finishes_the_job() {
	local n status=1

	web_up "1 2 3 4" --slots 1024
	hold open chatty 50 "$VIP4"
	for ((n = 1; status; n++)); do
		status=0
		{ on director strace -qqf -o /dev/null -e "inject=bpf:signal=KILL:when=$n" \
			slotctl -d eth0 weight web 192.0.2.1$((1 + n % 4)) $n; } 2>/dev/null || status=$?
		expect_match $status '^(0|137)$'
		hold open idle 1 "$VIP6"
		web undrain 1
		expect_live_as_stored
	done
	expect_between $n 10 1000 "calls of bpf()"
	expect_held $((50 + n - 1))
}

run_cases "$@"
