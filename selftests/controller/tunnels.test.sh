#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# Checks through the tunnels, to backends that lose the service address or the tunnel.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

CONNECTIONS=16
QUICK="interval: 1s, timeout: 5s, fall: 2, rise: 1, hold-down: 0"

suite_setup() {
	modprobe -a ipip sit ip6_tunnel
	lab_up 2
	nginx_start b1
	nginx_start b2
	LOGS=$TMP
}

set_up_backends() {
	local host

	for host in b1 b2; do
		on $host slotctl backend setup "$@" "$VIP4" "$VIP6"
	done
	run_start
}

# One backend of each family, for a service of both.
expect_checks_through() {
	ctl service add web "$VIP4:80/tcp" "[$VIP6]:80/tcp" --forward "$1" \
		--check "{url: 'http://web/healthz', $QUICK}"
	defer ctl service remove web
	ctl add web 192.0.2.11 2001:db8::12
	wait_for 5 states_are "up up"
	logged "is up" 2
	expect_eq "$(tail -qn 4 "$LOGS"/b[12].log | cut -d' ' -f1 | sort -u | xargs)" "$VIP4 $VIP6"
	load_start
}

expect_loss_of_the_address_is_seen() {
	on b2 slotctl backend teardown "$VIP4"
	ip_on b2 address flush to "$VIP4/32"
	wait_for 5 logged "2001:db8::12 is down: http check of $VIP4:80"
	on director curl -sf -m 20 'http://[2001:db8::12]/' >/dev/null
	wait_for 5 states_are "up down"
	expect_eq "$(answers 12 | sort -u)" b1
	expect_unbroken b1
}

test_ipip() {
	set_up_backends --forward ipip
	expect_checks_through ipip
	expect_loss_of_the_address_is_seen
	ip_on b1 link set tunl0 down
	wait_for 5 logged "192.0.2.11 is down"
	run_stop
}

test_gue() {
	set_up_backends --forward gue --peer 192.0.2.0/24,2001:db8::/64
	expect_checks_through gue
	expect_loss_of_the_address_is_seen
	rmmod slotlb
	wait_for 5 logged "192.0.2.11 is down"
	run_stop
}

run_cases "$@"
