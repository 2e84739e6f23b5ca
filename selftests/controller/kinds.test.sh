#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each kind of check against a real server, and the ways that a probe has to go.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

FAST="$QUICK, rise: 1, fall: 1, hold-down: 0"
SERIAL=0

case_setup() {
	lab_up 1
	run_start
}

# expect_verdict up|down SETTINGS [CAUSE]: of a new service, at $LISTEN, whose backend is $BACKEND.
expect_verdict() {
	local name=s$((++SERIAL))

	ctl service add $name "${LISTEN:-$VIP4:80/tcp}" --check "{$2, $FAST}"
	ctl add $name "${BACKEND:-192.0.2.11}"
	wait_for 10 logged "$name: .* is (up|down)"
	expect_match "$(grep -Em1 "$name: .* is (up|down)" "$TMP/run.log")" "is $1: .*${3:-}"
	ctl service remove $name
}

test_tcp() {
	nginx_start b1
	expect_verdict up "kind: tcp"
	expect_verdict down "url: 'tcp://:81'" "$VIP4:81: Connection refused"
	LISTEN=$VIP4/tcp expect_verdict up "kind: tcp, port: 80"
	run_stop
}

test_http() {
	nginx_start b1 'location /moved { return 302 /; } location /cut { return 444; }
		location /endless { alias '"$TMP"'/endless; }'
	truncate -s 100G "$TMP/endless"
	expect_verdict up "url: 'http://example.test/healthz?deep=1', body: is well"
	expect_eq "$(tail -n 1 "$TMP/b1.log")" "$VIP4 example.test - /healthz?deep=1"
	expect_verdict up "kind: http, path: /healthz, target: backend"
	expect_eq "$(tail -n 1 "$TMP/b1.log")" "192.0.2.11 192.0.2.11 - /healthz"
	expect_verdict down "kind: http, body: b2" "the body lacks 'b2'"
	expect_verdict up "kind: http, path: /moved"
	expect_verdict down "kind: http, path: /moved, status: 200" "status 302"
	expect_verdict down "kind: http, path: /cut" "Empty reply"
	expect_verdict up "kind: http, path: /endless"
	touch "$TMP/b1.sick"
	expect_verdict down "kind: http, path: /healthz" "status 503"
	expect_verdict up "kind: http, path: /healthz, status: [200, 500-503]"
	run_stop
}

certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example.test \
		-addext subjectAltName=DNS:example.test -keyout "$TMP/$1.key" -out "$TMP/$1" 2>/dev/null
}

test_https() {
	local tls="kind: https, port: 443, path: /healthz"

	certificate cert
	nginx_start b1 "listen 443 ssl; ssl_certificate $TMP/cert; ssl_certificate_key $TMP/cert.key;"
	expect_verdict up "$tls, host: example.test, ca-file: $TMP/cert"
	expect_eq "$(tail -n 1 "$TMP/b1.log")" "$VIP4 example.test example.test /healthz"
	FAST="timeout: 10s, fall: 1" \
		expect_verdict down "$tls, host: example.test" "self.signed certificate"
	expect_verdict down "$tls, host: other.test, ca-file: $TMP/cert" "no alternative certificate"
	expect_verdict down "$tls, ca-file: $TMP/cert" "no alternative certificate"
	expect_verdict up "$tls, insecure: true"
	expect_verdict down "kind: https, insecure: true" "wrong version number"

	# A file of authorities that is renewed counts without a restart.
	certificate other
	ctl service add renewed "$VIP4:80/tcp" --check "{$tls, host: example.test, ca-file: $TMP/other, $FAST}"
	ctl add renewed 192.0.2.11
	wait_for 10 states_are down renewed
	cp "$TMP/cert" "$TMP/other"
	wait_for 10 states_are up renewed
	run_stop
}

test_dns() {
	local LISTEN=$VIP4:53/udp

	expect_verdict down "kind: dns" "no answer"
	spawn b1 dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/test/ \
		--host-record=www.test,192.0.2.80 2>/dev/null
	wait_for 10 listening b1 53
	expect_verdict up "kind: dns"
	expect_verdict up "url: 'dns:///www.test'"
	expect_verdict down "kind: dns, query: www.test, record: AAAA" "no record for www.test"
	expect_verdict down "kind: dns, query: nothing.test" NXDOMAIN
	expect_verdict down "kind: dns, query: www.example" REFUSED
	LISTEN="[$VIP6]:53/udp" expect_verdict up "url: 'dns:///www.test'"
	run_stop
}

