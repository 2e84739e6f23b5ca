#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The shared store against a real etcd: writers, size, TLS, users and what it may ask for.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/selftests/lib/fleet.sh"

backends() {
	operator export "$1" --json | jq '.services[0].backends | length'
}

keys() {
	etcd_ctl get --prefix --keys-only "$1" | grep -c . || true
}

# A director reads, watches and reports with the settings that the operator has.
expect_a_director_to_follow() {
	lab_host d1 21
	controller_start 1
	wait_for 20 fleet_is '.directors[0].answers'
	operator service add followed "$VIP4:81/tcp" --wait --timeout 20s
	expect_eq "$(operator show followed --json | jq '.services[0].digest')" \
		"$(director 1 show followed --json | jq -e '.services[0].digest')"
	cmp <(operator table followed) <(director 1 table followed)
}

# certificate NAME SUBJECT [SIGNER]
certificate() {
	local signer=()

	[[ ! ${3:-} ]] || signer=(-CA "$TMP/$3.pem" -CAkey "$TMP/$3.key"
		-addext 'basicConstraints=CA:false' -addext subjectAltName=IP:192.0.2.31)
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj "$2" \
		-keyout "$TMP/$1.key" -out "$TMP/$1.pem" "${signer[@]}" 2>/dev/null
}

test_twenty_writers_lose_nothing() {
	local writer pid pids=()

	etcd_up 1
	operator service add web "$VIP4:80/tcp"
	for writer in {1..20}; do
		for n in 1 2 3; do
			operator add web "10.0.$writer.$n" --json
		done >"$TMP/said.$writer" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	expect_eq "$(backends web)" 60
	expect_eq "$(cat "$TMP"/said.* | grep -c true)" 60 'changes reported'
	operator add web 10.0.0.1
	expect_eq "$(keys /slotlb/chunks/)" 1 'chunks left'
}

# More than one request may carry, and more chunks than one transaction may.
test_the_limits_hold() {
	etcd_up 1
	awk 'BEGIN {
		print "services:"
		for (s = 0; s < 4096; s++) {
			printf "- name: s%d\n  listen: 198.51.100.1:%d/tcp\n  backends:\n", s, s + 1
			for (b = 1; b <= (s ? 60 : 4096); b++)
				printf s ? "  - 10.0.0.%d\n" : "  - {address: 2001:db8::%x, name: %063d}\n", b, b
		}
	}' >"$TMP/large.yaml"
	operator apply "$TMP/large.yaml"
	expect_between "$(keys /slotlb/chunks/)" 129 1000 chunks
	cmp <(operator export) <(slotctl -f "$TMP/large.yaml" export)
	operator weight s7 10.0.0.1 5
	expect_eq "$(operator export s7 --json | jq '.services[0].backends[0].weight')" 5
	expect_exit 1 'over the limit of 4096' operator service add one-more
	echo 'services: []' | operator apply --prune -
	expect_eq "$(keys /slotlb/chunks/)" 0
}

test_tls_with_client_certificates() {
	certificate ca /CN=ca
	certificate other /CN=other
	certificate server /O=etcd ca
	certificate client /O=slotlb ca
	certificate stranger /O=slotlb other
	export SLOTLB_ETCD_CACERT=$TMP/ca.pem
	export SLOTLB_ETCD_CERT=$TMP/client.pem SLOTLB_ETCD_KEY=$TMP/client.key
	ETCD_SCHEME=https etcd_up 1 --cert-file "$TMP/server.pem" --key-file "$TMP/server.key" \
		--client-cert-auth --trusted-ca-file "$TMP/ca.pem"
	operator service add web "$VIP4:80/tcp"
	expect_match "$(operator --store etcds://192.0.2.31 export)" 'name: web'
	expect_a_director_to_follow
	SLOTLB_ETCD_CACERT=$TMP/other.pem expect_exit 1 'certificate problem' operator export
	SLOTLB_ETCD_CERT='' SLOTLB_ETCD_KEY='' expect_exit 1 'cannot reach etcd' operator export
	SLOTLB_ETCD_CERT=$TMP/stranger.pem SLOTLB_ETCD_KEY=$TMP/stranger.key \
		expect_exit 1 'cannot reach etcd' operator export
	SLOTLB_ETCD_KEY=$TMP/none.key expect_exit 1 none.key operator export
}

