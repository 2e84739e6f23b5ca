#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# `plan` and `compare`, held against the tables and answers that they predict.
source "$(dirname "$0")/lib.sh"

WEB='listen: 198.51.100.1:80/tcp'

# planned FIELD ARGUMENT...: of the plan's first service.
planned() {
	slotctl plan --json "${@:2}" | jq -c ".services[0] | $1"
}

differing_lines() {
	paste "$1" "$2" | awk '$(NF / 2) != $NF' | wc -l
}

test_moves_are_those_of_the_tables() {
	map old.yaml '' 192.0.2.{1..100}
	map new.yaml '' 192.0.2.{2..100}
	slotctl -f old.yaml table m >old
	slotctl -f new.yaml table m >new
	expect_eq "$(planned .moved old.yaml new.yaml)" "$(differing_lines old new)"
	expect_eq "$(planned '.backends[0].share_before * 65536 | round' old.yaml new.yaml)" \
		"$(grep -c '2\.1$' old)"
	expect_between "$(planned .least old.yaml new.yaml)" "$(grep -c '2\.1$' old)" "$(differing_lines old new)"
}

test_people_see_additions_removals_and_shares() {
	map old.yaml 'placement: slots, slots: 100' a b
	map new.yaml 'placement: slots, slots: 100, balance-factor: 150' '{address: b, weight: 3}' c
	slotctl plan old.yaml new.yaml | diff - <(
		cat <<-'EOF' | sed 's/^|//'
			|m: changed
			|  balance-factor: default -> 150
			|    BACKEND  WEIGHT  BEFORE   AFTER
			|  - a             1  50.00%       -
			|  ~ b        1 -> 3  50.00%  75.00%
			|  + c             1       -  25.00%
			|  50 of 100 slots move (50.00%); the least possible is 50
			|  the busiest backend has 1.000 times its share, and had 1.000
			|  `migrate` moves the data too; `apply --force` changes only the map
		EOF
	)
	expect_eq "$(slotctl plan old.yaml old.yaml)" "No changes."
}

test_own_keys_are_counted_as_locate_places_them() {
	local settings

	keys 5000 >keys.txt
	for settings in '' 'hash: ketama' 'vnodes: 50' 'hash: kafka, slots: 12' 'hash: solr, slots: 7'; do
		map old.yaml "$settings" a b c
		map new.yaml "$settings" a b c d
		slotctl -f old.yaml locate m - <keys.txt >old
		slotctl -f new.yaml locate m - <keys.txt >new
		expect_eq "$(planned '[.total, .moved]' old.yaml new.yaml --keys keys.txt)" \
			"[5000,$(differing_lines old new)]"
		expect_between "$(planned '.moved_share * 5000 | round' old.yaml new.yaml)" \
			$(($(differing_lines old new) - 150)) $(($(differing_lines old new) + 150)) "$settings"
	done
}

test_blank_lines_are_not_counted_as_keys() {
	map old.yaml '' a
	map new.yaml '' b
	expect_eq "$(printf 'x\r\n\r\ny\n\n' | planned '[.total, .moved]' old.yaml new.yaml --keys -)" '[2,2]'
}

test_another_hash_is_sampled() {
	map old.yaml 'hash: ketama' a b c d
	map new.yaml '' a b c d
	expect_eq "$(planned '[.basis, (.moved_share * 100 | round)]' old.yaml new.yaml)" '["sample",75]'
}

test_slots_rebalance_by_the_fewest_moves() {
	local listed=('{address: a, slots: 0-99}' '{address: b, slots: 100-199}' '{address: c, slots: 200-299}')
	local settings='placement: slots, slots: 300'

	map old.yaml "$settings" "${listed[@]}"
	map joined.yaml "$settings" "${listed[@]}" d
	map unlisted.yaml "$settings" d c b a
	map left.yaml "$settings" "${listed[@]:1}"
	map heavier.yaml "$settings" '{address: a, slots: 0-99, weight: 2}' "${listed[@]:1}"
	map slip.yaml "$settings" '{address: a, slots: 0-9}' "${listed[@]:1}"
	expect_eq "$(planned .moved old.yaml joined.yaml)" 75
	expect_eq "$(planned .moved old.yaml unlisted.yaml)" 75
	expect_eq "$(planned .moved old.yaml left.yaml)" 100
	expect_eq "$(planned .moved old.yaml heavier.yaml)" 50
	expect_exit 1 "no backend lists slots 10-99" slotctl plan old.yaml slip.yaml
}

