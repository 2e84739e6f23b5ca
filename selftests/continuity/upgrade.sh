# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A director that runs the released version (map layout 1, built by mk/released.mk), in the middle
# of a drain and under traffic: b1 is draining, b2 and b3 are up, and b4 fails its health check.

# shellcheck source=selftests/continuity/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

RELEASED_BUILD=${RELEASED_DIR:-$BUILD/released}/build

suite_setup() {
	[[ -x $RELEASED_BUILD/slotctl ]] ||
		fail "$RELEASED_BUILD/slotctl is missing: run 'make selftests' in a git clone with the full history"
}

case_setup() {
	create_checked_lab
}

# run_released COMMAND...: `slotctl` is the released version.
run_released() {
	PATH=$RELEASED_BUILD:$PATH "$@"
}

# Opens connections continuously, until finish_new_connections.
start_new_connections() {
	# shellcheck disable=SC2016
	spawn client bash -ec 'for ((round = 0; round < 2000; round++)); do
		[[ ! -e $1 ]] || exit 0
		for vip in "${@:2}"; do ask -n 10 "$vip"; done
		sleep 0.02
	done
	exit 1' - "$TMP/stop_connections" "${VIPS[@]}" >"$TMP/connections"
	CONNECTIONS_PID=$!
	wait_for 10 test -s "$TMP/connections"
}

# finish_new_connections REGEX: all succeeded, and the sorted names of their backends match REGEX.
finish_new_connections() {
	touch "$TMP/stop_connections"
	wait "$CONNECTIONS_PID"
	echo "$(wc -l <"$TMP/connections") new connections succeeded"
	expect_match "$(cut -f2 "$TMP/connections" | sort -u | xargs)" "^($1)$"
}

# The records of the flows on b1, without their expiry and without affinity records.
get_draining_records() {
	ctl --json flows web "$(address 1)" |
		jq -r '.[] | select(.listen != "*") | "\(.client) \(.listen) \(.state)"' | sort
}

# start_drain 'KIND...' [OPTION...]: opens flows of those kinds both before and during the drain.
start_drain() {
	local kinds

	read -ra kinds <<<"$1"
	create_checked_service "${@:2}"
	raise_idle_counters
	open_flows 25 "${kinds[@]}"
	start_udp_stream
	start_checked_drain
	open_flows 25 "${kinds[@]}"
}

save_state() {
	PACKET_COUNTS=$(get_packet_counts)
	get_draining_records >"$TMP/records"
	[[ -s $TMP/records ]] || fail "b1 has no flow record before the upgrade"
}

# expect_upgrade_keeps_state RESPONDERS_REGEX COMMAND...: COMMAND upgrades the director.
expect_upgrade_keeps_state() {
	local missing_records

	run_released save_state
	start_new_connections
	"${@:2}"
	get_draining_records >"$TMP/upgraded_records"
	missing_records=$(comm -23 "$TMP/records" "$TMP/upgraded_records")
	expect_eq "$missing_records" "" "records that the upgrade lost"
	expect_packet_counts_at_least "$PACKET_COUNTS"
	expect_idle_counters
	states_are "draining up up down"
	expect_flows_unbroken
	finish_new_connections "$1"
	expect_udp_stream_lossless
	expect_exit 1 "table layout 2" run_released ctl show
	touch "$TMP/passed"
}

upgrade_by_run() {
	run_stop
	run_start
}
