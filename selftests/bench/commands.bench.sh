#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Time and memory of commands on a live director, whose services have 100 backends each.
source "$(dirname "$0")/lib.sh"

layout='%-34s %10s %10s %10s\n'

# timed TITLE ARGUMENT...: runs slotctl once.
timed() {
	local elapsed

	# shellcheck disable=SC2016
	elapsed=$(on director time -o "$TMP/peak" -f %M bash -ec 'start=${EPOCHREALTIME/./}
		slotctl -d eth0 "$@" >/dev/null
		echo $((${EPOCHREALTIME/./} - start))' - "${@:2}")
	awk -v layout="$layout" -v title="$1" -v us="$elapsed" -v bytes="$(kernel_bytes)" '{
		printf layout, title, sprintf("%.1f", us / 1e3), sprintf("%.1f", $1 * 1024 / 1e6),
			sprintf("%.1f", bytes / 1e6)
	}' "$TMP/peak"
}

# commands SERVICES: no two share a backend.
commands() {
	director_up
	jq -n --argjson count "$1" --arg vip "$VIP4" '{services: [range($count) as $s | {
		name: "s\($s)", listen: "\($vip):\(80 + $s)/tcp", forward: "ipip",
		backends: [range(100) | {address: "10.\($s / 256 | floor).\($s % 256).\(. + 1)"}]
	}]}' >"$TMP/services.json"
	timed "$1: apply from nothing" apply "$TMP/services.json"
	timed "$1: apply again" apply "$TMP/services.json"
	timed "$1: weight" weight s0 10.0.0.1 2
	timed "$1: show" show
	timed "$1: show one" show s0
	timed "$1: locate" locate s0 203.0.113.7:40000
	timed "$1: export" export
	xdpcost -p 10 -w 0 "$(program_id)" >/dev/null
	timed "$1: the first move" drain s0 10.0.0.2
	timed "$1: another move" drain s0 10.0.0.3
}

row_services1() {
	commands 1
}

row_services100() {
	commands 100
}

row_services1000() {
	commands 1000
}

# shellcheck disable=SC2059
printf "$layout" "services: command" ms "peak MB" "kernel MB"
run_rows services1 services100 services1000
