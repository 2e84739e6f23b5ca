#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# status, top, the log, metrics, and the files for Prometheus, Grafana and systemd.

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "$0")/lib.sh"

test_status_says_why() {
	lab_up 1
	expect_exit 1 "not ready: eth0 does not run slotlb" ctl status
	ctl load
	expect_exit 1 "it has no services" ctl status
	ctl service add web "$VIP4:80/tcp"
	expect_exit 1 "service web: it has no backends" ctl status
	ctl add web 10.9.9.9
	expect_exit 1 "no backend can be reached" ctl status
	ctl add web 192.0.2.11
	expect_exit 0 "ready: 1 service, 1 of 2 backends serving, controller not running" ctl status
	ctl service add other "$VIP4:81/tcp" --check "{kind: tcp, fall: 1000}"
	run_start
	ctl add other 192.0.2.11
	expect_exit 1 "service other: no backend has passed its check yet" ctl status
	ctl status web >/dev/null
	expect_exit 1 'no service "nothing"' ctl status nothing
	ctl weight other 192.0.2.11 0
	expect_eq "$({ ctl status --json || true; } | jq -c '[.ready, .controller, .problems]')" \
		'[false,true,["service other: every backend is drained or has weight 0"]]'
	run_stop
	ip_on director link set dev eth0 xdp off
	ip_on director link set dev eth0 xdp obj "$BUILD/slotlb.bpf.o" sec xdp
	expect_exit 1 "service web: it is stored, but has no table" ctl status
}

# expect_logged_once TEXT COMMAND...
expect_logged_once() {
	local before

	before=$(wc -l <"$TMP/run.log")
	"${@:2}"
	wait_for 10 logged "$1"
	expect_eq "$(tail -n +$((before + 1)) "$TMP/run.log")" "slotctl: $1"
}

test_each_change_is_one_line() {
	local state="the desired state"

	web_up 2 none
	wait_for 10 logged "192.0.2.12 has joined"
	expect_logged_once "web: 192.0.2.11 has weight 3: changed from 1 in $state" \
		ctl weight web 192.0.2.11 3
	expect_logged_once "web: 192.0.2.11 is draining: drained in $state" ctl drain web 192.0.2.11
	expect_logged_once "web: 192.0.2.11 takes new flows again: undrained in $state" \
		ctl undrain web 192.0.2.11
	expect_logged_once "web: idle-timeout is now \"5s\": set in $state" \
		ctl service set web --idle-timeout 5s
	expect_logged_once "web: seed has changed: set in $state" ctl service set web --seed hush
	expect_logged_once "web: 192.0.2.12 is gone: removed from $state" \
		ctl remove web 192.0.2.12 --force
	expect_logged_once "web: service removed from $state" ctl service remove web
	run_stop
}

test_metrics_agree_with_show_and_satisfy_promtool() {
	local shown labels='service="web",backend="192.0.2.11"'

	web_up 2 "{kind: tcp, $QUICK}"
	ctl add web 10.9.9.9 --name 'a"b\c}é'
	ctl service add map --check tcp
	ctl add map 192.0.2.11:80
	wait_for 10 logged "map: 192.0.2.11:80 is up"
	answers 20 >/dev/null
	ctl drain web 192.0.2.12
	metrics >"$TMP/metrics"
	promtool check metrics <"$TMP/metrics"
	grep -qF 'backend="10.9.9.9",name="a\"b\\c}é",state="unreachable"} 1' "$TMP/metrics"
	shown=$(ctl show --json web | jq -r '.services[0] |
		"\(.moving_slots) \(.backends[1].slots) \(.backends[1].bytes) \(.digest[:12])"')
	expect_eq "$(printf '%d %d %d %012x' "$(metric 'slotlb_service_moving_slots{service="web"}')" \
		"$(metric "slotlb_backend_slots{$labels}")" "$(metric "slotlb_backend_bytes_total{$labels}")" \
		"$(metric 'slotlb_service_table_digest{service="web"}')")" "$shown"

	# Whatever the rules, the dashboard and the manual name is there, and the manual has it all.
	sed -En 's/^(slotlb_[a-z_]+).*/\1/p; s/^# TYPE ([a-z_]+).*/\1/p' "$TMP/metrics" | sort -u >"$TMP/served"
	expect_eq "$(grep -ho 'slotlb_[a-z_]*' "$ROOT"/{monitoring/*,docs/metrics.md} | sort -u |
		comm -23 - "$TMP/served")" "" "unknown metrics"
	expect_eq "$(awk '$2 == "TYPE" { print $3 }' "$TMP/metrics" | sort |
		comm -23 - <(grep -o 'slotlb_[a-z_]*' "$ROOT/docs/metrics.md" | sort -u))" "" "undocumented metrics"
	run_stop
}

http_status() {
	on director curl -s -o /dev/null -w '%{http_code}' "$@"
}

