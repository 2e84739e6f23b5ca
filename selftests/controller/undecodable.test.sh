#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A stored service, "api", that this slotctl cannot decode, beside a service "web" that it can.
# Both have the same backends. lib/lab.sh and lib/fleet.sh have the topologies.
source "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/lib/fleet.sh
source "$ROOT/selftests/lib/fleet.sh"

CHECK="{url: 'http://:80/healthz', $QUICK}"
API_HOST="[$VIP6]"
DECODE_ERROR="cannot decode a service that is damaged or from a later slotctl: service 'api'"
SUSPENDED="error: api: updates and failover are suspended: $DECODE_ERROR"
RESUMED='api: updates and failover resume'

# sed scripts that make the stored line undecodable.
UNKNOWN_KEY='s/\t{/\t{"future-key":1,/'
UNKNOWN_VALUE='s/\t{/\t{"forward":"future-mode",/'
UNKNOWN_BACKEND_FIELD='s/"192.0.2.11"/{"address":"192.0.2.11","future-field":1}/'
UNKNOWN_HISTORY_ENTRY='s/}$/,"history":[[1,{},"future-item"]]}/'
INVALID_JSON='s/\t{/\t/'

# access_api_line [LINE]
access_api_line() {
	on "${STORE_HOST:-director}" stored_line eth0 api "$@"
}

# make_undecodable SED_SCRIPT: the lines before and after are $DECODABLE_LINE and $UNDECODABLE_LINE.
make_undecodable() {
	DECODABLE_LINE=$(access_api_line)
	UNDECODABLE_LINE=$(sed "$1" <<<"$DECODABLE_LINE")
	access_api_line "$UNDECODABLE_LINE"
}

# start_services [API_SETTING...]: a controller, with web and api on b1 to b3.
start_services() {
	web_up 3 "$CHECK"
	ctl service add api "$API_HOST:80/tcp" --check "$CHECK" "$@"
	ctl add api 192.0.2.1{1,2,3}
	wait_for 10 states_are 'up up up' api
}

# add_services COMMAND...: stores web on b1 to b3 and api on b1 and b2, with that slotctl.
add_services() {
	"$@" service add web "$VIP4:80/tcp" --check "$CHECK" --idle-timeout 1s
	"$@" add web 192.0.2.1{1,2,3}
	"$@" service add api "$API_HOST:80/tcp" --idle-timeout 1s
	"$@" add api 192.0.2.1{1,2}
}

start_without_controller() {
	lab_up 3
	ctl load
	add_services ctl
}

get_decode_metric() {
	metric 'slotlb_trouble{part="decode"}'
}

get_reconcile_count() {
	metric slotlb_reconcile_duration_seconds_count
}

# Measures over 3 s, in which a retry every second would reconcile 3 times. A routine review and
# one scheduled revisit may fall into the interval.
expect_no_retry_loop() {
	local start_count

	start_count=$(get_reconcile_count)
	sleep 3
	expect_between $(($(get_reconcile_count) - start_count)) 0 2 reconciliations
	expect_eq "$(metric slotlb_reconcile_failures_total)" 0
}

# check_failover_and_resume SED_SCRIPT CAUSE
check_failover_and_resume() {
	start_services
	make_undecodable "$1"
	touch "$TMP/b3.sick"
	wait_for 10 states_are 'up up down'
	expect_served_by 'b1 b2'
	ctl service add other "$VIP4:81/tcp"
	expect_served_by 'b1 b2 b3' "$API_HOST"
	ctl service remove other
	expect_served_by 'b1 b2 b3' "$API_HOST"
	expect_exit 0 "warning: service api: updates and failover are suspended: $DECODE_ERROR" ctl status
	expect_match "$(ctl status --json | jq -r 'select(.ready).warnings[]')" "$DECODE_ERROR.*$2"
	expect_eq "$(get_decode_metric)" 1
	expect_eq "$(logged_count "$SUSPENDED.*$2")" 1

	access_api_line "$DECODABLE_LINE"
	wait_for 10 states_are 'up up down' api
	expect_served_by 'b1 b2' "$API_HOST"
	expect_eq "$(get_decode_metric)" 0
	expect_eq "$(logged_count "$DECODE_ERROR") $(logged_count "$RESUMED")" '1 1'
	run_stop
}