test_exec() {
	nginx_start b1
	expect_verdict up "kind: exec, command: [curl, -sf, 'http://{backend}:{port}/healthz']"
	expect_verdict down "kind: exec, command: [curl, -sf, 'http://{backend}:81']" "status 7"
	expect_verdict down "kind: exec, command: [/no/such/program]" "cannot run '/no/such/program'"
	expect_verdict up "kind: exec, command: [touch, '$TMP/a b; \$PATH {service-address}']"
	[[ -e "$TMP/a b; \$PATH $VIP4" ]]
	expect_verdict up "kind: exec, command: [cp, /proc/self/environ, $TMP/environ]"
	expect_eq "$(grep -zv ^PATH= "$TMP/environ" | xargs -0)" \
		"SLOTLB_BACKEND=192.0.2.11 SLOTLB_PORT=80 SLOTLB_SERVICE_ADDRESS=$VIP4"
	expect_verdict down "kind: exec, command: [sh, -c, 'sleep 600 & wait']" "no answer"
	wait_for 5 only_the_controller_runs
	run_stop
}

children_are() {
	[[ $(ps -o pid= --ppid "$CONTROLLER" | wc -l) == "$1" ]]
}

# None can end until the lock is let go, and no second attempt comes to make up for a lost one.
test_exec_checks_over_the_limit_wait_their_turn() {
	exec 8>"$TMP/gate"
	flock 8
	ctl service add map --check "{kind: exec, command: [flock, -s, $TMP/gate, 'true'],
		interval: 1h, timeout: 5m}"
	ctl add map 192.0.2.11:{1..300}
	wait_for 30 children_are 256
	flock -u 8
	wait_for 30 logged "is up" 300
	run_stop
}

only_the_controller_runs() {
	[[ $(ip netns pids "$LAB-director") == "$CONTROLLER" && ! $(ps -o pid= --ppid "$CONTROLLER") ]]
}

test_every_pair_of_families() {
	local LISTEN BACKEND vip

	nginx_start b1
	for BACKEND in 192.0.2.11 2001:db8::11; do
		for vip in "$VIP4" "$VIP6"; do
			[[ $vip == *:* ]] && LISTEN="[$vip]:80/tcp" || LISTEN=$vip:80/tcp
			expect_verdict up "url: 'http://web/healthz'"
			expect_eq "$(tail -n 1 "$TMP/b1.log")" "$vip web - /healthz"
		done
	done
	ip_on b1 address del "$VIP6/128" dev lo
	LISTEN="$VIP4:80/tcp,[$VIP6]:80/tcp" expect_verdict down "kind: tcp" "$VIP6]:80: no answer"
	run_stop
}

test_director_that_holds_the_address_and_filters_by_reverse_path() {
	nginx_start b1
	on director sysctl -qw net.ipv4.conf.all.rp_filter=1
	ip_on director address add "$VIP4/32" dev lo
	expect_verdict up "url: 'http://web/healthz'"
	expect_eq "$(tail -n 1 "$TMP/b1.log")" "$VIP4 web - /healthz"

	BACKEND=192.0.2.1 expect_verdict down "kind: tcp" "Connection refused"
	nginx_start director
	BACKEND=192.0.2.1 expect_verdict up "kind: http, body: director"
	ip_on director address del "$VIP4/32" dev lo
	BACKEND=192.0.2.1 expect_verdict down "kind: tcp" "Cannot assign requested address"
	run_stop
}

test_identical_checks_share_a_probe() {
	local port

	nginx_start b1
	for port in 80 81 82; do
		ctl service add "s$port" "$VIP4:$port/tcp" --check "{url: 'http://:80/healthz', interval: 1h}"
	done
	run_stop
	for port in 80 81 82; do
		ctl add "s$port" 192.0.2.11
	done
	run_start
	wait_for 10 test -s "$TMP/b1.log"
	expect_eq "$(metric slotlb_probes) $(wc -l <"$TMP/b1.log")" "1 1"

	# One that joins a probe between its attempts does not wait for the next.
	ctl service add late "$VIP4:83/tcp" --check "{url: 'http://:80/healthz', interval: 1h}"
	ctl add late 192.0.2.11
	wait_for 10 states_are up late
	ctl service set s82 --check "{url: 'http://:80/healthz', interval: 2h}"
	wait_for 10 logged "s82: check has changed"
	expect_eq "$(metric slotlb_probes)" 2
	run_stop
}

run_cases "$@"
