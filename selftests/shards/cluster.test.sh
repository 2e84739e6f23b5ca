#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# A real Redis Cluster on ports 7001 and up, with the example client writing to it throughout.
source "$(dirname "$0")/lib.sh"

KEYS=20000

node_up() {
	redis_up "$1" --cluster-enabled yes --cluster-node-timeout $((3000 * SLOWDOWN)) "${@:2}"
}

cluster_is_sound() {
	redis-cli --cluster check "127.0.0.1:$1" >check.log 2>&1
}

# cluster_up NODES REPLICAS_EACH [OPTION...]: and its map, in m.yaml.
cluster_up() {
	local port nodes=()

	for ((port = 7001; port <= 7000 + $1; port++)); do
		node_up $port "${@:3}"
		nodes+=("127.0.0.1:$port")
	done
	redis-cli --cluster create "${nodes[@]}" --cluster-replicas "$2" --cluster-yes >create.log
	for ((port = 7001; port <= 7000 + $1; port++)); do
		wait_for 30 redis_says $port cluster_state:ok cluster info
	done
	wait_for 30 import_has $(($1 - $1 / ($2 + 1)))
}

import_has() {
	slotctl import redis 127.0.0.1:7001 --name m >m.yaml 2>import.log
	[[ $(slotctl -f m.yaml export --json | jq '[.services[0].backends[].replicas[]?] | length') == "$1" ]]
}

# Sets every key to the number of the round, and reads each back, for as long as "writing" exists.
commands() {
	local round

	for ((round = 1; round <= 1000; round++)); do
		[[ -e writing ]] || break
		keys $KEYS | awk -v round=$round '{ print "SET", $1, round "-" $1; print "GET", $1 }'
	done
}

has_replies() {
	(($(wc -l <replies) >= $1))
}

writer_start() {
	touch writing replies
	commands | tee sent | client "$1" >replies &
	writer=$!
	defer rm -f "$TMP/writing"
	wait_for 60 has_replies $((2 * KEYS))
}

# Every write was acknowledged, and every read gave the write before it.
writer_stop() {
	rm writing
	wait "$writer"
	awk '/^SET/ { print "OK"; print $3 }' sent | cmp - replies
}

# expect_map_is_true KEYS_IN_ALL
expect_map_is_true() {
	cluster_is_sound 7001
	expect_match "$(<check.log)" "$1 keys in"
	slotctl import redis 127.0.0.1:7001 --name m >imported.yaml
	slotctl -f imported.yaml table m | cmp - <(slotctl -f m.yaml table m)
}

has_slots() {
	(($(slotctl -f m.yaml table m | awk -v owner="127.0.0.1:$1" '$2 == owner' | wc -l) >= $2))
}

slots_each() {
	slotctl -f m.yaml table m | cut -f2 | sort | uniq -c | awk '{ print $1 }' | xargs
}

test_grow_and_shrink_under_writes_with_a_kill() {
	local migration

	cluster_up 3 0
	node_up 7004
	cp m.yaml three.yaml
	{ cat m.yaml && echo '  - address: 127.0.0.1:7004'; } >four.yaml
	# On a copy that is never updated, the client has nothing but redirects to go by.
	writer_start three.yaml

	slotctl migrate m.yaml four.yaml --batch 32 --pause 20ms 2>progress &
	migration=$!
	wait_for 120 has_slots 7004 2048
	stop $migration KILL
	grep -q migration: m.yaml
	slotctl migrate m.yaml four.yaml 2>progress
	expect_eq "$(slots_each)" "4096 4096 4096 4096"
	expect_map_is_true $KEYS
	expect_between "$(redis 7004 dbsize)" $((KEYS / 5)) $((KEYS / 3))

	# Emptied, the fourth node turns replica. Keep it unsynchronised, to tempt a stale client.
	cp m.yaml grown.yaml
	redis-cli --cluster call 127.0.0.1:7001 config set repl-diskless-sync-delay 600 >call.log
	slotctl migrate m.yaml three.yaml 2>progress
	expect_eq "$(slots_each)" "5461 5462 5461"
	writer_stop
	expect_map_is_true $KEYS
	keys $KEYS | sed 's/^/GET /' >reads
	grep ^SET sent | tail -$KEYS | cut -d' ' -f3 >values
	redis-cli -c -p 7001 <reads | grep -v '^-> Redirected' | cmp - values
	client grown.yaml <reads | cmp - values
}