test_users() {
	local said

	etcd_up 1 --bcrypt-cost 4
	echo 'right "horse"' >"$TMP/password"
	{
		etcd_ctl user add root:root
		etcd_ctl user grant-role root root
		etcd_ctl user add "lb:$(<"$TMP/password")"
		etcd_ctl role add lb
		etcd_ctl role grant-permission lb --prefix readwrite /slotlb/
		etcd_ctl role grant-permission lb --prefix read /read-only/
		etcd_ctl user grant-role lb lb
		etcd_ctl auth enable
	} &>/dev/null
	expect_exit 1 'set SLOTLB_ETCD_USER' operator export
	export SLOTLB_ETCD_USER=lb
	said=$(SLOTLB_ETCD_PASSWORD=wrong-pony not operator -v service add web 2>&1)
	expect_match "$said" 'invalid user ID or password'
	not grep -q pony <<<"$said"
	said=$(not operator --store etcd://lb:wrong-pony@192.0.2.31 export 2>&1)
	not grep -q pony <<<"$said"

	export SLOTLB_ETCD_PASSWORD_FILE=$TMP/password
	operator service add cache
	printf '\xef\xbb\xbf%s\r\n' "$(<"$TMP/password")" >"$TMP/edited"
	SLOTLB_ETCD_PASSWORD_FILE=$TMP/edited operator export >/dev/null
	expect_exit 1 'permission denied' operator --store "$SLOTLB_STORE/elsewhere" export
	expect_exit 1 'slotctl: etcd refused' operator --store "$SLOTLB_STORE/read-only" service add a
	expect_a_director_to_follow

	# A restart makes etcd forget every token.
	spawn router slotctl follow cache "$TMP/cache.yaml" >/dev/null 2>&1
	wait_for 10 test -e "$TMP/cache.yaml"
	daemon_stop e1 etcd
	etcd_start 1
	wait_for 30 store_answers
	operator add cache 192.0.2.11:11211
	wait_for 20 grep -q 192.0.2.11 "$TMP/cache.yaml"
	wait_for 20 settled 1
	not grep -q horse "$FLEET/d1.controller.log"
}

test_clients_follow_a_map_past_a_compaction() {
	local follower revision

	etcd_up 1
	operator service add cache
	operator add cache 192.0.2.11:11211
	spawn router slotctl follow cache "$TMP/cache.yaml" >"$TMP/epochs"
	follower=$!
	wait_for 10 test -s "$TMP/epochs"
	expect_eq "$(slotctl -f "$TMP/cache.yaml" locate cache key | cut -f3)" 192.0.2.11:11211

	kill -STOP $follower
	operator add cache 192.0.2.12:11211 --force
	operator remove cache 192.0.2.11:11211 --force
	revision=$(etcd_ctl get x -w json | jq .header.revision)
	etcd_ctl compact --physical "$revision" >/dev/null
	daemon_stop e1 etcd
	etcd_start 1
	wait_for 30 store_answers
	kill -CONT $follower
	wait_for 20 not grep -q 192.0.2.11 "$TMP/cache.yaml"
	cmp "$TMP/cache.yaml" <(operator export cache)
	wait_for 5 grep -qx "cache.$(operator export --json | jq '.services[0].epoch')" "$TMP/epochs"
}

test_a_followed_map_has_no_commands() {
	etcd_up 1
	operator service add cache --check 'http://:80/?key=hush' --promote-hook 'redis-cli -a hush'
	operator add cache 192.0.2.11:11211
	spawn router slotctl follow cache "$TMP/cache.yaml" >"$TMP/epochs"
	wait_for 10 test -s "$TMP/epochs"
	slotctl -f "$TMP/cache.yaml" locate cache key >/dev/null
	not grep -q hush "$TMP/cache.yaml"
	expect_eq "$(stat -c %a "$TMP"/cache.yaml{,.shared} | xargs)" '644 600'
}

test_programs_from_the_store_run_only_if_allowed() {
	local log=$TMP/d1.controller.log

	etcd_up 1
	lab_host d1 21
	lab_backend 1
	lab_serve b1
	operator apply - <<-EOF
		services:
		- name: web
		  listen: $VIP4:80/tcp
		  check: {kind: exec, command: [touch, $TMP/checked], interval: 100ms}
		  backends: [192.0.2.11]
		- name: cache
		  check: {kind: tcp, interval: 100ms}
		  promote-hook: touch $TMP/promoted
		  backends: [{address: 192.0.2.11:81, replicas: [192.0.2.11:80]}]
	EOF
	controller_start 1
	wait_for 10 grep -q 'web: 192.0.2.11 is down: .*--allow-programs' "$log"
	wait_for 10 grep -q 'cache: promote-hook is not run: .*--allow-programs' "$log"
	expect_exit 0 'all of them get traffic' director 1 status
	daemon_stop d1 controller TERM
	[[ ! -e $TMP/checked && ! -e $TMP/promoted ]]
	controller_start 1 --allow-programs
	wait_for 10 test -e "$TMP/checked" -a -e "$TMP/promoted"
}

test_maps_are_checked_without_a_device() {
	etcd_up 1
	operator service add cache --check tcp
	daemon router controller slotctl run
	operator add cache 192.0.2.31:2379
	wait_for 10 grep -q 'cache: 192.0.2.31:2379 is up' "$FLEET/router.controller.log"
}

# A store with the service "web", and a director that follows it.
web_on_a_director() {
	etcd_up 1
	lab_host d1 21
	lab_backend 1
	lab_backend 2
	echo "services: [{name: web, listen: '$VIP4:80/tcp', backends: [192.0.2.11, 192.0.2.12]}]" \
		>"$TMP/web.yaml"
	operator apply "$TMP/web.yaml"
	controller_start 1
	wait_for 20 settled 1
}

test_nothing_is_made_up_for_a_silent_director() {
	local said

	web_on_a_director
	daemon_stop d1 controller TERM
	wait_for 20 fleet_is '.directors[0].state == "silent"'
	expect_exit 0 'No director answers' operator fleet
	said=$(not operator drain web 192.0.2.11 --wait --quiet-for 1ms --timeout 2s 2>&1)
	expect_match "$said" "'d1' does not answer"
	not grep -v ' 0 packets/s\|does not answer' <<<"$said"
}

test_a_director_is_drained_only_once_it_says_so() {
	web_on_a_director
	daemon_stop d1 controller TERM
	wait_for 20 fleet_is '.directors[0].state == "silent"'
	expect_exit 1 "'d1' does not answer" operator director drain d1 --wait --timeout 100ms
	expect_exit 1 silent operator fleet --check
	controller_start 1
	wait_for 20 fleet_is '.directors[0].state == "drained"'
	daemon_stop d1 controller TERM
	wait_for 20 fleet_is '.directors[0].answers | not'
	operator weight web 192.0.2.11 2 --wait
	operator fleet --check >/dev/null
}

lose_the_chunks() {
	etcd_ctl del --prefix /slotlb/chunks/ >/dev/null
}

spoil_the_head() {
	etcd_ctl put /slotlb/head rubbish >/dev/null
}

# mends DAMAGE COMMAND...
mends() {
	"$1"
	expect_exit 1 'damaged' operator export
	expect_match "$(director 1 export 2>/dev/null)" 'name: web'
	"${@:2}" 2>/dev/null
	cmp <(operator export) <(slotctl -f "$TMP/web.yaml" export)
	wait_for 20 settled 1
}

test_a_damaged_store_can_be_mended() {
	local damage

	web_on_a_director
	for damage in lose_the_chunks spoil_the_head; do
		operator drain web 192.0.2.11
		wait_for 20 settled 1
		mends $damage director 1 fleet restore
		mends $damage director 1 apply --prune "$TMP/web.yaml"
		expect_eq "$(operator table web | cut -f2 | sort -u)" 192.0.2.12 'what is not drained'
		mends $damage operator apply --prune "$TMP/web.yaml"
	done
	spoil_the_head
	wait_for 20 fleet_is '.directors[0].problem // "" | contains("damaged")'
	expect_exit 1 'empty or damaged' operator fleet adopt
	expect_exit 1 'fleet restore' operator apply "$TMP/web.yaml"
}

test_a_file_that_a_rolled_back_store_matches_is_adopted() {
	web_on_a_director
	etcd_ctl get /slotlb/head --print-value-only | head -c -1 >"$TMP/head"
	operator set --flow-records 5000 --wait
	etcd_ctl put /slotlb/head <"$TMP/head" >/dev/null
	wait_for 20 fleet_is '.directors[0].problem // "" | contains("rolled back")'
	operator apply --prune "$TMP/web.yaml"
	wait_for 20 settled 1
	expect_eq "$(operator apply --prune "$TMP/web.yaml" --json | jq .changed)" false
}

test_bad_and_absent_stores() {
	etcd_up 1
	operator --store "etcd://192.0.2.31:1,192.0.2.31/one/" service add web "$VIP4:80/tcp"
	expect_eq "$(operator export)" 'services: []' 'another prefix'
	expect_exit 1 "'consul://192.0.2.31'" operator --store consul://192.0.2.31 export
	expect_exit 1 "'192.0.2.31:port'" operator --store etcd://192.0.2.31:port export
	expect_exit 1 'after the last member' operator --store etcd://192.0.2.31/a,192.0.2.32/a export
	expect_exit 1 'white space' operator --store $'etcd://192.0.2.31/one\r' export
	expect_exit 1 'HTTP 404' operator --store etcd://192.0.2.31:2380 export
	etcd_ctl del --prefix /one/chunks/ >/dev/null
	expect_exit 1 'is damaged' operator --store "$SLOTLB_STORE/one" export
	daemon_stop e1 etcd
	expect_exit 1 'cannot reach etcd: 192.0.2.31:2379' operator service add cache
}

run_cases "$@"
