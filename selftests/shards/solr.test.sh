#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `import solr`, on a collection of two shards whose first has been split.
source "$(dirname "$0")/lib.sh"

STATE=$ROOT/selftests/shards/solr-state.json

test_ids_go_to_the_leader_of_their_shard() {
	slotctl import solr "$STATE" >m.yaml
	sed '/^#/d; s/\t.*\tshard1$/\t0\t192.0.2.1:8983/; s/\t.*\tshard2$/\t1\tsolr_1.example:8984/
		s/\t.*\tshard[34]$/\t2\t192.0.2.2:8983/' "$ROOT/selftests/shards/vectors/solr.tsv" >expected
	expect_between "$(wc -l <expected)" 190 200
	cut -f1 expected | slotctl -f m.yaml locate books - | diff expected -
}

test_only_live_copies_are_replicas() {
	expect_eq "$(slotctl import solr "$STATE" --json | jq -c '[.services[0].backends[].replicas]')" \
		'[null,null,["192.0.2.9:8983"]]'
}

test_cluster_status_and_other_spellings_give_the_same() {
	slotctl import solr "$STATE" >plain.yaml
	jq '{responseHeader: {status: 0}, cluster: {collections: .}}' "$STATE" | slotctl import solr - |
		cmp - plain.yaml
	{ printf '\xef\xbb\xbf' && jq --tab . "$STATE" | sed 's/$/\r/; s/"true"/true/'; } >saved.json
	slotctl import solr saved.json | cmp - plain.yaml
}

test_even_ranges_need_no_listing() {
	jq '.books.shards |= (del(.shard1_0, .shard1_1) | .shard1.state = "active")' "$STATE" |
		slotctl import solr - --name m --json >m.json
	expect_eq "$(jq -c '.services[0] | [.name, .slots, ."hash-ranges"]' m.json)" '["m",2,null]'
}

test_collections_that_can_be_no_map_are_left_out() {
	jq '{cluster: {collections: {".system": .books, logs: (.books | .router.name = "implicit"), books}}}' \
		"$STATE" | slotctl import solr - >m.yaml 2>notes
	slotctl import solr "$STATE" | cmp - m.yaml
	expect_match "$(<notes)" "left out collection '.system'.*left out collection 'logs'.*implicit"
	jq '.films = (.books | .shards.shard2.replicas = {})' "$STATE" |
		expect_exit 1 "'shard2' has no active" slotctl import solr -
}

test_faults_are_named() {
	jq '.books.router.name = "implicit"' "$STATE" | expect_exit 1 "router is 'implicit'" slotctl import solr -
	jq 'del(.books.shards.shard1_1)' "$STATE" | expect_exit 1 "must start at c0000000" slotctl import solr -
	jq '.books.shards.shard2.replicas = {}' "$STATE" | expect_exit 1 "'shard2' has no active" slotctl import solr -
	echo '[]' | expect_exit 1 "holds no collection" slotctl import solr -
	head -c 200 "$STATE" | expect_exit 1 "standard input:" slotctl import solr -
}

run_cases "$@"
