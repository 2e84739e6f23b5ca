#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `migrate` with a copy hook. A backend is a directory here, and a key is a file in it.
source "$(dirname "$0")/lib.sh"

# While its slot moves, a key is located with both ends, and that is all that this hook needs.
# shellcheck disable=SC2016
HOOK='mkdir -p "$SLOTLB_TO"
	ls "$SLOTLB_FROM" | slotctl ${SLOTLB_FILE:+-f "$SLOTLB_FILE"} locate "$SLOTLB_MAP" - |
	awk -v to="$SLOTLB_TO" "\$4 == to { print \$3 \"/\" \$1 }" | xargs -r mv -t "$SLOTLB_TO"'

# placed [OPTION...]: where the map says that each key is.
placed() {
	keys 300 | slotctl "$@" locate m - | awk '{ print $3 "/" $1 }' | sort
}

fill() {
	rm -rf a b c d
	mkdir a b c
	placed "$@" | xargs touch
}

expect_in_place() {
	find a b c d -type f | sort | diff - <(placed "$@")
}

test_every_placement_ends_with_each_key_in_place() {
	local settings

	for settings in 'slots: 512' 'vnodes: 20, slots: 512' 'hash: ketama' 'hash: kafka, slots: 12' \
		'hash: solr, slots: 12, placement: slots'; do
		map old.yaml "$settings" a b c
		map new.yaml "$settings" b c d
		fill -f old.yaml
		slotctl migrate old.yaml new.yaml --hook "$HOOK" 2>progress
		expect_match "$(tail -1 progress)" '100%'
		expect_in_place -f old.yaml
		expect_eq "$(ls a)" ""
		expect_eq "$(slotctl migrate old.yaml new.yaml --hook false --json)" '{"changed": false, "moved": 0}'
	done
}

test_a_range_is_split_and_its_keys_follow() {
	map old.yaml 'placement: range' a '{address: b, start: "key:2"}' '{address: c, start: "key:5"}'
	fill -f old.yaml
	slotctl -f old.yaml split m key:25 d >new.yaml
	slotctl migrate old.yaml new.yaml --hook "$HOOK; echo \$SLOTLB_START \$SLOTLB_END >>ranges" 2>progress
	expect_eq "$(<ranges)" "key:25 key:5"
	expect_in_place -f new.yaml
	expect_in_place -f old.yaml
}

test_hook_sees_batches_and_both_ends() {
	map old.yaml 'placement: slots, slots: 10' '"[::1]:7"'
	map new.yaml 'placement: slots, slots: 10' '"[::1]:7"' b
	# shellcheck disable=SC2016
	SLOTLB_TO=stale slotctl migrate old.yaml new.yaml --batch 2 2>progress --hook \
		'echo $SLOTLB_SLOTS $SLOTLB_FROM_HOST $SLOTLB_FROM_PORT $SLOTLB_TO "<$SLOTLB_TO_PORT>" >>calls'
	expect_eq "$(xargs <calls)" "5-6 ::1 7 b <> 7-8 ::1 7 b <> 9 ::1 7 b <>"
}

test_keys_reach_the_hook_as_text() {
	map old.yaml 'placement: range' a
	# shellcheck disable=SC2016
	slotctl -f old.yaml split m '$(touch x); "q' b >new.yaml
	# shellcheck disable=SC2016
	slotctl migrate old.yaml new.yaml --hook 'printenv SLOTLB_START >start' 2>progress
	expect_eq "$(<start)" "\$(touch x); \"q"
	test ! -e x
}

# shellcheck disable=SC2016
THIRD_CALL='echo >>calls; [ $(wc -l <calls) = 3 ] &&'

test_a_killed_run_resumes_with_the_marked_batch() {
	map old.yaml 'slots: 64' a b c
	map new.yaml 'slots: 64' a b c d
	echo '# A comment.' >>old.yaml
	cp old.yaml written.yaml
	chmod 640 old.yaml
	fill -f old.yaml
	expect_exit 137 "" slotctl migrate old.yaml new.yaml --batch 4 --hook "$THIRD_CALL kill -9 \$PPID; $HOOK"
	expect_eq "$(slotctl -f old.yaml table m | awk 'NF == 3' | wc -l)" 4
	slotctl migrate old.yaml new.yaml --batch 1 --hook "$HOOK" 2>progress
	expect_in_place -f old.yaml
	expect_in_place -f new.yaml
	cmp old.yaml.orig written.yaml
	expect_eq "$(stat -c %a old.yaml)" 640
	expect_eq "$(echo old.yaml*)" "old.yaml old.yaml.orig"
}

test_a_failed_copy_commits_nothing_and_can_be_turned_back() {
	map old.yaml 'slots: 64' a b c
	map new.yaml 'slots: 64' a b c d
	cp old.yaml back.yaml
	fill -f old.yaml
	expect_exit 1 "exited with status 3" slotctl migrate old.yaml new.yaml --hook 'exit 3'
	slotctl -f old.yaml table m | cut -f1,2 | diff - <(slotctl -f back.yaml table m)
	slotctl migrate old.yaml back.yaml --hook "$HOOK" 2>progress
	expect_in_place -f back.yaml
}

