#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The commands that edit a director's state, and the file that keeps it.
source "$(dirname "$0")/../lib.sh"

suite_setup() {
	local n

	lab_up 0
	for n in {10..99}; do
		echo "neigh add 192.0.2.$n dev eth0 lladdr 02:00:00:00:00:$n"
	done | ip_on director -batch -
	ctl load
	STATE=$SLOTLB_STATE_DIR/eth0.state
}

case_setup() {
	echo 'services: []' | ctl apply --prune -
	ctl service add web "$VIP4:80/tcp" --slots 1024
	ctl add web 192.0.2.11 192.0.2.12
}

# once COMMAND...: it changes something, and repeating it does not.
once() {
	expect_eq "$(ctl "$@" --json | jq .changed) $(ctl "$@" --json 2>/dev/null | jq .changed)" \
		'true false' "$*"
}

web() {
	ctl export web --json | jq -c ".services[0] | $1"
}

owners() {
	ctl table "${1:-web}" | cut -f2 | sort -u | xargs
}

test_every_command_can_be_repeated() {
	once service add dns "$VIP4:53/udp" "[$VIP6]:53/udp" --hash source
	once service set dns --idle-timeout 5s
	once service add api "$VIP4:81/tcp" --check '{kind: http, path: /}'
	expect_eq "$(ctl export | ctl apply - --json | jq .changed)" false
	once add web 192.0.2.13 --name third --weight 2
	once weight web third 3
	once drain web third
	once undrain web 192.0.2.13
	once remove web third
	once set --flow-records 5000
	once set --flow-records ''
	once service remove dns
}

test_commands_reach_the_table() {
	ctl drain web 192.0.2.11
	expect_eq "$(owners)" 192.0.2.12
	ctl undrain web 192.0.2.11
	ctl weight web 192.0.2.12 0
	expect_eq "$(owners)" 192.0.2.11
	ctl service set web --slots 64 2>"$TMP/said"
	expect_eq "$(ctl table web | wc -l)" 64
	expect_eq "$(<"$TMP/said")" ''
	expect_exit 0 're-hashes open flows' ctl service set web --slots 99991
	expect_exit 0 're-hashes open flows' ctl service set web --slots 64 --seed 1
}

test_adding_again_keeps_what_is_not_given() {
	ctl add web 192.0.2.11 --weight 5 --name first
	ctl service set web --forward ipip
	ctl add web 192.0.2.11
	ctl service add web "$VIP4:80/tcp"
	expect_eq "$(web '[.forward, .backends[0].weight, .backends[0].name]')" '["ipip",5,"first"]'
	expect_exit 1 'service set' ctl service add web "$VIP4:81/tcp"
	ctl service set web --forward ''
	expect_eq "$(web .forward)" null
}

test_drain_all() {
	ctl service add api "$VIP4:81/tcp"
	ctl add api 192.0.2.11 192.0.2.13
	once drain --all 192.0.2.11
	expect_eq "$(owners web) $(owners api)" '192.0.2.12 192.0.2.13'
	once undrain --all 192.0.2.11
	expect_eq "$(owners api)" '192.0.2.11 192.0.2.13'
	expect_exit 1 "'192.0.2.99'" ctl drain --all 192.0.2.99
}

test_last_backend_needs_force() {
	expect_exit 1 --force ctl remove web 192.0.2.11 192.0.2.12
	echo "services: [{name: web, listen: '$VIP4:80/tcp'}]" | expect_exit 1 --force ctl apply -
	expect_eq "$(owners)" '192.0.2.11 192.0.2.12'
	ctl remove web 192.0.2.11 192.0.2.12 --force
	expect_eq "$(web .backends)" null
}

test_a_lost_listen_does_not_end_a_service() {
	echo 'services: [{name: web, listen: , backends: [192.0.2.11, 192.0.2.12]}]' >"$TMP/f.yaml"
	expect_exit 1 'no more traffic' ctl apply "$TMP/f.yaml"
	expect_exit 1 'no more traffic' ctl service set web --listen ''
	expect_eq "$(web .listen)" "\"$VIP4:80/tcp\""
	once service set web --listen '' --force
	expect_exit 1 'no longer be a shard map' ctl service set web "$VIP4:80/tcp"
}

test_removed_backend_can_be_taken_back() {
	ctl remove web 192.0.2.11
	expect_exit 1 'is being removed' ctl undrain web 192.0.2.11
	ctl add web 192.0.2.11
	expect_eq "$(owners)" '192.0.2.11 192.0.2.12'
	ctl remove web 192.0.2.11
	once remove web 192.0.2.11 --force
}

