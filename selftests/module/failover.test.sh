#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# Connections move to a director that has the same table and no records. The backends have strict
# reverse-path filters, and nothing but `slotctl backend setup` prepares them.
#
#     far ------ client ------+-- director (veth)
#     10.0.0.2   (a router)   +-- standby  (virtio-net, through QEMU's hub)
#     fd00::2                 +-- b1, b2, b3
source "$(dirname "$0")/../moves/lib.sh"

# How many connections of each family are opened at each stage.
BATCH=12

standby_up() {
	modprobe virtio_net
	host_add standby
	nsenter --net="$VMTEST_NETNS" ip -batch - <<-EOF
		link set eth0 netns $LAB-standby
		link set eth1 netns $LAB-switch
	EOF
	ip_on switch link set eth1 up master br0
	ip_on standby -batch - <<-EOF
		link set eth0 up
		address add 192.0.2.3/24 dev eth0
		address add 2001:db8::3/64 dev eth0
	EOF
}

far_up() {
	host_add far
	cable far eth0 client far
	on client sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	ip_on client -batch - <<-EOF
		address add 10.0.0.1/24 dev far
		address add fd00::1/64 dev far
	EOF
	ip_on far -batch - <<-EOF
		address add 10.0.0.2/24 dev eth0
		address add fd00::2/64 dev eth0
		route add default via 10.0.0.1
		route add default via fd00::1
	EOF
}

suite_setup() {
	local n

	lab_switch
	lab_host director 1
	lab_host client 2
	standby_up
	far_up
	for n in 1 2 3; do
		lab_host b$n 1$n
		on b$n sysctl -qw net.ipv4.conf.all.rp_filter=1
		ip_on b$n -batch - <<-EOF
			route add default via 192.0.2.2
			route add default via 2001:db8::2
		EOF
	done
	lab_serve b1 b2 b3
	both load
	defer both unload
}

# both ARGUMENT...: slotctl on both directors.
both() {
	local host

	for host in director standby; do
		SLOTLB_STATE_DIR=$LAB_STATE_DIR/$host on $host slotctl -d eth0 "$@"
	done
}

# begin MODE PREFIX: a service on b1 alone, where bN's address is PREFIX followed by N.
begin() {
	local n peers=()

	[[ $1 != gue ]] || peers=(--peer '192.0.2.0/24,2001:db8::/64')
	for n in 1 2 3; do
		on b$n slotctl backend setup --forward "$1" "${peers[@]}" "$VIP4" "$VIP6"
	done
	both service add web "$VIP4:80/tcp" "[$VIP6]:80/tcp" --forward "$1" --slots 1024
	defer both service remove web --force
	both add web "${2}1"
	# A director watches moves only once it has carried traffic. A settled slot makes no record.
	lab_route 3
	on far ask -t 60 "$VIP4" >/dev/null
	lab_route 1
	coproc HOLDER { exec ip netns exec "$LAB-far" hold; }
	defer stop "$HOLDER_PID"
}

# open_batch KIND: adds the names of the backends that answered to $ANSWERED.
open_batch() {
	local vip

	for vip in $VIP4 $VIP6; do
		hold open "$1" $BATCH "$vip"
		ANSWERED+=" $HELD"
	done
}

# Every change comes while the slots of the one before are still moving.
change_and_shift() {
	begin "$@"
	open_batch idle
	both add web "${2}2"
	open_batch idle
	both add web "${2}3" --weight 2
	open_batch idle
	both drain web "${2}1"
	open_batch download
	expect_eq "$(xargs -n1 <<<"$ANSWERED" | sort -u | xargs)" "b1 b2 b3"
	expect_held $((8 * BATCH))
	expect_eq "$(SLOTLB_STATE_DIR=$LAB_STATE_DIR/standby on standby slotctl show --json |
		jq -c '[.services[0].moving_slots, .records.used]')" "[1024,0]" "moving slots, records"
	lab_route 3
}

# module_counter HOST NAME
module_counter() {
	on "$1" slotctl backend show --json | jq -e ".module.counters.$2"
}

expect_survival() {
	local before

	before=$(module_counter b1 redirected)
	expect_held $((8 * BATCH))
	open_batch idle
	expect_held $((10 * BATCH))
	expect_between $(($(module_counter b1 redirected) - before)) $BATCH 100000 "redirects"
}

test_the_standby_runs_natively_on_virtio() {
	expect_match "$(on standby ethtool -i eth0)" "driver: virtio_net"
	expect_match "$(ip_on standby link show eth0)" " xdp qdisc "
}

test_without_redirects_some_break() {
	change_and_shift ipip 192.0.2.1
	hold check
	echo "open, broken: $HELD"
	expect_between "${HELD#* }" $BATCH $((6 * BATCH)) "broken connections"
}

test_ipip_in_ipv6_arrives() {
	begin ipip 2001:db8::1
	lab_route 3
	open_batch download
	expect_held $((2 * BATCH))
}

test_all_survive_in_ipv4() {
	change_and_shift gue 192.0.2.1
	expect_survival
}

test_all_survive_in_ipv6_with_syn_cookies() {
	local n

	for n in 1 2 3; do
		on b$n sysctl -qw net.ipv4.tcp_syncookies=2
	done
	change_and_shift gue 2001:db8::1
	expect_survival
}

# b2 holds the downloads, and the standby sends all that concerns them to b1 first.
test_a_path_mtu_error_finds_the_second_candidate() {
	local far before

	begin gue 192.0.2.1
	both add web 192.0.2.12
	both drain web 192.0.2.11
	open_batch download
	expect_eq "$(xargs -n1 <<<"$ANSWERED" | sort -u)" b2
	before=$(module_counter b1 redirected)
	lab_route 3
	ip_on client link set far mtu 1300
	defer ip_on client link set far mtu 1500
	expect_held $((2 * BATCH))
	for far in 10.0.0.2 fd00::2; do
		expect_match "$(ip_on b2 route get $far)" "mtu 1300"
	done
	expect_between $(($(module_counter b1 redirected) - before)) 2 100000 "redirects"
}

# b1 gets lists of candidates that it ignores, and b2 has the module.
test_a_stock_listener_serves_ipv4() {
	begin gue 192.0.2.1
	on b1 slotctl backend setup --forward ipip "$VIP4" "$VIP6"
	modprobe fou
	ip_on b1 fou add port 19523 gue
	defer ip_on b1 fou del port 19523
	open_batch idle
	both add web 192.0.2.12
	open_batch download
	expect_eq "$(xargs -n1 <<<"$ANSWERED" | sort -u | xargs)" "b1 b2"
	expect_held $((4 * BATCH))
}

run_cases "$@"