test_a_stored_map_migrates_and_refuses_edits_meanwhile() {
	map old.yaml 'placement: slots, slots: 64' a b c
	map new.yaml 'placement: slots, slots: 64' a b c d
	slotctl apply old.yaml
	fill
	expect_exit 1 "status 1" slotctl migrate new.yaml --batch 4 --hook "$THIRD_CALL exit 1; $HOOK"
	expect_exit 1 "a migration is under way" slotctl apply new.yaml
	expect_exit 1 "a migration is under way" slotctl remove m a
	expect_eq "$(slotctl export | slotctl apply - --json)" '{"changed": false}'
	slotctl migrate new.yaml --hook "$HOOK" 2>progress
	expect_in_place
	expect_eq "$(slotctl plan new.yaml)" "No changes."
}

test_what_cannot_move_is_refused_untouched() {
	map old.yaml 'hash: kafka, slots: 4' a
	cp old.yaml written.yaml
	map new.yaml 'hash: kafka, slots: 4' b
	expect_exit 1 "give a --hook" slotctl migrate old.yaml new.yaml
	expect_exit 2 "--hook is empty" slotctl migrate old.yaml new.yaml --hook ''
	map new.yaml 'hash: kafka, slots: 8' a
	expect_exit 1 "gives keys other slots" slotctl migrate old.yaml new.yaml --hook true
	map new.yaml 'hash: kafka, slots: 4'
	expect_exit 1 "no backend with a weight" slotctl migrate old.yaml new.yaml --hook true
	cmp old.yaml written.yaml
}

test_a_server_is_not_asked_to_copy_to_itself() {
	map old.yaml 'placement: modulo, slots: 4' '{address: a, replicas: r, primary: r}' b
	map new.yaml 'placement: modulo, slots: 4' r c
	# shellcheck disable=SC2016
	slotctl migrate old.yaml new.yaml --hook 'echo $SLOTLB_FROM $SLOTLB_TO >>calls' 2>progress
	expect_eq "$(<calls) $(slotctl -f old.yaml table m | cut -f2 | xargs)" "b c r c r c"
}

test_progress_that_no_migration_made_is_refused() {
	local progress='migration: {committed: 2, marked: 2, target: {name: m, slots: 4'

	map m.yaml "slots: 4, $progress}}" a b
	expect_exit 1 "does not fit" slotctl -f m.yaml locate m key --replicas 2
	expect_exit 1 "does not fit" slotctl apply m.yaml
	map m.yaml "slots: 4, $progress, listen: 192.0.2.9:80/tcp, backends: [192.0.2.1]}}" a b
	expect_exit 1 "must be a shard map" slotctl -f m.yaml locate m key
	map m.yaml 'slots: 4' a b
	slotctl apply m.yaml
	map m.yaml "slots: 4, $progress, backends: [c]}}" a b
	expect_exit 1 "the stored map has none" slotctl apply m.yaml
}

test_a_json_map_stays_json_and_readable() {
	map old.json 'placement: range' a
	map new.yaml 'placement: range' a '{address: b, start: "k\x7f"}'
	expect_exit 1 "could not read the map" slotctl migrate old.json new.yaml --hook true
	expect_eq "$(owners old.json z)" a
	map new.yaml 'placement: range' a '{address: b, start: ké}'
	slotctl migrate old.json new.yaml --hook true 2>progress
	expect_eq "$(jq -r '.services[0].backends[1].start' old.json)" ké
}

# Both drafts say what they do only beside the map that they were made from.
test_a_resumed_run_ends_where_an_unbroken_one_would() {
	local draft

	for draft in '' ', {address: c, slots: 42-63, weight: 6}'; do
		map old.yaml 'placement: slots, slots: 64' '{address: a, slots: 0-20}' \
			'{address: b, slots: 21-41}' '{address: c, slots: 42-63}'
		map new.yaml 'placement: slots, slots: 64' '{address: a, slots: 0-20}' \
			"{address: b, slots: 21-41}$draft"
		cp old.yaml unbroken.yaml
		slotctl migrate unbroken.yaml new.yaml --hook true --json >whole 2>progress

		: >calls
		expect_exit 1 "status 1" slotctl migrate old.yaml new.yaml --batch 1 --hook "$THIRD_CALL exit 1; true"
		expect_eq "$(slotctl plan old.yaml new.yaml --json | jq '.services[0].moved')" "$(jq '.moved - 2' whole)"
		slotctl migrate old.yaml new.yaml --hook true 2>progress
		slotctl -f old.yaml table m | diff - <(slotctl -f unbroken.yaml table m)
	done
}

test_followers_get_no_commands_from_a_migration() {
	local secrets="check: 'http://:80/?key=hush', promote-hook: 'redis-cli -a hush'"

	map old.yaml "$secrets" 192.0.2.1
	map new.yaml "$secrets" 192.0.2.2
	slotctl apply old.yaml
	expect_exit 1 "status 1" slotctl migrate new.yaml --hook false
	serve slotctl follow m followed.yaml
	wait_for 10 test -s followed.yaml
	expect_eq "$(slotctl -f followed.yaml table m | awk 'NF == 3' | wc -l)" 128
	not grep -q hush followed.yaml
}

test_the_hook_reads_the_store_that_is_migrated() {
	local store=(--store etcd://127.0.0.1:2379)

	serve etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 \
		--advertise-client-urls http://127.0.0.1:2379
	map old.yaml 'slots: 64' a b c
	map new.yaml 'slots: 64' a b c d
	slotctl apply old.yaml
	wait_for 30 slotctl "${store[@]}" apply old.yaml 2>refusals
	fill
	slotctl "${store[@]}" migrate new.yaml --hook "$HOOK" 2>progress
	expect_in_place -f new.yaml
}

run_cases "$@"
