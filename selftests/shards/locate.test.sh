#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `locate` and `table` for shard maps, and the settings that they refuse.
source "$(dirname "$0")/lib.sh"

# matches SCHEME FIELDS: those fields of locate's output are the lines on standard input.
matches() {
	cat >expected
	expect_eq "$(wc -l <expected)" 200
	cut -f1 expected | slotctl -f m.yaml locate m - | cut -f "$1" | diff expected -
}

vectors() {
	sed '1,/^# 200 keys/d' "$ROOT/selftests/shards/vectors/$1.tsv"
}

test_redis_vectors() {
	map m.yaml 'hash: redis' a
	vectors redis | matches 1,2
}

test_kafka_vectors() {
	map m.yaml 'hash: kafka, slots: 12' a
	vectors kafka | matches 1,2
}

test_ketama_vectors() {
	map m.yaml 'hash: ketama' '"192.0.2.1:11211"' '{address: "192.0.2.2:11211", weight: 2}' \
		'{address: "192.0.2.3:11212", weight: 3}'
	vectors ketama | matches 1,3
	expect_eq "$(slotctl -f m.yaml table m | cut -f2 | sort | uniq -c | awk '{print $1}' | xargs)" \
		"80 160 240"
	# The MD5 of "a" starts 0cc175b9.
	expect_eq "$(slotctl -f m.yaml locate m a | cut -f2)" $((0xb975c10c))
}

test_solr_vectors() {
	map m.yaml 'hash: solr, slots: 4' shard1 shard2 shard3 shard4
	vectors solr | cut -f1,3 | matches 1,3
}

# A shard that ends at each vector's hash, and one just before, show all 32 bits of it.
test_solr_hashes() {
	local start=$((0x80000000)) hash ranges=()

	while read -r hash; do
		((hash == start)) || ranges+=("$(printf %x-%x $start $((hash - 1 & 0xffffffff)))")
		printf '%08x %d\n' "$hash" ${#ranges[@]}
		ranges+=("$(printf %x-%x "$hash" "$hash")")
		start=$((hash + 1))
	done < <(vectors solr | cut -f2 | LC_ALL=C sort -u | sed 's/^/0x/' >hashes &&
		grep '^0x[89a-f]' hashes && grep '^0x[0-7]' hashes) >slots
	map m.yaml "hash: solr, hash-ranges: '${ranges[*]} $(printf %x $start)-7fffffff'" a
	vectors solr | awk -F '[ \t]' 'NR == FNR { slot[$1] = $2; next }
		{ split($0, f, "\t"); print f[1] "\t" slot[f[2]] }' slots - | matches 1,2
}

test_redis_slots_are_split_as_redis_cli_does() {
	map m.yaml 'hash: redis' a b c
	expect_eq "$(slotctl -f m.yaml table m | uniq -f1 | xargs)" "0 a 5461 b 10923 c"
}

test_listed_slots_and_the_rest() {
	map m.yaml 'placement: slots, slots: 8' '{address: a, slots: [7, 0-1]}' b '{address: c, slots: none}'
	expect_eq "$(slotctl -f m.yaml table m | cut -f2 | xargs)" "a a b b b b b a"
}

test_backends_print_as_written() {
	map m.yaml 'hash: round-robin' '"[2001:DB8:0::1]:6379"' Cache.example:11211 192.0.2.1
	expect_eq "$(owners m.yaml x x x | tr ' ' '\n' | LC_ALL=C sort | xargs)" \
		"192.0.2.1 Cache.example:11211 [2001:DB8:0::1]:6379"
}

test_round_robin_goes_by_weight() {
	map m.yaml 'hash: round-robin' a '{address: b, weight: 3}'
	expect_eq "$(keys 400 | slotctl -f m.yaml locate m - | cut -f3 | sort | uniq -c | xargs)" \
		"100 a 300 b"
}

test_kafka_takes_turns_without_a_key() {
	map m.yaml 'hash: kafka, slots: 3' a b
	expect_eq "$(printf '\n\n\n\n' | slotctl -f m.yaml locate m - | xargs)" "0 a 1 b 2 a 0 a"
}

test_ranges_are_in_byte_order() {
	map m.yaml 'placement: range' '{address: b, start: [g, t]}' a '{address: c, start: n}'
	expect_eq "$(owners m.yaml '' Z f fzz g mzz n t é)" "a a a a b b c b b"
}

# Data is stored by these answers, so they never change.
test_golden_answers() {
	map ring.yaml '' 192.0.2.1:6379 '{address: Cache.example, weight: 2}' '"[2001:db8::1]:1"'
	sed 's/name: m,/& vnodes: 100,/' ring.yaml >classic.yaml
	expect_eq "$(keys 10000 | slotctl -f ring.yaml locate m - | cksum)" "544664524 294869"
	expect_eq "$(keys 10000 | slotctl -f classic.yaml locate m - | cksum)" "1857082635 295207"
}

test_replicas_cross_zones() {
	map m.yaml '' '{address: '{a1,a2,a3}', zone: a}' '{address: '{b1,b2}', zone: b}' \
		'{address: c1, zone: c}'
	keys 2000 | slotctl -f m.yaml locate m - --replicas 4 >four
	keys 2000 | slotctl -f m.yaml locate m - | diff - <(cut -f1-3 four)
	expect_eq "$(awk '{
		delete zones; delete names
		for (i = 3; i <= 5; i++) zones[substr($i, 1, 1)]
		for (i = 3; i <= NF; i++) names[$i]
		z = n = 0; for (k in zones) z++; for (k in names) n++
		print z, n }' four | sort -u)" "3 4"
	expect_eq "$(slotctl -f m.yaml locate m k --replicas 9 --json | jq '.[0].replicas | length')" 6
}

