#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Restarts, upgrades, reloads, and a state directory that fails.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

CHECK="{kind: tcp, $QUICK}"

drain_is_under_way() {
	states_are "draining up up"
	expect_between "$(ctl show --json web | jq '.services[0].moving_slots')" 20000 40000 "moving slots"
	expect_served_by "b2 b3"
}

packets() {
	ctl show --json web | jq '[.services[0].backends[].packets] | add'
}

test_program_is_replaced_in_the_middle_of_a_drain() {
	local before old

	web_up 3 "$CHECK"
	load_start
	stream_start
	ctl drain web 192.0.2.11
	answers 30 >/dev/null
	before=$(packets)
	for _ in 1 2 3; do
		old=$(program_id)
		ctl load
		[[ $(program_id) != "$old" ]]
	done
	wait_for 10 logged "following program $(program_id)"
	expect_between "$(packets)" "$before" 1000000000 packets
	drain_is_under_way
	expect_nothing_lost
	expect_unbroken b1 b2 b3
	stop "${NGINX[b2]}"
	wait_for 10 states_are "draining down up"
	run_stop
}

test_reboot_restores_a_drain() {
	web_up 3 "$CHECK"
	load_start
	ctl drain web 192.0.2.11
	stop "$CONTROLLER"
	ip_on director link set dev eth0 xdp off
	expect_exit 1 "not ready: eth0 does not run slotlb" ctl status
	run_start
	drain_is_under_way
	expect_unbroken b1 b2 b3
	run_stop
	expect_served_by "b2 b3"
}

test_program_is_reloaded_with_ip_link() {
	web_up 3 "{url: 'http://:80/healthz', $QUICK}"
	load_start
	ctl drain web 192.0.2.11
	touch "$TMP/b3.sick"
	wait_for 10 states_are "draining up down"
	ip_on director link set dev eth0 xdp off
	ip_on director link set dev eth0 xdp obj "$BUILD/slotlb.bpf.o" sec xdp
	wait_for 10 ctl status >/dev/null
	states_are "draining up down"
	expect_served_by b2
	expect_unbroken b1 b2 b3
	run_stop
}

test_program_that_is_taken_off_comes_back() {
	web_up 1 "$CHECK"
	ip_on director link set dev eth0 xdp off
	wait_for 10 logged "attached the program" 2
	wait_for 10 ctl status >/dev/null
	expect_served_by b1
	expect_exit 1 "a controller is already running on eth0" ctl run
	run_stop
}

# write_config SERVICE=BACKEND...
write_config() {
	local item port=80

	echo services: >"$TMP/config.yaml"
	for item; do
		echo "  - {name: ${item%=*}, listen: '$VIP4:$((port++))/tcp', backends: [${item#*=}]}"
	done >>"$TMP/config.yaml"
}

service_names() {
	ctl show --json | jq -r '[.services[].name] | join(" ")'
}

test_hangup_reloads_the_file() {
	lab_up 2
	nginx_start b1
	nginx_start b2
	write_config web=192.0.2.300
	expect_exit 1 "config.yaml:2" ctl run "$TMP/config.yaml"
	write_config web=192.0.2.11 old=192.0.2.11
	run_start "$TMP/config.yaml"
	ctl service add by-hand "$VIP4:99/tcp"
	expect_served_by b1

	write_config web=192.0.2.300
	kill -HUP "$CONTROLLER"
	wait_for 10 logged "the old configuration stays in force: .*config.yaml:2.*192.0.2.300"
	expect_eq "$(metric 'slotlb_trouble{part="config"}')" 1
	expect_served_by b1

	write_config web=192.0.2.12
	kill -HUP "$CONTROLLER"
	wait_for 10 logged "old: service removed"
	expect_eq "$(metric 'slotlb_trouble{part="config"}')" 0
	expect_eq "$(service_names)" "by-hand web"
	expect_served_by b2
	run_stop
	run_start "$TMP/config.yaml" --prune
	expect_eq "$(service_names)" web
	run_stop
}

test_full_disk() {
	mkdir "$SLOTLB_STATE_DIR"
	mount -t tmpfs -o size=64k tmpfs "$SLOTLB_STATE_DIR"
	defer umount -l "$SLOTLB_STATE_DIR"
	web_up 3 "$CHECK"
	load_start
	not dd if=/dev/zero of="$SLOTLB_STATE_DIR/filler" status=none 2>/dev/null
	expect_exit 1 "No space left on device" ctl drain web 192.0.2.11
	expect_served_by "b1 b2 b3"
	stop "$CONTROLLER"
	run_start
	stop "${NGINX[b3]}"
	wait_for 10 states_are "up up down"
	expect_unbroken b1 b2
	run_stop
}

test_damaged_or_deleted_state() {
	local file=$SLOTLB_STATE_DIR/eth0.state

	web_up 3 "$CHECK"
	load_start
	cp "$file" "$TMP/good"
	head -c -20 "$TMP/good" >"$file"
	wait_for 10 logged "error: cannot use '$file'"
	expect_exit 1 "cannot use '$file'" ctl drain web 192.0.2.11
	expect_exit 0 "warning: cannot use '$file'" ctl status
	stop "${NGINX[b3]}"
	wait_for 10 states_are "up up down"
	rm "$file"
	wait_for 10 logged "error: .*another store"
	expect_served_by "b1 b2"
	cp "$TMP/good" "$file"
	wait_for 10 logged "can be read again"
	run_stop

	echo nonsense >"$file"
	expect_exit 1 "cannot use '$file'" ctl run
	expect_served_by "b1 b2"
	expect_unbroken b1 b2
}

run_cases "$@"