test_nothing_listens_unasked_and_nothing_can_be_changed() {
	lab_up 0
	spawn director slotctl -d eth0 run 2>"$TMP/run.log"
	CONTROLLER=$!
	wait_for 10 logged "running on"
	expect_eq "$(on director ss -Hlntux)" ""
	run_stop
	expect_exit 2 "'9180' is not an address and a port" ctl run --metrics 9180
	SLOTLB_ROUTE_TABLE=main expect_exit 1 "SLOTLB_ROUTE_TABLE: 'main'" ctl run
	expect_exit 1 "cannot serve metrics on 192.0.2.99:9180" ctl run --metrics 192.0.2.99:9180
	run_start
	expect_eq "$(http_status -X POST "$LAB_METRICS/metrics") $(http_status "$LAB_METRICS/x")" "501 404"
	expect_eq "$(http_status -I "$LAB_METRICS/metrics")" 200
	run_stop
}

test_rules_and_dashboard() {
	promtool check rules "$ROOT/monitoring/alerts.yaml" >/dev/null
	promtool test rules "$ROOT/selftests/controller/alerts.promtool.yaml" >/dev/null
	jq '{groups: [{name: "panels", rules: [.panels[].targets[].expr | gsub("\\$__rate_interval"; "1m")]
		| to_entries | map({record: "panel\(.key)", expr: .value})}]}' \
		"$ROOT/monitoring/dashboard.json" >"$TMP/panels.yaml"
	expect_match "$(promtool check rules "$TMP/panels.yaml")" "SUCCESS: [1-9][0-9] rules"
}

test_dashboard_compares_tables_within_a_fleet() {
	jq '{tests: [{interval: "1m",
		input_series: [["east", 1, 7], ["east", 2, 7], ["west", 3, 8]] | map({values: "\(.[2])",
			series: "slotlb_service_table_digest{job=\"\(.[0])\", instance=\"\(.[1])\", service=\"web\"}"}),
		promql_expr_test: [{eval_time: "0m", exp_samples: [{labels: "{}", value: 0}],
			expr: .panels[] | select(.title | test("differ")).targets[0].expr | gsub("\\$[a-z]+"; ".*")}]}]}' \
		"$ROOT/monitoring/dashboard.json" >"$TMP/fleets.yaml"
	promtool test rules "$TMP/fleets.yaml" >/dev/null
}

test_top_shows_rates() {
	local rates

	web_up 2 none
	ctl weight web 192.0.2.12 0
	load_start
	rates=$(ctl top --json -n 2 --interval 500ms | jq -sr '.[1].services[0] |
		[.packets_per_second, .backends[].packets_per_second, .bits_per_second / .packets_per_second / 8]
		| map(round) | join(" ")')
	read -ra rates <<<"$rates"
	# 45 connections ask at most 40 times a second, each time with one packet or two.
	expect_between "${rates[0]}" 45 3700 "packets a second"
	expect_eq "${rates[1]} ${rates[2]}" "${rates[0]} 0"
	expect_between "${rates[3]}" 52 81 "bytes a packet"
	expect_match "$(ctl top --interval 200ms)" "web .*100.0%.*192.0.2.11 +up .*100.0%.*192.0.2.12 +up +0 +0"
	run_stop
}

top_has() {
	grep -q "$1" "$TMP/top"
}

test_top_takes_no_old_traffic_for_a_rate() {
	lab_up 2
	nginx_start b1
	ctl load
	ctl service add web "$VIP4:80/tcp" --idle-timeout 0
	ctl add web 192.0.2.11
	answers 5 >/dev/null
	ctl add web 192.0.2.12
	ctl remove web 192.0.2.11
	spawn director slotctl -d eth0 top --json --interval 50ms -n 10000 >"$TMP/top"
	wait_for 10 top_has 192.0.2.12
	not top_has 192.0.2.11
	ctl add web 192.0.2.11
	wait_for 10 top_has 192.0.2.11
	expect_eq "$(grep -m1 192.0.2.11 "$TMP/top" | jq '.services[0].packets_per_second')" 0
}

test_top_fills_the_terminal() {
	lab_up 0
	ctl load
	ctl service add big "$VIP4:80/tcp"
	ctl service add small "$VIP4:81/tcp"
	ctl add big 10.1.0.{1..30} 2>/dev/null
	ctl add small 10.2.0.{1..2} 2>/dev/null
	on director script -qec 'stty rows 24; slotctl -d eth0 top -n 1 --interval 10ms' /dev/null \
		</dev/null >"$TMP/top"
	expect_eq "$(wc -l <"$TMP/top") $(grep -cF 10.2.0. "$TMP/top")" "23 2" "lines, and those of small"
}

test_unit_verifies_and_the_controller_notifies() {
	sed "s|@BINDIR@|$BUILD|" "$ROOT/systemd/slotlb@.service.in" >"$TMP/slotlb@.service"
	expect_eq "$(systemd-analyze verify --man=no "$TMP/slotlb@eth0.service" 2>&1)" ""
	systemd-analyze security --offline=true --threshold=40 "$TMP/slotlb@.service" >/dev/null

	lab_up 0
	spawn director python3 -uc 'import socket, sys
s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
s.bind(sys.argv[1])
for _ in range(100): print(s.recv(100).decode())' "$TMP/notify" >"$TMP/heard"
	wait_for 10 test -S "$TMP/notify"
	NOTIFY_SOCKET=$TMP/notify run_start
	wait_for 10 grep -q WATCHDOG=1 "$TMP/heard"
	run_stop
	wait_for 10 grep -q STOPPING=1 "$TMP/heard"
	expect_eq "$(uniq "$TMP/heard" | xargs)" "READY=1 WATCHDOG=1 STOPPING=1"
}

run_cases "$@"
