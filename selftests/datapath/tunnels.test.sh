#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# Tunnels to stock kernels, VLANs and a bond, end to end. The director's program is loaded once.
#
#                    +- eth0 -+
#     director bond0 +        +- bond0 switch (br0) --- client, b1, b2
#                    +- eth1 -+
#
# b2 is also on VLAN 30 (198.18.30.0/24), and on VLAN 50 inside 802.1ad 40 (198.18.50.0/24).
source "$(dirname "$0")/../lib.sh"

ctl() {
	on director slotctl -d bond0 "$@"
}

bonded_director() {
	local host

	host_add director
	cable director eth0 switch eth0
	cable director eth1 switch eth1
	for host in director switch; do
		ip_on $host -batch - <<-EOF
			link add bond0 type bond mode balance-xor xmit_hash_policy layer3+4
			link set eth0 down
			link set eth1 down
			link set eth0 master bond0
			link set eth1 master bond0
			link set bond0 up
		EOF
	done
	on director ethtool -K bond0 tx off >/dev/null
	ip_on switch link set bond0 master br0
	ip_on director address add 192.0.2.1/24 dev bond0
	ip_on director address add 2001:db8::1/64 dev bond0
}

# add_vlans HOST DEVICE N
add_vlans() {
	ip_on "$1" -batch - <<-EOF
		link add link $2 name vlan30 up type vlan id 30
		link add link $2 name vlan40 up type vlan protocol 802.1ad id 40
		link add link vlan40 name vlan50 up mtu 1496 type vlan id 50
		address add 198.18.30.$3/24 dev vlan30
		address add 198.18.50.$3/24 dev vlan50
	EOF
}

end_tunnels() {
	ip_on "$1" -batch - <<-EOF
		link set tunl0 up
		link set sit0 up
		link add any6 up type ip6tnl external
		fou add port 19523 gue
	EOF
}

suite_setup() {
	modprobe -a bonding 8021q ipip sit ip6_tunnel fou
	lab_switch
	bonded_director
	lab_host client 2
	lab_route 1
	lab_backend 1
	lab_backend 2
	add_vlans director bond0 1
	add_vlans b2 eth0 12
	add_vlans client eth0 2
	end_tunnels b1
	end_tunnels b2
	lab_serve b1 b2
	ctl load
}

# web MODE BACKEND...
web() {
	jq -n --arg mode "$1" --arg ipv4 "$VIP4" --arg ipv6 "$VIP6" '{services: [{
		name: "web", forward: $mode, slots: 1024, "idle-timeout": 0,
		listen: [($ipv4, "[\($ipv6)]") + (":80/tcp", ":80/udp")],
		backends: [{address: $ARGS.positional[]}]}]}' --args "${@:2}" >"$TMP/web.json"
	ctl apply "$TMP/web.json" >/dev/null
	ip_on client route flush cache
	ip_on client -6 route flush cache
}

# expect_answers NAMES ASK_OPTION...: over both families.
expect_answers() {
	local vip

	for vip in $VIP4 $VIP6; do
		expect_eq "$(on client ask -t 20 "${@:2}" "$vip" | cut -f2 | sort -u | xargs)" "$1"
	done
}

# Every tunnel is a link narrower than the client's. The datagram without DF goes first, while the
# client has yet to learn that.
expect_tunnel() {
	expect_answers "b1 b2" -n 24
	on client ask -t 20 -u -F -s 60000 "$VIP4" >/dev/null
	expect_answers "b1 b2" -n 24 -s 5000
	expect_match "$(ip_on client route get "$VIP4")" "mtu $1"
	expect_match "$(ip_on client route get "$VIP6")" "mtu $1"
	expect_answers "b1 b2" -n 24 -u -s 60000
}

test_l2_over_both_links_of_a_bond() {
	local device

	web l2 192.0.2.11 192.0.2.12
	expect_answers "b1 b2" -n 24 -s 5000
	for device in eth0 eth1; do
		expect_between "$(on director ethtool -S $device | awk '/_xdp_tx:/ { print $2; exit }')" \
			1 100000 "frames sent back by $device"
	done
}

test_ipip_in_ipv4() {
	web ipip 192.0.2.11 192.0.2.12
	expect_tunnel 1480
}

test_ipip_in_ipv6() {
	web ipip 2001:db8::11 2001:db8::12
	expect_tunnel 1460
}

test_gue_to_a_stock_listener() {
	web gue 192.0.2.11 192.0.2.12
	expect_tunnel 1444
}

test_backends_on_vlans() {
	web l2 192.0.2.11 198.18.30.12
	expect_answers "b1 b2" -n 24 -s 5000
	web ipip 192.0.2.11 198.18.50.12
	expect_answers "b1 b2" -n 24 -s 5000
}

test_a_client_on_a_vlan() {
	defer lab_route 1
	ip_on client route replace "${VIP4%.*}.0/24" via 198.18.30.1 src 192.0.2.2
	web l2 192.0.2.11 198.18.50.12
	expect_answers "b1 b2" -n 24 -s 5000
	on client ping -qc1 -w60 "$VIP4" >/dev/null
}

run_cases "$@"
