#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# What a fleet hears from a controller that is busy.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/lib/fleet.sh
source "$ROOT/selftests/lib/fleet.sh"

# The lock holds a pass up as a large change would. d2 shows when a lease has had time to run out.
test_a_long_pass_is_not_silence() {
	local n

	etcd_up 1
	for n in 1 2; do
		lab_host "d$n" "2$n"
		controller_start $n
	done
	operator service add web "$VIP4:80/tcp"
	wait_for 30 fleet_is '[.directors[].revision] == [1, 1]'
	exec 8<"$(lock_of d1)"
	flock 8
	operator service set web --slots 1024
	wait_for 30 fleet_is '[.directors[].revision] == [1, 2]'
	for n in 1 2; do
		daemon_signal d2 controller STOP
		wait_for 30 fleet_is '.directors[1].state == "silent"'
		daemon_signal d2 controller CONT
		wait_for 30 fleet_is '.directors[1].revision == 2'
	done
	expect_exit 1 "director 'd1' has not taken the change" \
		operator service set web --slots 2048 --wait --timeout 100ms
	flock -u 8
	wait_for 30 fleet_is '[.directors[].revision] == [3, 3]'
}

run_cases "$@"
