#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Keys on real memcached and plain Redis servers.
source "$(dirname "$0")/lib.sh"

# memcached_count PORT: how many of the keys on standard input it has.
memcached_count() (
	exec 3<>"/dev/tcp/127.0.0.1/$1"
	{ sed 's/.*/get &\r/' && printf 'quit\r\n'; } >&3
	grep -c '^VALUE' <&3
)

memcached_answers() {
	(: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

test_libmemcached_writes_keys_where_locate_says() {
	local port

	for port in 11211 11212 11213; do
		serve memcached -u nobody -l 127.0.0.1 -p $port -t 1
		wait_for 20 memcached_answers $port
	done
	map m.yaml 'hash: ketama' 127.0.0.1:11211 '{address: "127.0.0.1:11212", weight: 2}' \
		'{address: "127.0.0.1:11213", weight: 3}'
	keys 1500 | mcstore 11211 1 11212 2 11213 3
	keys 1500 | slotctl -f m.yaml locate m - >located
	for port in 11211 11212 11213; do
		expect_eq "$(grep ":$port$" located | cut -f1 | memcached_count $port)" \
			"$(grep -c ":$port$" located)"
	done
}

MOVE_KEYS=$ROOT/examples/copy-redis-keys

test_keys_on_a_classic_ring_move_only_to_the_server_that_joins() {
	local port

	for port in 700{1..4}; do
		redis_up "$port"
	done
	map old.yaml 'vnodes: 160' 127.0.0.1:700{1..3}
	map new.yaml 'vnodes: 160' 127.0.0.1:700{1..4}
	keys 2000 | sed 's/.*/SET & value-&/' | client old.yaml >replies
	for port in 700{1..3}; do
		redis "$port" --scan | sort >"before.$port"
	done

	slotctl migrate old.yaml new.yaml --batch 4096 --hook "$MOVE_KEYS" 2>progress
	for port in 700{1..3}; do
		expect_eq "$(redis "$port" --scan | sort | comm -13 "before.$port" -)" ""
	done
	expect_between "$(redis 7004 dbsize)" 400 600
	keys 2000 | sed 's/^/GET /' | client new.yaml | diff - <(keys 2000 | sed 's/^/value-/')
}

test_the_example_hook_commits_nothing_that_it_could_not_move() {
	local pair

	redis_up 7001
	redis_up 7002 --requirepass secret
	redis 7001 set key value >reply
	for pair in '7001 7002' '7001 7003' '7002 7001' '7003 7001'; do
		map old.yaml 'slots: 4' "127.0.0.1:${pair% *}"
		map new.yaml 'slots: 4' "127.0.0.1:${pair#* }"
		expect_exit 1 "the hook exited" slotctl migrate old.yaml new.yaml --hook "$MOVE_KEYS"
	done
	expect_eq "$(redis 7001 get key)" value
}

test_import_redis_names_what_is_wrong() {
	redis_up 7001
	redis_up 7002 --cluster-enabled yes --requirepass secret
	expect_exit 1 "Connection refused" slotctl import redis 127.0.0.1:7003
	expect_exit 1 "cluster support disabled" slotctl import redis 127.0.0.1:7001
	expect_exit 1 "set REDISCLI_AUTH" slotctl import redis 127.0.0.1:7002
	export REDISCLI_AUTH=secret
	expect_exit 1 "owns slot 0" slotctl import redis 127.0.0.1:7002
	redis 7002 cluster addslotsrange 0 16383 >reply
	slotctl import redis 127.0.0.1:7002 --name m >m.yaml
	expect_eq "$(owners m.yaml key)" 127.0.0.1:7002
}

test_the_example_client_heeds_the_mark() {
	redis_up 7001
	redis_up 7002
	map old.yaml 'slots: 4' 127.0.0.1:7001
	map new.yaml 'slots: 4' 127.0.0.1:7002
	printf 'SET %s first\n' read written | client old.yaml >replies
	expect_exit 1 "status 1" slotctl migrate old.yaml new.yaml --hook "$MOVE_KEYS; false"
	redis 7001 set waiting first >reply

	printf '%s\n' 'GET read' 'GET waiting' 'GET added' 'SET '{written,waiting,added}' second' |
		client old.yaml >replies
	expect_eq "$(xargs <replies)" "first first (nil) OK OK OK"
	expect_eq "$(redis 7001 mget written waiting added | paste -sd,)" ,second,
	expect_eq "$(redis 7002 mget written waiting added | paste -sd,)" second,,second
}

test_the_example_hook_leaves_no_key_behind() {
	local key

	redis_up 7001
	redis_up 7002
	map old.yaml 'slots: 64' 127.0.0.1:7001
	map new.yaml 'slots: 64' 127.0.0.1:7002
	redis 7001 --quoted-input set '"a\x00b"' value >reply
	expect_exit 1 "cannot move" slotctl migrate old.yaml new.yaml --batch 16 --hook "$MOVE_KEYS"
	redis 7001 flushall >reply
	for key in '' 'a\tb' 'a\nb' 'a\r' '\xef\xbb\xbfa' '\xff\xfe' 'a b' '\\\"' '\\c\\x00' -a; do
		redis 7001 --quoted-input set "\"$key\"" value
	done >replies
	slotctl migrate old.yaml new.yaml --batch 16 --hook "$MOVE_KEYS" 2>progress
	expect_eq "$(redis 7001 dbsize) $(redis 7002 dbsize)" "0 10"
}

run_cases "$@"