test_a_promoted_replica_keeps_its_slots_under_its_own_address() {
	local settings='placement: slots, slots: 120'

	map old.yaml "$settings" '{address: a, replicas: r, primary: r}' b c
	map renamed.yaml "$settings" r b c
	map grown.yaml "$settings" d b c r
	expect_eq "$(planned '[.moved, .backends[].address]' old.yaml renamed.yaml)" '[0,"r","b","c"]'
	expect_eq "$(slotctl compare old.yaml renamed.yaml --json | jq -c '[.placements[3:][].moved]')" \
		'[0,0,0]'
	expect_eq "$(planned .moved old.yaml grown.yaml)" 30
	expect_eq "$(slotctl migrate old.yaml grown.yaml --hook true --json 2>progress | jq .moved)" 30
}

test_what_a_migration_has_committed_counts_as_moved() {
	local settings='placement: modulo, slots: 4' shares='[.moved, (.backends[] | .share_before, .share_after)]'

	map old.yaml "$settings" a
	map new.yaml "$settings" a b
	map edited.yaml "$settings, balance-factor: 150" a
	slotctl apply old.yaml
	expect_exit 1 "the hook exited" slotctl migrate new.yaml --batch 1 --hook 'mkdir once'
	expect_eq "$(planned "$shares" edited.yaml)" '[0,0.75,0.75,0.25,0.25]'
	slotctl export >halfway.yaml
	expect_eq "$(planned '[.moved, .backends[].weight_before]' halfway.yaml new.yaml)" '[1,1,1]'
	expect_eq "$(keys 99 | planned '[.moved, .backends[].change]' halfway.yaml halfway.yaml --keys -)" \
		'[0,"unchanged","unchanged"]'
}

test_a_new_seed_is_flagged_and_not_shown() {
	map old.yaml "$WEB" 192.0.2.1 192.0.2.2
	map new.yaml "$WEB, seed: 0xabcdef" 192.0.2.1 192.0.2.2
	expect_eq "$(planned '[.rehashed, .settings.seed.after]' old.yaml new.yaml)" '[true,"(secret)"]'
	expect_exit 0 "every flow is hashed anew" slotctl plan old.yaml new.yaml
}

test_plan_previews_apply_and_changes_nothing() {
	map old.yaml 'hash: redis' a b c
	map new.yaml 'hash: redis' a b c d
	slotctl service add other
	expect_eq "$(planned .change old.yaml)" '"added"'
	slotctl apply old.yaml
	slotctl table m >old
	expect_eq "$(slotctl plan --json new.yaml | jq -c '[.services[] | .name, .moved]')" '["m",4096]'
	expect_eq "$(slotctl plan --json --prune old.yaml | jq -c '[.services[] | .name, .change]')" \
		'["other","removed"]'
	slotctl table m | cmp - old

	slotctl apply new.yaml --force
	slotctl table m >new
	expect_eq "$(differing_lines old new)" 4096
	expect_eq "$(slotctl plan new.yaml)" "No changes."
	expect_eq "$(slotctl apply --json new.yaml | jq .changed)" false
	slotctl export >exported.yaml
	slotctl -f exported.yaml table m | cmp - new
}

test_plan_foretells_a_director_s_table_and_minds_drains() {
	lab_up 4
	ctl load
	map old.yaml "$WEB" 192.0.2.{11..13}
	map new.yaml "$WEB" 192.0.2.{11..13} '{address: 192.0.2.14, weight: 2}'
	ctl apply old.yaml
	ctl drain m 192.0.2.11
	ctl table m >old
	ctl plan new.yaml --json >plan.json
	ctl table m | cmp - old

	ctl apply new.yaml
	ctl table m >new
	expect_eq "$(jq .services[0].moved plan.json)" "$(differing_lines old new)"
	expect_eq "$(jq '.services[0].backends[].share_after * 65536 | round' plan.json | xargs)" \
		"0 $(cut -f2 new | sort | uniq -c | awk '{ print $1 }' | xargs)"
	expect_eq "$(ctl plan new.yaml)" "No changes."
}

test_edits_of_a_stored_map_move_the_fewest_and_raise_the_epoch() {
	slotctl service add m --placement slots --slots 120
	slotctl add m a b c
	slotctl table m >three
	slotctl remove m a --force
	slotctl table m >two
	expect_eq "$(differing_lines three two)" 40
	slotctl weight m b 2 --force
	expect_eq "$(differing_lines two <(slotctl table m))" 20
	expect_eq "$(slotctl export --json | jq '.services[0].epoch')" 3
	expect_exit 1 "set its weight to 0" slotctl drain m b
}

