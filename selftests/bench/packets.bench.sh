#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nanoseconds per packet. KATRAN and KATRAN_GUE name objects to compare with; ROWS picks rows.
source "$(dirname "$0")/lib.sh"

katran=${KATRAN:-}
layout='%-34s %8s %9s %6s %10s %6s %9s\n'

# service LISTEN FORWARD 4|6 BACKENDS
service() {
	director_up
	ctl service add web "$1" --forward "$2"
	backends "$3" 1 "$4" | add_backends
}

# compare TITLE XDPCOST_OPTION...
compare() {
	xdpcost "${@:2}" "$(program_id)" ${katran:+"default=$katran" "stateless=$katran"} |
		awk -v title="$1" -v layout="$layout" '
		function ratio(row) { return row in ns ? sprintf("%.2f", ns[row] / ns[2]) : "" }
		{ ns[NR] = $2; seen[NR] = $4 }
		END {
			if (NR < 2)
				exit 1
			default_ratio = ratio(3)
			stateless_ratio = ratio(4)
			printf layout, title, ns[2], ns[3], default_ratio, ns[4], stateless_ratio, seen[2]
		}'
}

# Long enough for a flow table to fill.
million=(-f 1000000 -w "${WARM_UP:-9}")

row_flows() {
	service "$VIP4:80/tcp" ipip 4 100
	compare "1,000 flows"
}

row_million() {
	service "$VIP4:80/tcp" ipip 4 100
	compare "a million flows" "${million[@]}"
}

row_syn() {
	service "$VIP4:80/tcp" ipip 4 100
	compare "SYN flood" -k syn -f 16000000
}

row_udp() {
	service "$VIP4:80/udp" ipip 4 100
	compare "UDP" -u
}

row_ipv6() {
	service "[$VIP6]:80/tcp" ipip 6 100
	compare "IPv6" -6
}

row_services() {
	director_up
	backends 4 1 100 | jq -Rn --arg vip "$VIP4" '[{address: inputs}] as $backends | {services: [
		range(256) | {name: "s\(.)", listen: "\($vip):\(80 + .)/tcp", forward: "ipip", $backends}
	]}' >"$TMP/services.json"
	ctl apply "$TMP/services.json" >/dev/null
	compare "256 services, a million flows" -s 256 "${million[@]}"
}

row_gue() {
	service "$VIP4:80/tcp" gue 4 100
	katran=${KATRAN_GUE:-} compare "gue"
}

row_l2() {
	service "$VIP4:80/tcp" l2 4 100
	compare "l2 (Katran: IPIP)"
}

row_backends() {
	service "$VIP4:80/tcp" ipip 4 1000
	compare "1,000 backends" -b 1000
}

# A service that has carried packets hands every slot to new backends.
watch_every_slot() {
	local old

	mapfile -t old < <(backends 4 1 100)
	service "$VIP4:80/tcp" ipip 4 100
	ctl set --flow-records 2000000
	xdpcost -p 10 -w 0 "$(program_id)" >/dev/null
	backends 4 101 100 | add_backends
	ctl drain web "${old[@]}"
}

row_watched() {
	watch_every_slot
	compare "every slot watched, 1,000 flows"
}

row_watched_million() {
	watch_every_slot
	compare "every slot watched, a million" "${million[@]}"
}

# shellcheck disable=SC2059
printf "$layout" "" slotlb Katran "" Katran "" backends "ns per packet" "" default ratio stateless \
	ratio seen
run_rows flows million syn udp ipv6 services gue l2 backends watched watched_million
