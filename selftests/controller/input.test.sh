#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What users write: the settings of checks, and rules for `slotctl import ipvsadm`.

# shellcheck source=selftests/controller/ipvs.sh
source "$(dirname "$0")/ipvs.sh"

# exported VALUE [LISTEN]: what the value of `check` is exported as.
exported() {
	printf 'services:\n  - name: web\n    listen: %s\n    check: %s\n' "${2:-$VIP4:80/tcp}" "$1" \
		>"$TMP/web.yaml"
	slotctl -f "$TMP/web.yaml" export >"$TMP/again.yaml" || return
	slotctl -f "$TMP/again.yaml" export --json | jq -c '.services[0].check'
}

test_checks_are_exported_in_their_plainest_form() {
	local given expected

	while IFS='|' read -r given expected; do
		expect_eq "$(exported "$given")" "$expected" "$given"
	done <<-'EOF'
		TCP|"tcp"
		none|null
		{kind: tcp, interval: 2s, timeout: 1500ms, fall: 3, rise: 2}|"tcp"
		tcp://:8080|"tcp://:8080"
		http://:80/healthz|"http://:80/healthz"
		http://:80/|"http://:80"
		https://example.test/a?b=c|"https://example.test/a?b=c"
		http://[2001:db8::1]:81|{"kind":"http","port":81,"host":"2001:db8::1"}
		dns://:5353/example.test|"dns://:5353/example.test"
		{kind: http, port: 80, path: /x, interval: 2s, rise: 2}|"http://:80/x"
		{url: 'http://:80', status: '200, 300-302', fall: 1}|{"kind":"http","port":80,"status":[200,"300-302"],"fall":1}
		{kind: exec, command: [a, '', 'b c', 1], hold-down: 0}|{"kind":"exec","command":["a","","b c","1"],"hold-down":"0s"}
	EOF
}

test_bad_checks_are_refused_with_their_line() {
	local given expected

	while IFS='|' read -r given expected; do
		expect_exit 1 "$expected" exported "$given"
		expect_exit 1 "web.yaml:4" exported "$given"
	done <<-'EOF'
		ping|'ping' is not one of tcp, http
		tcp:80|'tcp:80' is neither a kind of check nor a URL
		[tcp]|not a list
		http://:99999/|'99999'
		http://:80/a b|writes as %20
		tcp://:80/x|kind tcp takes no path
		{kind: http, host: "a\r\nX: y"}|is not a host name
		{kind: http, status: 600}|'600' is neither a status
		{kind: https, ca-file: ca.pem}|'ca.pem' is not an absolute path
		{url: 'tcp://:80', port: 81}|both the URL and 'port'
		{port: 80}|give it a `kind`
		{kind: tcp, intervall: 1s}|unknown key 'intervall'
		{kind: tcp, interval: 0}|'0' is not between
		{kind: tcp, rise: 0}|rise: '0'
		{kind: exec}|needs a `command`
		{kind: exec, command: curl -f x}|no shell will split
		{kind: dns, query: a..b}|'a..b' is not a host name
	EOF
	expect_exit 1 "name a port, since '$VIP4/tcp' takes them all" exported tcp "$VIP4/tcp"
}

# The controller logs why it refuses a file.
test_a_password_in_a_bad_check_is_not_repeated() {
	local url

	for url in http://admin:hush@web/healthz https://admin:hush@:443; do
		expect_exit 1 "a URL cannot have a user or a password" exported "$url"
		not grep hush < <(exported "$url" 2>&1 || true)
	done
	expect_exit 1 "split 'mysqladmin ...';" exported "{kind: exec, command: mysqladmin -phush ping}"
	expect_eq "$(exported http://web/a@b)" '"http://web/a@b"'
}

test_rules_are_imported_however_they_were_saved() {
	expect_import "$RULES"
	{ printf '\xef\xbb\xbf# saved\n\n' && sed 's/^/ipvsadm\t/; s/$/ \r/' "$RULES"; } >"$TMP/edited"
	expect_import "$TMP/edited"
}

import_lines() {
	printf '%s\n' "$@" | slotctl import ipvsadm
}

test_bad_rules_are_refused() {
	local service="-t $VIP4:80"

	expect_exit 1 ":1: 'web:http' is not a numeric address" import_lines "-A -t web:http -s rr"
	expect_exit 1 "'IP' is nothing that" import_lines "IP Virtual Server version 1.2.1 (size=4096)"
	expect_exit 1 "no -A rule for $VIP4:80/tcp" import_lines "-a $service -r 192.0.2.11:80 -g"
	expect_exit 1 ":2: '-w' lacks its value" import_lines "-A $service" "-a $service -r 192.0.2.11 -w"
	expect_exit 1 "added twice" import_lines "-A $service" "-A $service"
	expect_exit 1 "no virtual service" import_lines ""
	# Only rules that people wrote have these: ipvsadm does not save them.
	expect_exit 0 "the connection thresholds of 192.0.2.11" import_lines "-A $service" \
		"-a $service -r 192.0.2.11 -g -x 100"
	expect_exit 0 "192.0.2.12 is left out: it is reached in another way" import_lines "-A $service" \
		"-a $service -r 192.0.2.11 -g" "-a $service -r 192.0.2.12 -i"
}

test_what_cannot_be_a_service_or_a_backend_spoils_nothing_else() {
	import_lines "-A -t 0.0.0.0:80 -s sh" "-a -t 0.0.0.0:80 -r 192.0.2.11:80 -g" \
		"-A -t $VIP4:80 -s sh" "-a -t $VIP4:80 -r $VIP4:80 -g" "-a -t $VIP4:80 -r 127.0.0.1:80 -g" \
		"-a -t $VIP4:80 -r 192.0.2.11:80 -i" >"$TMP/imported.yaml" 2>"$TMP/losses"
	expect_eq "$(slotctl -f "$TMP/imported.yaml" export --json |
		jq -r '.services[] | .listen, .forward, .backends[].address' | xargs)" \
		"$VIP4:80/tcp ipip 127.0.0.1 192.0.2.11"
	expect_match "$(<"$TMP/losses")" "server $VIP4:80 is left out.*0.0.0.0:80/tcp: left out"
}

run_cases "$@"