test_controller_with_unknown_key_fails_over_other_service() {
	check_failover_and_resume "$UNKNOWN_KEY" future-key
}

test_controller_with_unknown_value_fails_over_other_service() {
	check_failover_and_resume "$UNKNOWN_VALUE" future-mode
}

# The settings are decodable and have a new port, but the index must keep the table's.
test_controller_with_unknown_backend_field_fails_over_other_service() {
	check_failover_and_resume "$UNKNOWN_BACKEND_FIELD; s/:80\/tcp/:82\/tcp/" future-field
}

test_controller_with_unknown_history_entry_fails_over_other_service() {
	check_failover_and_resume "$UNKNOWN_HISTORY_ENTRY" membership
}

test_controller_with_overdue_revisit_does_not_loop() {
	start_services --drain-timeout 2s
	expect_served_by 'b1 b2 b3' "$API_HOST"
	ctl remove api 192.0.2.13
	make_undecodable "$UNKNOWN_KEY"
	wait_for 10 logged "$SUSPENDED"
	sleep 2
	expect_no_retry_loop
	not logged 'api: 192.0.2.13 is gone'
	access_api_line "$DECODABLE_LINE"
	wait_for 10 logged 'api: 192.0.2.13 is gone'
	run_stop
}

test_controller_started_without_table_is_not_ready_until_decodable() {
	start_services
	run_stop
	rm "$TMP/passed"
	ctl export >"$TMP/config.yaml"
	make_undecodable "$UNKNOWN_BACKEND_FIELD"
	ctl unload
	run_start "$TMP/config.yaml"
	touch "$TMP/b3.sick"
	wait_for 10 states_are 'up up down'
	expect_exit 1 "not ready: service api: it has no table: $DECODE_ERROR" ctl status
	expect_exit 1 "$DECODE_ERROR" ctl show api
	ctl status web
	expect_no_retry_loop
	expect_eq "$(logged_count "$DECODE_ERROR")" 1
	access_api_line "$DECODABLE_LINE"
	wait_for 10 states_are 'up up down' api
	ctl status
	run_stop
}

test_index_with_listener_moved_to_other_service_selects_that_service() {
	start_without_controller
	nginx_start b3
	make_undecodable "$UNKNOWN_KEY; s/:80\/tcp/:82\/tcp/"
	ctl service add other "$API_HOST:80/tcp"
	ctl add other 192.0.2.13
	expect_served_by b3 "$API_HOST"
}

test_commands_on_other_services_succeed_and_keep_line() {
	start_without_controller
	make_undecodable "$UNKNOWN_KEY"
	expect_exit 0 "warning: skipping service 'api'" ctl add web 192.0.2.13 --weight 2
	ctl drain web 192.0.2.12 --wait --timeout 20s
	ctl undrain web 192.0.2.12
	ctl drain --all 192.0.2.13 --wait --timeout 20s
	expect_exit 0 "192.0.2.11 is not changed in service 'api'" ctl drain --all 192.0.2.11
	expect_eq "$(ctl table web | cut -f2 | sort -u)" 192.0.2.12
	ctl service add other "$VIP4:81/tcp"
	ctl export web >"$TMP/web.yaml"
	ctl apply "$TMP/web.yaml"
	expect_exit 0 "'api' would be removed" ctl plan --prune "$TMP/web.yaml"
	expect_eq "$(ctl show --json | jq -r '.services[].name' | xargs)" 'api other web'
	ctl unload
	expect_exit 0 "warning: skipping service 'api'" ctl load
	expect_eq "$(ctl show --json | jq -r '.services[].name' | xargs)" 'other web'
	expect_eq "$(access_api_line)" "$UNDECODABLE_LINE"
}

