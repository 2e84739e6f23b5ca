#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A second device, a narrower link and jumbo frames, end to end under l2. Besides the lab's switch:
#
#     director eth1 ------ eth1 b2       198.18.0.0/24, b2 answers clients by its eth0
source "$(dirname "$0")/../moves/lib.sh"

case_setup() {
	lab_up 1
	lab_serve b1
}

far_up() {
	lab_backend 2
	lab_serve b2
	cable director eth1 b2 eth1
	ip_on director link set eth1 mtu "$1"
	ip_on b2 link set eth1 mtu "$1"
	ip_on director address add 198.18.0.1/24 dev eth1
	ip_on b2 address add 198.18.0.2/24 dev eth1
	web_up 1
	ctl add web 198.18.0.2
}

# answering ASK_ARGUMENT...
answering() {
	on client ask "$@" | cut -f2 | sort -u | xargs
}

test_a_backend_on_a_second_device() {
	far_up 1500
	expect_eq "$(answering -n 40 -s 20000 "$VIP4")" "b1 b2"
	expect_eq "$(answering -n 40 -u "$VIP6")" "b1 b2"
}

test_a_device_that_cannot_take_redirects_is_refused() {
	ip_on director link add br0 up type bridge
	ip_on director address add 198.18.0.1/24 dev br0
	ip_on director neighbour add 198.18.0.2 dev br0 lladdr 02:00:00:00:00:02
	web_up 1
	expect_exit 1 br0 ctl add web 198.18.0.2
	expect_eq "$(shown '.backends | length')" 1
}

test_an_upload_crosses_a_narrower_link() {
	far_up 1300
	web remove 1 --force
	expect_eq "$(answering -s 1000000 "$VIP4")" b2
	expect_eq "$(answering -s 1000000 "$VIP6")" b2
	expect_match "$(ip_on client route get "$VIP4")" "mtu 1300"
	expect_match "$(ip_on client route get "$VIP6")" "mtu 1300"
}

test_ipv4_without_df_still_arrives() {
	far_up 1300
	web remove 1 --force
	expect_eq "$(answering -u -F -s 1400 "$VIP4")" b2
	expect_eq "$(answering -u -F -s 60000 "$VIP4")" b2
	expect_eq "$(answering -u -F -s 1273 "$VIP4")" b2
	expect_eq "$(counter fragmented) $(counter too_big_sent)" "42 0"
}

# Only the director can tell the backend, whose own link is wide.
test_a_backend_learns_the_path_mtu_to_a_client() {
	host_add narrow
	cable client eth1 narrow eth0
	on client sysctl -qw net.ipv4.ip_forward=1
	ip_on client address add 203.0.113.1/24 dev eth1
	ip_on client route replace 203.0.113.0/24 dev eth1 mtu lock 1300
	ip_on narrow address add 203.0.113.2/24 dev eth0
	ip_on narrow route add default via 203.0.113.1
	ip_on b1 route add 203.0.113.0/24 via 192.0.2.2
	web_up 1
	expect_eq "$(on narrow timeout 20 bash -c "exec 3<>/dev/tcp/$VIP4/80
		echo download >&3; head -c 100000 <&3 | wc -c")" 100000
	expect_match "$(ip_on b1 route get 203.0.113.2 from "$VIP4")" "mtu 1300"
}

test_jumbo_frames() {
	local host

	for host in client director b1; do
		ip_on $host link set eth0 mtu 9000
		ip_on switch link set $host mtu 9000
	done
	web_up 1
	expect_eq "$(answering -u -s 8972 "$VIP4")" b1
	expect_eq "$(answering -u -s 8952 "$VIP6")" b1
	expect_eq "$(shown '.backends[0] | [.packets, .bytes] | @sh')" "2 18000"
	expect_eq "$(answering -s 1000000 "$VIP4")" b1
}

# b2 answers for these addresses by proxy, which the kernel does at random within a second.
test_a_reload_keeps_the_flows_of_backends_that_answer_late() {
	lab_backend 2
	lab_serve b2
	on b2 sysctl -qw net.ipv6.conf.all.forwarding=1 net.ipv6.conf.eth0.proxy_ndp=1 \
		net.ipv6.neigh.eth0.proxy_delay=100
	printf 'neighbour add proxy %s dev eth0\n' 2001:db8::a{1..4} | ip_on b2 -batch -
	web_up 1
	ctl add web 2001:db8::a{1..4}
	hold open idle 60 "$VIP4"
	ctl unload
	ip_on director neighbour flush all
	ctl load
	expect_eq "$(moving_slots)" 0
	expect_held 60
}

# rebuild_b1 ADDRESS MAC: b1 changes its MAC unannounced, and the director's entry has aged.
rebuild_b1() {
	local old

	old=$(on b1 cat /sys/class/net/eth0/address)
	ip_on b1 link set eth0 address "$2"
	ip_on director neighbour replace "$1" dev eth0 lladdr "$old" nud stale
}

test_a_backend_comes_back_with_another_mac() {
	web_up 1
	web drain 1
	rebuild_b1 192.0.2.11 02:00:00:00:01:01
	web undrain 1
	expect_eq "$(answering "$VIP4")" b1

	web remove 1 --force
	rebuild_b1 2001:db8::11 02:00:00:00:01:02
	ctl add web 2001:db8::11
	expect_eq "$(answering "$VIP4")" b1
}

run_cases "$@"
