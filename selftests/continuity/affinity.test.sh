#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under `hash: source`, all flows of a client reach one backend while a backend is added.
source "$(dirname "$0")/lib.sh"

CLIENT_COUNT=60

# The client host holds every address of 203.0.113.0/24 and 2001:db8:200::/64.
suite_setup() {
	local host

	create_lab 3
	on client sysctl -qw net.ipv6.ip_nonlocal_bind=1
	ip_on client -batch - <<-EOF
		route add local 203.0.113.0/24 dev lo
		route add local 2001:db8:200::/64 dev lo
	EOF
	for host in b1 b2 b3; do
		ip_on $host -batch - <<-EOF
			route add 203.0.113.0/24 via 192.0.2.2
			route add 2001:db8:200::/64 via 2001:db8::2
		EOF
		spawn $host serve $host 443
		wait_for 10 listening $host 443
	done
}

case_setup() {
	web_up "1 2" --hash source --seed 1
	ctl service set web "$VIP4:"{80/tcp,443/tcp,80/udp} "[$VIP6]:"{80/tcp,443/tcp,80/udp}
}

# send_requests PORT [ASK_OPTION...]: one flow from each client. Logs "CLIENT BACKEND" for each.
send_requests() {
	{
		on client ask -n $CLIENT_COUNT -b 203.0.113.1 "${@:2}" "$VIP4" "$1"
		on client ask -n $CLIENT_COUNT -b 2001:db8:200::1 "${@:2}" "$VIP6" "$1"
	} | sed -E 's/:[0-9]+\t/ /' >>"$TMP/replies"
}

expect_one_backend_for_each_client() {
	local moved_count

	send_requests 80
	send_requests 443
	send_requests 80 -u
	expect_eq "$(sort -u "$TMP/replies" | wc -l)" $((2 * CLIENT_COUNT)) "client and backend pairs"
	moved_count=$(cut -d' ' -f1 "$TMP/replies" | sort -u | sed 's/$/:1000/' |
		ctl --json locate --explain web - | jq 'map(select(.owner == "192.0.2.13")) | length')
	expect_between "$moved_count" 10 $((2 * CLIENT_COUNT)) "clients in slots that b3 owns"
}

test_clients_from_before_an_add_keep_their_backend() {
	send_requests 80
	web add 3
	expect_one_backend_for_each_client
}

test_clients_that_start_after_an_add_use_one_backend() {
	# Without traffic, a new service does not track its changes.
	open_flows 1 idle
	web add 3
	expect_one_backend_for_each_client
}

run_cases "$@"
