#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Putting the program on a device, and taking it off.
source "$(dirname "$0")/../lib.sh"

suite_setup() {
	lab_up 1
	lab_serve b1 director
}

case_setup() {
	export SLOTLB_STATE_DIR=$TMP/state
	defer ip_on director link set eth0 xdp off
}

add_service() {
	ctl service add web "$VIP4:80/"{tcp,udp}
	ctl add web 192.0.2.11
}

expect_balancing() {
	expect_eq "$(on client ask "$VIP4" | cut -f2)" b1
}

# attached DEVICE FILTER
attached() {
	ip_on director -json link show "$1" | jq -r ".[0].xdp | $2"
}

test_plain_ip_link_needs_no_further_step() {
	ip_on director link set dev eth0 xdp obj "$BUILD/slotlb.bpf.o" sec xdp
	add_service
	expect_balancing
	expect_eq "$(on director slotctl table web | cut -f2 | sort -u)" 192.0.2.11
}

test_a_file_shows_the_table_that_it_would_give() {
	local shares='.services[0] | [.digest, (.backends[] | .address, .slots)]'

	ctl load
	add_service
	ctl add web 192.0.2.2 --weight 2
	ctl service add cache --hash ketama
	ctl export >"$TMP/file"
	expect_eq "$(slotctl -f "$TMP/file" show --json | jq -c "$shares")" \
		"$(ctl show --json | jq -c "$shares")"
	expect_match "$(slotctl -f "$TMP/file" show web)" '192.0.2.2 +up +2 .*As configured'
	expect_exit 1 "'cache' is a shard map" slotctl -f "$TMP/file" show cache
	expect_exit 1 "'cache' is a shard map" ctl show cache
}

test_the_host_stays_reachable() {
	ctl load
	add_service
	expect_eq "$(on client ask 192.0.2.1 | cut -f2)" director
	expect_eq "$(on client ask -u -s 5000 2001:db8::1 | cut -f2)" director
	on client ping -qc1 -w5 192.0.2.1 >/dev/null
}

test_load_is_native_and_may_be_repeated() {
	local before

	expect_eq "$(ctl --json load | jq .changed)" true
	expect_eq "$(attached eth0 .mode)" 1
	add_service
	on client ask -u -t1 "$VIP4" >/dev/null
	before=$(ctl --json show)
	expect_eq "$(ctl --json load | jq .changed)" false
	expect_eq "$(ctl --json show)" "$before"
	expect_balancing
}

test_unload_frees_everything_and_load_restores_the_services() {
	local id

	ctl load
	add_service
	id=$(program_id)
	ctl unload
	expect_eq "$(attached eth0 .)" null
	expect_eq "$(on director bpftool -j net show dev eth0 | jq '.[0].tc | length')" 0
	wait_for 10 not bpfmem "$id" &>/dev/null
	expect_eq "$(ctl --json unload | jq .changed)" false
	ctl load
	expect_balancing
}

test_another_program_is_left_alone() {
	local id

	ip_on director link set dev eth0 xdp obj "$BUILD/selftests/lib/feed.bpf.o" program bounce
	id=$(program_id)
	expect_exit 1 bounce ctl load
	expect_exit 1 eth0 ctl show
	ctl unload &>/dev/null || true
	expect_eq "$(program_id)" "$id"
}

test_generic_xdp_is_never_a_silent_fallback() {
	ip_on director link add br0 up type bridge
	defer ip_on director link del br0
	expect_exit 1 generic on director slotctl -d br0 load
	expect_eq "$(attached br0 .)" null
}

test_a_jumbo_mtu_gets_the_program_for_fragments() {
	cable director eth1 switch jumbo
	defer ip_on director link del eth1
	ip_on director link set eth1 mtu 9000
	ip_on switch link set jumbo mtu 9000
	on director slotctl -d eth1 load
	expect_eq "$(attached eth1 .prog.name)" slotlb_frags
}

test_load_stops_the_device_from_stripping_tags() {
	on director ethtool -K eth0 rxvlan on
	ctl load
	expect_match "$(on director ethtool -k eth0)" "rx-vlan-offload: off"
}

test_errors_name_the_device() {
	expect_exit 1 nonesuch on director slotctl -d nonesuch load
	expect_exit 1 eth0 ctl show
}

test_two_devices_need_a_choice() {
	cable director eth1 switch second
	defer ip_on director link del eth1
	ctl load
	on director slotctl -d eth1 load
	add_service
	expect_match "$(on director slotctl show 2>&1 || true)" 'eth0.*eth1'
	expect_eq "$(on director slotctl -d eth1 --json show | jq '.services | length')" 0
}

test_force_replaces_another_program_or_leaves_it_running() {
	local id

	ip_on director link add br0 up type bridge
	defer ip_on director link del br0
	ip_on director link set dev br0 xdp obj "$BUILD/selftests/lib/feed.bpf.o" program bounce
	id=$(attached br0 .prog.id)
	expect_exit 1 generic on director slotctl -d br0 load --force
	expect_eq "$(attached br0 .prog.id)" "$id"

	ip_on director link set dev eth0 xdpgeneric obj "$BUILD/selftests/lib/feed.bpf.o" program bounce
	ctl load --force
	expect_eq "$(attached eth0 '"\(.mode) \(.prog.name)"')" "1 slotlb"
}

run_cases "$@"
