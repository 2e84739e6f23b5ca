#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own TCP and UDP through an l2 director, on the lab with three backends.
source "$(dirname "$0")/../moves/lib.sh"

suite_setup() {
	lab_up 3
	lab_serve b{1..3}
}

weighted_up() {
	web_up 1 "$@"
	web add 2 --weight 2
	web add 3 --weight 3
}

# expect_split ASK_ARGUMENT...: by weight, to within six standard deviations, and as `locate` says.
expect_split() {
	local n

	on client ask -n 3000 "$@" >"$TMP/answers"
	for n in 1 2 3; do
		expect_between "$(grep -c "b$n$" "$TMP/answers")" $((n * 500 - 180)) $((n * 500 + 180))
	done
	cut -f1 "$TMP/answers" | ctl locate web - | cut -f1,3 | sed 's/\t192.0.2.1/\tb/' |
		diff -q - "$TMP/answers"
}

test_tcp_splits_by_weight() {
	weighted_up
	expect_split "$VIP4"
	expect_split "$VIP6"
}

test_udp_splits_by_weight() {
	weighted_up
	expect_split -u "$VIP4"
	expect_split -u "$VIP6"
}

test_hash_source_keeps_a_client_on_one_backend() {
	local expected

	weighted_up --hash source
	expected=$(ctl locate web 192.0.2.2:1 | sed 's/.*192.0.2.1/b/')
	expect_eq "$({ on client ask -n 30 "$VIP4" && on client ask -u -n 30 "$VIP4"; } |
		cut -f2 | sort -u)" "$expected"
}

test_a_port_wins_over_all_ports() {
	web_up 1
	ctl service add rest "$VIP4/tcp"
	ctl add rest 192.0.2.12
	spawn b2 serve b2 8080
	wait_for 10 listening b2 8080
	expect_eq "$(on client ask "$VIP4" 80 | cut -f2)" b1
	expect_eq "$(on client ask "$VIP4" 8080 | cut -f2)" b2
	ctl service remove web
	expect_eq "$(on client ask "$VIP4" 80 | cut -f2)" b2
}

test_counters_count_ip_bytes_and_outlast_a_swap() {
	web_up 1
	on client ask -u -n 10 -s 100 "$VIP4" >/dev/null
	web add 2
	expect_eq "$(shown '[.backends[] | .packets, .bytes] | @sh')" "10 1280 0 0"
}

test_an_unreachable_backend_gets_no_slots_and_blocks_no_other() {
	web_up 1
	expect_match "$(ctl add web 192.0.2.99 192.0.2.12 2>&1 || true)" 192.0.2.99
	expect_eq "$(ctl table web | cut -f2 | sort -u | xargs)" "192.0.2.11 192.0.2.12"
	expect_eq "$(state_of 89)" unreachable
}

test_ping_is_answered_by_the_director() {
	web_up 1
	on client ping -qc1 -w5 "$VIP4" >/dev/null
	on client ping -qc1 -w5 "$VIP6" >/dev/null
	expect_eq "$(counter ping_answered)" 2
}

test_60_kb_datagrams_arrive_in_settled_and_watched_slots() {
	web_up "1 2"
	on client ask -u -n 20 -s 60000 "$VIP4" >/dev/null
	on client ask -u -n 20 -s 60000 "$VIP6" >/dev/null
	web add 3
	on client ask -u -n 20 -s 60000 "$VIP4" >/dev/null
	on client ask -u -n 20 -s 60000 "$VIP6" >/dev/null
}

test_a_director_that_is_a_backend_serves_its_share() {
	ip_on director address add "$VIP4/32" dev lo
	defer ip_on director address del "$VIP4/32" dev lo
	lab_serve director
	web_up 1
	ctl add web 192.0.2.1
	expect_eq "$(on client ask -n 60 "$VIP4" | cut -f2 | sort -u | xargs)" "b1 director"
}

test_a_backend_that_routes_the_packet_back_makes_no_loop() {
	lab_host router 14
	on router sysctl -qw net.ipv4.ip_forward=1
	ip_on router route add "$VIP4" via 192.0.2.1
	web_up 4
	expect_exit 1 receive on client ask -u -t1 "$VIP4"
	expect_eq "$(counter loop)" 1
}

# traced TEXT ASK_ARGUMENT...: sends a datagram, and says whether the trace has the text yet.
traced() {
	on client ask -u -t1 "${@:2}" &>/dev/null || true
	grep -q "$1" "$TMP/trace"
}

test_trace_gives_decisions_and_reasons() {
	web_up 1
	spawn director slotctl -d eth0 trace >"$TMP/trace"
	wait_for 10 traced "192.0.2.2:.*$VIP4:80.*192.0.2.11" "$VIP4"
	web remove 1 --force
	wait_for 10 traced no_backend "$VIP6"
}

test_trace_keeps_to_its_filter() {
	web_up 1
	spawn director slotctl -d eth0 trace 2001:db8::2 >"$TMP/trace"
	wait_for 10 traced 2001:db8::2 "$VIP6"
	on client ask -u -n 5 "$VIP4" >/dev/null
	wait_for 10 traced "$(on client ask -u "$VIP6" | sed 's/.*]\(:[0-9]*\).*/\1/')" "$VIP6"
	not grep "$VIP4" "$TMP/trace"
}

test_trace_refuses_filters_that_would_displace_each_other() {
	web_up 1
	expect_exit 2 "'$VIP4' is one too many" ctl trace --for 0 192.0.2.2 "$VIP4"
	expect_exit 2 "'80' is one too many" ctl trace --for 0 192.0.2.2:40000 80
	expect_exit 2 "'udp' is one too many" ctl trace --for 0 tcp udp
	ctl trace --for 0 web 80 "[$VIP6]" tcp drops
}

run_cases "$@"
