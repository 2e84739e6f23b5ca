#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The controller promotes real Redis replicas. 7001 has the replicas 7002 and 7003; 7004 has none.
source "$(dirname "$0")/lib.sh"

CHECK="{kind: tcp, interval: $((100 * SLOWDOWN))ms, timeout: $((1000 * SLOWDOWN))ms, fall: 2}"

write_hook() {
	cat >hook <<-'EOF'
		#!/bin/sh -e
		echo "$SLOTLB_MAP $SLOTLB_FROM $SLOTLB_TO <$SLOTLB_REPLICAS>" >>calls
		test ! -e refuse
		redis-cli -e -h "$SLOTLB_TO_HOST" -p "$SLOTLB_TO_PORT" replicaof no one
		for replica in $SLOTLB_REPLICAS; do
			redis-cli -e -p "${replica##*:}" replicaof "$SLOTLB_TO_HOST" "$SLOTLB_TO_PORT"
		done
	EOF
	chmod +x hook
}

# Leaves 200 keys written and replicated, and the controller running.
servers_up() {
	redis_up 7001
	redis_up 7002 --replicaof 127.0.0.1 7001
	redis_up 7003 --replicaof 127.0.0.1 7001
	redis_up 7004
	write_hook
	map m.yaml "check: $CHECK, promote-hook: ./hook" 127.0.0.1:7004 \
		'{address: "127.0.0.1:7001", replicas: ["127.0.0.1:7002", "127.0.0.1:7003"]}'
	slotctl apply m.yaml
	slotctl table m >before
	keys 200 | sed 's/.*/SET & first/' | client m.yaml >replies
	expect_eq "$(printf 'SET marker 1\nWAIT 2 20000\n' | redis 7001 | tail -1)" 2

	slotctl run 2>run.log &
	controller=$!
	defer stop $controller
	wait_for 20 grep -q running run.log
}

stop_controller() {
	kill "$controller"
	wait "$controller"
}

epoch_is() {
	[[ $(slotctl export --json | jq '.services[0].epoch') == "$1" ]]
}

# expect_primary PORT: it has just the slots that 7001 had.
expect_primary() {
	slotctl table m | cmp - <(sed "s/:7001$/:$1/" before)
	redis_says "$1" role:master info replication
}

test_replicas_take_over_in_turn_with_their_data() {
	servers_up
	redis_kill 7001
	wait_for 30 epoch_is 1
	expect_primary 7002
	expect_eq "$(<calls)" "m 127.0.0.1:7001 127.0.0.1:7002 <127.0.0.1:7003>"
	slotctl export >now.yaml
	expect_eq "$(keys 200 | sed 's/^/GET /' | client now.yaml | sort -u)" first
	keys 200 | sed 's/.*/SET & second/' | client now.yaml >replies
	expect_eq "$(printf 'SET marker 2\nWAIT 1 20000\n' | redis 7002 | tail -1)" 1

	# The file from before the failure must not send writes back to the dead.
	expect_eq "$(slotctl apply m.yaml --json)" '{"changed": false}'

	redis_kill 7002
	wait_for 30 epoch_is 2
	expect_primary 7003
	slotctl export >now.yaml
	expect_eq "$(keys 200 | sed 's/^/GET /' | client now.yaml | sort -u)" second
	expect_eq "$(slotctl apply m.yaml --json)" '{"changed": false}'
	stop_controller
}

has_calls() {
	[[ -e calls ]] && (($(wc -l <calls) >= $1))
}

test_a_failing_hook_is_retried_and_no_slot_moves_meanwhile() {
	servers_up
	touch refuse
	redis_kill 7004
	redis_kill 7001
	wait_for 30 has_calls 2
	slotctl table m | cmp - before
	grep -q 'exited with status 1' run.log
	rm refuse
	wait_for 30 epoch_is 1
	expect_primary 7002
	stop_controller
}

run_cases "$@"