test_commands_on_undecodable_service_fail_except_remove() {
	start_without_controller
	ctl export api >"$TMP/api.yaml"
	make_undecodable "$UNKNOWN_KEY; s/\"listen\":\(\"[^\"]*\"\)/\"listen\":[{},\"future\",\1]/"
	expect_exit 1 "$DECODE_ERROR" ctl add api 192.0.2.13
	expect_exit 1 "$DECODE_ERROR" ctl service set api --slots 1024
	expect_exit 1 "$DECODE_ERROR" ctl apply "$TMP/api.yaml"
	expect_exit 1 "$DECODE_ERROR" ctl export
	expect_exit 1 "'api' and 'other' both listen" ctl service add other "$API_HOST:80/tcp"
	expect_exit 1 "service 'api' is not drained" ctl drain --all 192.0.2.11 --wait --timeout 20s
	expect_eq "$(access_api_line)" "$UNDECODABLE_LINE"
	ctl service remove api
	expect_eq "$(ctl show --json | jq -r '.services[].name')" web
}

test_status_without_table_is_ready_only_if_service_cannot_listen() {
	start_without_controller
	make_undecodable "$INVALID_JSON"
	ctl unload
	ctl load
	expect_exit 1 'not ready: service api: it has no table' ctl status
	access_api_line $'api\t0\t{"future-key":1}\t{}'
	expect_exit 0 'warning: service api: updates and failover are suspended' ctl status
}

start_fleet() {
	local n

	STORE_HOST=router
	fleet_up 1 3 1
	for n in 1 2 3; do
		nginx_start "b$n"
	done
	add_services operator
	wait_for 30 settled 1
	wait_for 30 paths_are 1
}

test_fleet_with_undecodable_service_fails_over_and_keeps_routes() {
	start_fleet
	make_undecodable "$UNKNOWN_KEY"
	touch "$TMP/b3.sick"
	wait_for 10 fleet_is '.directors[0] | .down == 1 and .undecodable == ["api"]'
	expect_served_by 'b1 b2'
	expect_exit 0 "cannot decode service 'api'" operator fleet
	expect_exit 1 "cannot decode service 'api'" operator fleet --check
	expect_exit 0 "warning: director 'd1' cannot decode service 'api'" \
		operator service add other "$VIP4:81/tcp" --wait
	operator drain --all 192.0.2.13 --wait --timeout 30s
	operator drain web 192.0.2.12 --wait --timeout 30s
	expect_exit 0 "warning: skipping service 'api'" operator show
	expect_eq "$(access_api_line)" "$UNDECODABLE_LINE"

	daemon_stop d1 controller TERM
	controller_start 1
	operator service remove other --wait
	paths_are 1
	expect_served_by 'b1 b2' "$API_HOST"
	access_api_line "$DECODABLE_LINE"
	wait_for 30 settled 1
}

# d2 is a mock of an earlier version: d1's report, with api listed as undecodable.
test_fleet_wait_on_service_that_a_director_cannot_decode_fails() {
	local expected_error="the change is stored, but director 'd2' cannot decode service 'api'"

	start_fleet
	operator drain --all 192.0.2.11 --wait --timeout 30s
	etcd_ctl get --print-value-only /slotlb/directors/d1/status | jq -c '.undecodable = ["api"]' |
		etcd_ctl put /slotlb/directors/d2/status
	expect_exit 1 "$expected_error" operator drain api 192.0.2.11 --wait
	expect_exit 1 "$expected_error" operator drain --all 192.0.2.11 --wait
	expect_exit 1 "$expected_error" operator add api 192.0.2.12 --wait
	expect_exit 0 "warning: director 'd2'" operator drain web 192.0.2.11 --wait
}

run_cases "$@"
