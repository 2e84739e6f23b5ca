#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a fleet costs etcd and its directors, and what a shift between directors breaks.
# FLEETS lists the sizes, each as DIRECTORSxSERVICES. A service has 100 backends.
source "$(dirname "$0")/../controller/scale.sh"
source "$(dirname "$0")/lib.sh"

ROUNDS=9
WATCH_SECONDS=${WATCH_SECONDS:-4}

pid_of() {
	cat "$FLEET/$1.pid"
}

# Prints the time, etcd's processor time and traffic, and the first director's processor time.
meters() {
	echo $((${EPOCHREALTIME/./} / 1000)) "$(cpu_ms "$(pid_of e1.etcd)")" \
		"$(ip_on e1 -s -json link show eth0 | jq '.[0].stats64 | .rx.bytes + .tx.bytes')" \
		"$(cpu_ms "$(pid_of d1.controller)")"
}

# metered LABEL COMMAND...: what is spent each second while it runs.
metered() {
	local before

	before=$(meters)
	"${@:2}"
	echo "$before $(meters)" | awk -v label="$1" '{
		seconds = ($5 - $1) / 1000
		printf "  %-20s etcd %5.1f ms/s %7.1f kB/s, a director %5.1f ms/s\n", label,
			($6 - $2) / seconds, ($7 - $3) / 1000 / seconds, ($8 - $4) / seconds
	}'
}

# Directors without BIRD, whose backends all lie behind the router.
directors_up() {
	local n

	for ((n = 1; n <= $1; n++)); do
		lab_host "d$n" $((100 + n))
		ip_on "d$n" route add 10.0.0.0/8 via 192.0.2.2
		controller_start $n
	done
	wait_for 300 fleet_is ".directors | length == $1"
}

change_each_second() {
	local n

	for ((n = 1; n <= WATCH_SECONDS; n++)); do
		sleep 1 &
		operator weight s0 10.0.0.2 $((1 + n))
		wait $!
	done
}

# A change is timed from the command's start until it has seen the last director's report.
time_changes() {
	local round start

	for ((round = 0; round < ROUNDS; round++)); do
		start=${EPOCHREALTIME/./}
		operator weight s0 10.0.0.1 $((2 + round)) --wait --timeout 1m 2>/dev/null
		echo $(((${EPOCHREALTIME/./} - start) / 1000))
	done | sort -n | awk '{ ms[NR] = $1 } END {
		printf "  a change is everywhere in %d ms, the slowest of %d in %d ms\n",
			ms[(NR + 1) / 2], NR, ms[NR]
	}'
}

# cost DIRECTORS SERVICES
cost() (
	scope_begin
	echo "$1 directors, $(($2 * 100)) backends"
	etcd_up 1
	directors_up "$1"
	routed_services "$2" | operator apply --wait --timeout 10m - 2>/dev/null
	wait_for 60 settled "$1"
	metered 'at rest' sleep "$WATCH_SECONDS"
	metered 'a change a second' change_each_second
	time_changes
	settled "$1"
	operator drain s1 10.0.1.{1..50}
	wait_for 60 fleet_is 'all(.directors[]; .drains | length == 50)'
	metered '50 drains under way' sleep "$WATCH_SECONDS"
	echo "  a director: $(($(memory_kb "$(pid_of d1.controller)" VmRSS) / 1000)) MB resident," \
		"a copy of $(($(stat -c %s "$FLEET/d1.state/eth0.shared") / 1000)) kB;" \
		"etcd: $(($(memory_kb "$(pid_of e1.etcd)" VmRSS) / 1000)) MB resident"
)

row_fleets() {
	local size

	for size in ${FLEETS:-3x100 10x100}; do
		cost "${size%x*}" "${size#*x}"
	done
}

# One of three backends drains, and then one of three directors does, with no module to redirect.
row_shift() {
	fleet_up 3 3 1
	lab_serve b1 b2 b3
	fleet_web 3
	open_flows 500 idle
	operator drain web "$(address 1)"
	wait_for 10 settled 3
	director 1 director drain
	wait_for 10 paths_are 2
	count_broken
	echo "opened before a backend's drain, then shifted: $BROKEN of 1000 broke"
	hold close
	director 1 director undrain
	wait_for 10 paths_are 3
	open_flows 500 idle
	director 1 director drain
	wait_for 10 paths_are 2
	count_broken
	echo "opened during the drain, then shifted: $BROKEN of 1000 broke"
}

run_rows fleets shift
