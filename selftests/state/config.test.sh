#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Configuration files, good and bad, and the command line. No device is involved.
source "$(dirname "$0")/../lib.sh"

SAMPLES=$ROOT/selftests/state/samples

# same FILE: it means what clean.yaml does.
same() {
	expect_eq "$(slotctl -f "$1" export)" "$(slotctl -f "$SAMPLES/clean.yaml" export)"
}

# refused LINE TEXT FILE_LINE...
refused() {
	printf '%s\n' "${@:3}" >"$TMP/f.yaml"
	expect_exit 1 "$TMP/f.yaml:$1: " slotctl -f "$TMP/f.yaml" export
	expect_exit 1 "$2" slotctl -f "$TMP/f.yaml" export
}

# refused_in_web LINE TEXT FILE_LINE...: the lines follow the three that start a service.
refused_in_web() {
	local rest=("${@:3}")

	refused "$1" "$2" services: '- name: web' '  listen: 198.51.100.1:80/tcp' "${rest[@]/#/  }"
}

# many SERVICES BACKENDS
many() {
	awk -v services="$1" -v backends="$2" 'BEGIN {
		print "services:"
		for (s = 0; s < services; s++) {
			printf "- name: s%d\n  listen: 198.51.100.1:%d/tcp\n  backends:\n", s, s + 1
			for (b = 0; b < backends; b++)
				printf "  - 10.0.%d.%d\n", b / 256, b % 256
		}
	}'
}

test_values_are_read() {
	expect_eq "$(slotctl -f "$SAMPLES/clean.yaml" export web --json | jq -c '.services[]')" \
		'{"name":"web","listen":"198.51.100.1:80/tcp","forward":"gue","slots":4096,'`
		`'"seed":"0x0000000000003039","gue-port":6080,"source":"203.0.113.0/24",'`
		`'"idle-timeout":"10s","drain-timeout":"1h30m","backends":[{"address":"192.0.2.11",'`
		`'"name":"web-1","weight":2},{"address":"192.0.2.12"}]}'
}

test_a_map_is_read_with_its_migration() {
	expect_eq "$(slotctl -f "$SAMPLES/maps.yaml" table moving | sed -n '2p; 6p; 9p; 13p' | xargs)" \
		'1 c 5 r:1 c 8 [2001:db8::1]:1 r:1 12 [2001:db8::1]:1'
}

test_other_spellings_mean_the_same() {
	same "$SAMPLES/anchors.yaml"
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$SAMPLES/clean.yaml"; } >"$TMP/windows.yaml"
	same "$TMP/windows.yaml"
	iconv -t UTF-16 "$SAMPLES/clean.yaml" >"$TMP/utf16.yaml"
	same "$TMP/utf16.yaml"
	slotctl -f "$SAMPLES/clean.yaml" export >"$TMP/export.yaml"
	same "$TMP/export.yaml"
	slotctl -f "$SAMPLES/clean.yaml" export --json | jq -c . | same -
	slotctl -f "$SAMPLES/clean.yaml" export --json | jq --tab . | same -
}

test_names_stay_text() {
	local name

	for name in null '~' yes 007 'a: b' '#x' "it's \"é\"" "\$(id)" ' x ' '[1]' '*'; do
		jq -n --arg n "$name" \
			'{services: [{name: "m", backends: [{address: "192.0.2.1", name: $n}]}]}' |
			slotctl -f - export | slotctl -f - export --json >"$TMP/out.json"
		expect_eq "$(jq -r '.services[0].backends[0].name' "$TMP/out.json")" "$name"
	done
}

test_flags_of_free_text_are_not_yaml() {
	slotctl service add m --placement range --promote-hook '{ a; b; }'
	slotctl add m a --name '[a]' --zone '{z}' --start '[k]' --start '{user}1'
	expect_eq "$(slotctl export --json | jq -c '.services[0] | [."promote-hook", .backends[0][]]')" \
		'["{ a; b; }","a","[a]","{z}",["[k]","{user}1"]]'
	expect_exit 1 'not UTF-8' slotctl service set m --promote-hook $'caf\xe9'
}

test_bad_values_are_quoted_with_their_line() {
	refused_in_web 4 "'nat' is not one of l2, ipip, gue" 'forward: nat'
	refused_in_web 4 "'0' is not a whole number" 'slots: 0'
	refused_in_web 4 "'262145' is not a whole number" 'slots: 262145'
	refused_in_web 4 "'soon' is not a duration" 'idle-timeout: soon'
	refused_in_web 4 'not a list' 'forward: [l2]'
	refused_in_web 6 "'192.0.2.300' is not an IP" backends: '- 192.0.2.1' '- address: 192.0.2.300'
	refused_in_web 6 "'-1' is not a whole number" backends: '- address: 192.0.2.1' '  weight: -1'
	refused_in_web 5 "'192.0.2.1:8080' has a port" backends: '- 192.0.2.1:8080'
	refused_in_web 5 "'224.0.0.1' is not the address of one host" backends: '- 224.0.0.1'
	refused_in_web 5 "'198.51.100.1' is the service's address" backends: '- 198.51.100.1'
	refused_in_web 5 "needs an 'address'" backends: '- weight: 2'
	refused_in_web 2 "'round-robin'" 'hash: round-robin'
	refused 2 "'a b' cannot name a service" services: '- name: a b'
	refused 2 "needs a 'name'" services: '- listen: 198.51.100.1:80/tcp'
	refused 3 "'198.51.100.1:80' must end in /tcp" services: '- name: a' '  listen: 198.51.100.1:80'
	refused 3 "'0.0.0.0:80/tcp'" services: '- name: a' '  listen: 0.0.0.0:80/tcp'
	refused 1 "'999'" 'flow-records: 999' 'services: []'
}