# The kill above lands anywhere. This leaves slots in each of the states that one can.
test_resume_from_every_step_of_a_batch() {
	local from to slot

	export REDISCLI_AUTH=secret
	cluster_up 3 0 --requirepass secret
	from=$(redis 7001 cluster myid) to=$(redis 7002 cluster myid)
	cp m.yaml stale.yaml
	sed 's/0-5460/0-5456/; s/5461-10922/5457-10922/' m.yaml >new.yaml
	keys 200000 | slotctl -f m.yaml locate m - | awk '$2 >= 5457 && $2 <= 5460' >moving
	awk '{ print "SET", $1, "new" }' moving | redis 7001 >replies
	expect_exit 1 "status 1" slotctl migrate m.yaml new.yaml --hook false

	for slot in 5458 5459 5460; do
		redis 7002 cluster setslot $slot importing "$from"
	done >replies
	for slot in 5459 5460; do
		redis 7001 cluster setslot $slot migrating "$to"
	done >replies
	awk '$2 == 5459 { print "ASKING"; print "SET", $1, "old" }' moving | redis 7002 >replies
	awk '$2 == 5460 { print $1 }' moving |
		xargs redis-cli -p 7001 migrate 127.0.0.1 7002 '' 0 9000 auth secret keys >replies
	redis 7002 cluster setslot 5460 node "$to" >replies

	sed 's/0-5460/0-5458/; s/5461-10922/5460-10922/; s/10923-16383/5459,&/' stale.yaml >astray.yaml
	sed 's/0-5460/0-5459/; s/5461-10922/5460-10922/' stale.yaml >present.yaml
	expect_exit 1 "slot 5459 is half moved" slotctl migrate present.yaml astray.yaml

	slotctl migrate m.yaml new.yaml 2>progress
	expect_map_is_true "$(wc -l <moving)"
	expect_eq "$(awk '{ print "GET", $1 }' moving | redis 7002 | sort -u)" new

	sed 's/0-5460/0-5459/; s/10923-16383/5460,10923-16383/' stale.yaml >new.yaml
	expect_exit 1 "does not own slot 5457" slotctl migrate stale.yaml new.yaml
	not grep -q migration stale.yaml
}

calls_of_get() {
	redis "$1" info commandstats | sed -n 's/^cmdstat_get:calls=\([0-9]*\).*/\1/p'
}

test_client_reads_from_replicas_and_survives_a_failover() {
	local replica

	cluster_up 6 1
	replica=$(slotctl -f m.yaml export --json | jq -r '.services[0].backends[0].replicas[0]')
	replica=${replica##*:}
	wait_for 30 redis_says "$replica" master_link_status:up info replication
	keys 3000 | sed 's/.*/SET & first/' | client m.yaml >replies
	printf 'SET bar first\nWAIT 1 20000\n' | redis 7001 >replies
	expect_eq "$(keys 3000 | sed 's/^/GET /' | client m.yaml | sort -u)" first
	expect_between "$(calls_of_get "$replica")" 900 1100

	touch replies
	{
		keys 3000 | sed 's/.*/SET & second/'
		wait_for 60 has_replies 3000
		redis 7001 shutdown nosave now >shutdown.log
		keys 3000 | sed 's/.*/SET & third/'
	} | client m.yaml >replies
	expect_eq "$(sort replies | uniq -c | xargs)" "6000 OK"
	redis_says "$replica" role:master info replication
	expect_eq "$(keys 3000 | sed 's/^/GET /' | redis-cli -c -p 7002 | grep -v '^->' | sort -u)" third
}

test_a_node_that_was_emptied_and_reset_joins_again() {
	cluster_up 4 0
	keys 2000 | sed 's/.*/SET & value/' | client m.yaml >replies
	cp m.yaml four.yaml
	map three.yaml 'hash: redis' 127.0.0.1:700{1..3}
	slotctl migrate m.yaml three.yaml --batch 4096 2>progress
	expect_exit 1 "CLUSTER RESET" slotctl migrate m.yaml four.yaml
	redis 7004 cluster reset >reply
	slotctl migrate m.yaml four.yaml --batch 4096 2>progress
	expect_map_is_true 2000
}

# slots_map FILE SLOTS...: of the nodes from 7001 on.
slots_map() {
	local slots port=7001 backends=()

	for slots in "${@:2}"; do
		backends+=("{address: '127.0.0.1:$((port++))', slots: '$slots'}")
	done
	map "$1" 'hash: redis' "${backends[@]}"
}

test_a_node_that_keeps_none_of_its_slots_is_never_left_empty() {
	cluster_up 3 0
	keys $KEYS | sed 's/.*/SET & value/' | client m.yaml >replies
	slots_map new.yaml 0-9 10-19 20-16383
	slotctl migrate m.yaml new.yaml --batch 4096 2>progress

	slots_map new.yaml 20-1999 0-19 2000-16383
	expect_exit 1 "port 7001: it would have no slot" slotctl migrate m.yaml new.yaml --batch 4096
	not grep -q migration m.yaml

	# In one batch, the third node gets its first new slot and loses its last old one.
	slots_map new.yaml 0-9 10-19,21-16383 20
	slotctl migrate m.yaml new.yaml --batch 4096 2>progress
	slots_map new.yaml 0-9,20-4000 19,4001-16383 10-18
	slotctl migrate m.yaml new.yaml --batch 4096 2>progress
	expect_map_is_true $KEYS
}

run_cases "$@"