test_no_edit_strands_data_unless_forced() {
	local settings refusal='without their data'

	for settings in '' 'hash: redis' 'hash: ketama' 'hash: kafka, slots: 12' 'vnodes: 9'; do
		map old.yaml "$settings" a b c
		map new.yaml "$settings" a b c d
		slotctl apply old.yaml
		slotctl export >before
		expect_exit 1 "$refusal" slotctl apply new.yaml
		expect_exit 1 "$refusal" slotctl add m d
		expect_exit 1 "$refusal" slotctl remove m a
		expect_exit 1 "$refusal" slotctl weight m a 2
		expect_exit 1 "$refusal" slotctl service set m --hash solr --slots 3 --vnodes ''
		slotctl export | cmp - before
		slotctl add m d --force
		expect_match "$(slotctl table m | cut -f2 | sort -u | xargs)" 'a b c d'
		slotctl service remove m
	done
	map old.yaml 'hash: ketama' a b
	map new.yaml 'hash: ketama' A b
	slotctl apply old.yaml
	expect_exit 1 "$refusal" slotctl apply new.yaml
}

test_edits_that_strand_nothing_need_no_force() {
	map old.yaml 'hash: redis' '{address: a, slots: 0-99, replicas: r}' '{address: b, slots: 100-16383}'
	map failed-over.yaml 'hash: redis' '{address: b, slots: 100-16383}' '{address: r, slots: 0-99}'
	slotctl apply old.yaml
	slotctl add m c --weight 0
	slotctl add m b --zone east --replicas s
	slotctl remove m c
	slotctl apply failed-over.yaml
	expect_eq "$(slotctl table m | uniq -f1 | xargs)" "0 r 100 b"
	slotctl service add turns --hash round-robin
	slotctl add turns a
	slotctl add turns b
}

test_compare_agrees_with_a_plan_for_each_placement() {
	local row settings=('' 'vnodes: 160' 'hash: ketama' 'placement: modulo' 'placement: slots')

	keys 3000 >keys.txt
	map old.yaml '' a b c d
	map new.yaml '' a b c d e
	slotctl compare old.yaml new.yaml --keys - --json <keys.txt >comparison
	for row in "${!settings[@]}"; do
		map one.yaml "${settings[row]}" a b c d
		map other.yaml "${settings[row]}" a b c d e
		expect_eq "$(jq -c ".placements[$row] | [.moved, .peak_after]" comparison)" \
			"$(planned '[.moved, .peak_after]' one.yaml other.yaml --keys keys.txt)"
	done
	expect_eq "$(slotctl compare old.yaml new.yaml | awk '/^(modulo|slots|range)/ {print $1, $5}' | xargs)" \
		"modulo 80.00% slots 20.00% range 50.00%"
}

test_compare_claims_only_what_it_has_counted() {
	map old.yaml 'placement: range' a
	map new.yaml 'placement: range' a '{address: b, start: n}'
	expect_exit 0 "counts ranges, not keys" slotctl compare old.yaml new.yaml
	expect_eq "$(keys 9 | slotctl compare old.yaml new.yaml --keys - | grep -c 'counts ranges' || true)" 0
	map empty.yaml ''
	map turns.yaml 'hash: round-robin' a b
	expect_eq "$(slotctl compare empty.yaml turns.yaml | awk '/^modulo/ {print $5, $6}')" "- -"
	expect_eq "$(slotctl compare turns.yaml turns.yaml --json | jq 'any(.placements[]; .in_use)')" false
}

test_split_moves_only_the_upper_part_of_a_range() {
	printf '%s\n' {a..z} >keys.txt
	map old.yaml 'placement: range' '{address: a, start: c}' '{address: b, start: n}'
	slotctl -f old.yaml split m h c >new.yaml
	expect_eq "$(owners new.yaml a g h m n)" "a a c c b"
	expect_eq "$(planned .moved old.yaml new.yaml --keys keys.txt)" 6
	slotctl -f new.yaml split m h c | cmp - new.yaml
	slotctl -f new.yaml split m b b >lower.yaml
	expect_eq "$(owners lower.yaml a b g h n)" "a b b c b"
	expect_exit 1 "both start at 'n'" slotctl -f old.yaml split m n c
}

run_cases "$@"