test_unknown_and_repeated_keys() {
	refused_in_web 4 "unknown key 'foward'" 'foward: ipip'
	refused_in_web 6 "unknown key 'wieght'" backends: '- address: 192.0.2.1' '  wieght: 2'
	refused_in_web 6 "unknown key 'drained'" backends: '- address: 192.0.2.1' '  drained: true'
	refused_in_web 4 "'listen' is given twice" 'listen: 198.51.100.1:81/tcp'
	refused 1 "unknown key 'service'" service: '- name: web'
}

test_duplicates() {
	refused_in_web 7 "duplicate backend '2001:db8::1'" backends: '- 2001:db8::1' '- 192.0.2.1' \
		'- 2001:DB8:0::1'
	refused_in_web 6 "named 'a'" backends: '- {address: 192.0.2.1, name: a}' \
		'- {address: 192.0.2.2, name: a}'
	refused 3 "duplicate service 'web'" services: '- name: web' '- name: web'
	refused 5 "'a' and 'b' both listen on '198.51.100.1:80/tcp'" services: '- name: a' \
		'  listen: 198.51.100.1:80/tcp' '- name: b' '  listen: 198.51.100.1:80/TCP'
	echo 'services: [{name: a, listen: 198.51.100.1/tcp}, {name: b, listen: "198.51.100.1:80/tcp"}]' |
		slotctl -f - export >/dev/null
}

test_broken_yaml() {
	refused 3 'put an IPv6 address in quotes' services: '- name: a' '  listen: [2001:db8::1]:80/tcp'
	refused 3 'put an IPv6 address in quotes' services: '- listen:' '  - [2001:db8::1]:80/tcp'
	refused 2 'not tabs' services: $'\t- name: a'
	refused 2 'no-break space' services: $'- name:\xc2\xa0a' '  hash: redis'
	refused 2 'a comment starts with #' '{' '// none yet' '"services": []}'
	refused 1 'surrogates' '{"services": [{"name": "\ud83d\ude00"}]}'
	refused 2 'UTF-8' services: $'- name: caf\xe9 x'
	refused_in_web 4 "'!phrase' is an unknown YAML tag" 'seed: !phrase'
	refused_in_web 4 "'!env' is an unknown YAML tag" 'seed: !env SEED'
	refused_in_web 4 "'!reset' is an unknown YAML tag" 'backends: !reset []'
	expect_exit 0 "name: '7'" slotctl -f - export <<<'services: !!seq [{name: !!str 7}]'
	refused 2 "'*nowhere'" services: '- *nowhere'
	refused 2 'second YAML document' 'services: []' --- 'services: []'
	refused 1 "under 'services'" ''
	refused 1 "under 'services'" services:
	refused 1 'nested more than' "services: $(printf '[%.0s' {1..1000})"
	expect_exit 1 "'$TMP/none'" slotctl -f "$TMP/none" export
	expect_exit 1 'Is a directory' slotctl -f "$TMP" export
	expect_exit 1 'larger than the limit' slotctl -f /dev/zero export
}

test_aliases_cannot_multiply_without_end() {
	local n lines=('x-0: &a0 [x, x, x, x, x, x, x, x]')

	for n in {1..12}; do
		lines+=("x-$n: &a$n [$(printf "*a$((n - 1)), %.0s" {1..8})]")
	done
	refused 8 'over the limit' "${lines[@]}"
}

test_limits() {
	many 4096 1 | slotctl -f - export s4095 >/dev/null
	many 1 4096 | slotctl -f - export >/dev/null
	many 100 2500 | slotctl -f - export s99 >/dev/null
	many 4097 0 | expect_exit 1 '4097 services are over the limit of 4096' slotctl -f - export
	many 1 4097 | expect_exit 1 '4097 backends are over the limit of 4096' slotctl -f - export
	many 4033 62 | expect_exit 1 'over the limit of 250000' slotctl -f - export
}

test_usage() {
	expect_exit 0 'service add' slotctl --help
	expect_exit 0 --idle-timeout slotctl service add --help
	expect_exit 0 --prune slotctl help apply
	expect_match "$(slotctl --version)" '^slotctl [0-9]+\.[0-9]+'
	expect_exit 2 Usage slotctl
	expect_exit 2 "unknown command 'frob'" slotctl frob
	expect_exit 2 'service remove' slotctl service
	expect_exit 2 "unknown option '--frob'" slotctl add web 192.0.2.1 --frob
	expect_exit 2 "'--weight' needs a value" slotctl add web 192.0.2.1 --weight
	expect_exit 2 'needs more arguments' slotctl add web
	expect_exit 2 "unexpected argument 'b'" slotctl apply a b
	expect_exit 2 'does not work on a file' slotctl -f "$SAMPLES/clean.yaml" add web 192.0.2.1
	expect_exit 1 'cannot write' bash -c "slotctl -f $SAMPLES/clean.yaml export >/dev/full"
}

run_cases "$@"