test_replicas_are_the_next_round_the_ring() {
	map m.yaml 'hash: redis' a b c
	expect_eq "$(slotctl -f m.yaml locate m foo bar --replicas 2 | xargs)" "foo 12182 c a bar 5061 a b"
}

test_keys_as_editors_save_them() {
	map m.yaml 'hash: redis' a
	expect_eq "$(printf '\xef\xbb\xbffoo\r\nbar' | slotctl -f m.yaml locate m - | xargs)" \
		"foo 12182 a bar 5061 a"
	echo foo | iconv -t utf-16 | expect_exit 1 UTF-16 slotctl -f m.yaml locate m -
	printf 'foo\rbar\r' | expect_exit 1 "carriage returns" slotctl -f m.yaml locate m -
}

test_keys_of_any_bytes_and_length() {
	map m.yaml 'hash: redis' a
	printf '\r\n{foo}\0' | slotctl -f m.yaml locate m --null - | cmp - <(printf '\r\n{foo}\t12182\ta\0')
	expect_eq "$(printf '\xff\0{foo}\n' | slotctl -f m.yaml --json locate m - | jq -c .)" \
		'[{"key_hex":"ff007b666f6f7d","slot":12182,"backend":"a"}]'
	expect_eq "$(printf '%0300000d{foo}\nbar\n' 0 | slotctl -f m.yaml locate m - | cut -f2 | xargs)" \
		"12182 5061"
}

test_each_key_is_answered_before_the_next() {
	local line

	map m.yaml 'hash: redis' a
	coproc slotctl -f m.yaml locate m -
	defer stop "$COPROC_PID"
	echo foo >&"${COPROC[1]}"
	read -rt 20 line <&"${COPROC[0]}"
	expect_eq "$line" $'foo\t12182\ta'
}

test_no_root_is_needed() {
	map m.yaml 'hash: redis' a
	cp "$BUILD/slotctl" .
	chmod a+rx . slotctl m.yaml
	expect_eq "$(setpriv --reuid 65534 --regid 65534 --clear-groups ./slotctl -f m.yaml locate m foo)" \
		$'foo\t12182\ta'
}

# refused TEXT SETTINGS BACKEND...
refused() {
	map m.yaml "${@:2}"
	expect_exit 1 "$1" slotctl -f m.yaml locate m key
}

test_senseless_pairs_are_refused() {
	refused "hash 'redis' would scramble" 'hash: redis, placement: range' a
	refused "own ring, so its placement cannot be 'modulo'" 'hash: ketama, placement: modulo' a
	refused "cannot be 'vnodes'" 'hash: ketama, vnodes: 5' a
	refused "ignores keys" 'hash: round-robin, placement: slots' a
	refused "needs 'listen'" 'hash: source' a
	refused "'forward' is for packets" 'forward: ipip' 192.0.2.1
	refused "'seed' is for packets" 'seed: 5' a
	refused "'vnodes' is for placement 'ring', not 'slots'" 'hash: redis, vnodes: 5' a
	refused "placement 'modulo' is for a shard map" 'listen: 192.0.2.9:80/tcp, placement: modulo'
	refused "'zone' is for a shard map" 'listen: 192.0.2.9:80/tcp' '{address: 192.0.2.1, zone: a}'
	refused "'start' is for placement 'range'" '' '{address: a, start: k}'
	refused "'slots' are for placement 'slots'" '' '{address: a, slots: 1}'
}

test_bad_slots_are_refused() {
	refused "always has 16384 slots, not 100" 'hash: redis, slots: 100' a
	refused "the number of partitions" 'hash: kafka' a
	refused "the number of shards" 'hash: solr' a
	refused "does not round to slots" 'hash: ketama, slots: 8' a
	refused "'a' and 'b' both list slot 5" 'hash: redis' '{address: a, slots: 0-5}' '{address: b, slots: 5-16383}'
	refused "no backend lists slots 6-16383" 'hash: redis' '{address: a, slots: 0-5}'
	refused "lists slot 16384" 'hash: redis' '{address: a, slots: 0-16384}'
	refused "'9-3' is not" 'hash: redis' '{address: a, slots: 9-3}'
	refused "'1-7fffffff' must start at 0" 'hash: solr, hash-ranges: [80000000-ffffffff, 1-7fffffff]' a
	refused "over the limit" 'vnodes: 60000' '{address: a, weight: 60000}'
}

test_bad_backends_are_refused() {
	refused "both start at 'k'" 'placement: range' '{address: '{a,b}', start: k}'
	refused "give all but one a 'start'" 'placement: range' a b
	refused "replica 'b' is listed twice, or is a backend too" '' '{address: a, replicas: b}' b
	refused "its primary, 'c', is none" '' '{address: a, replicas: b, primary: c}'
	refused "no backend with a weight" '' '{address: a, weight: 0}'
}

run_cases "$@"