test_apply_leaves_drains_and_other_services() {
	ctl export >"$TMP/web.yaml"
	ctl service add api "$VIP4:81/tcp"
	ctl drain web 192.0.2.11
	expect_eq "$(ctl apply "$TMP/web.yaml" --json | jq .changed)" false
	expect_eq "$(ctl export | ctl apply - --prune --json | jq .changed)" false
	once apply "$TMP/web.yaml" --prune
	expect_eq "$(ctl export --json | jq -c '[.services[].name]')" '["web"]'
	expect_eq "$(owners)" 192.0.2.12
}

test_bad_input_changes_nothing() {
	cp "$STATE" "$TMP/before"
	expect_exit 1 "'192.0.2.300'" ctl add web 192.0.2.13 192.0.2.300
	expect_exit 1 "'heavy'" ctl add web 192.0.2.13 --weight heavy
	expect_exit 1 "'65536'" ctl weight web 192.0.2.11 65536
	expect_exit 1 "'192.0.2.99'" ctl drain web 192.0.2.11 192.0.2.99
	expect_exit 1 "'192.0.2.300'" ctl remove web 192.0.2.11 192.0.2.300
	expect_exit 1 "'wbe'" ctl add wbe 192.0.2.13
	expect_exit 1 "'$VIP4:80/tcp'" ctl service add other "$VIP4:80/tcp"
	expect_exit 1 "'nat'" ctl service set web --slots 64 --forward nat
	printf '%s\n' services: "- {name: a, listen: '$VIP4:1/tcp'}" \
		"- {name: b, listen: '$VIP4:80/tcp'}" | expect_exit 1 "'web' and 'b'" ctl apply -
	cmp "$STATE" "$TMP/before"
	expect_eq "$(owners)" '192.0.2.11 192.0.2.12'
}

test_a_wrong_or_unseen_device_is_not_an_empty_state() {
	expect_exit 1 "no device 'eht0'" on director slotctl -d eht0 export
	expect_exit 1 "no device 'eht0'" on director slotctl -d eht0 service remove web
	expect_exit 1 "'$STATE' holds a device's state" on client slotctl export
}

test_only_shard_maps_do_without_a_director() {
	export SLOTLB_STATE_DIR=$TMP/state
	on client slotctl service add cache
	on client slotctl add cache cache1.example:11211
	expect_match "$(on client slotctl export)" cache1.example:11211
	expect_exit 1 'needs a director' on client slotctl service add web "$VIP4:80/tcp"
}

test_concurrent_commands_lose_nothing() {
	local n

	for n in {20..49}; do
		ctl add web "192.0.2.$n" &
	done
	wait
	expect_eq "$(web '.backends | length') $(owners | wc -w)" '32 32'
}

test_kill_leaves_the_old_state_or_the_new() {
	local round before=1 after

	for round in {2..41}; do
		on director timeout --foreground -s KILL "$(printf 0.%04d $((round * round / 4 + 10)))" \
			slotctl -d eth0 weight web 192.0.2.11 192.0.2.12 "$round" || true
		after=$(web '[.backends[].weight // 1] | unique[]')
		expect_match "$after" "^($before|$round)\$"
		before=$after
	done
	ctl drain web 192.0.2.11
	expect_eq "$(owners)" 192.0.2.12
}

test_damaged_file_is_refused() {
	cp "$STATE" "$TMP/good"
	defer cp "$TMP/good" "$STATE"
	sed -i s/192.0.2.12/192.0.2.13/ "$STATE"
	expect_exit 1 "'$STATE': it is damaged" ctl add web 192.0.2.14
	sed -i '1s/ 1 / 2 /' "$STATE"
	expect_exit 1 'from a later slotctl' ctl add web 192.0.2.14
	expect_eq "$(owners)" '192.0.2.11 192.0.2.12'
}

test_full_disk_is_refused() {
	mkdir "$TMP/small"
	mount -t tmpfs -o size=64k none "$TMP/small"
	defer umount "$TMP/small"
	cp "$STATE" "$TMP/small"
	not cp /dev/zero "$TMP/small/filler" 2>/dev/null
	SLOTLB_STATE_DIR=$TMP/small expect_exit 1 'No space left' ctl drain web 192.0.2.11
	cmp "$STATE" "$TMP/small/eth0.state"
	expect_eq "$(owners)" '192.0.2.11 192.0.2.12'
}

# The default directory is replaced in a mount namespace of the case's own.
test_namespaces_keep_their_own_state() {
	unset SLOTLB_STATE_DIR
	expect_eq "$(unshare -m bash -ec "mount -t tmpfs none /var/lib
		ip netns exec $LAB-client slotctl -d lo service add of-client
		ip netns exec $LAB-switch slotctl -d lo service add of-switch
		ip netns exec $LAB-client slotctl -d lo export --json" | jq -r '.services[].name')" \
		of-client
}

run_cases "$@"
