#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: unsanitized
# The frame itself: whatever is not a pass must count as a failure.
source "$(dirname "$0")/../lib.sh"

# verdict LINE...: the runner's last line for a suite made of these lines.
verdict() {
	printf '%s\n' '#!/bin/bash' "$@" >"$TMP/suite.sh"
	chmod +x "$TMP/suite.sh"
	{ SLOWDOWN=1 "$ROOT/selftests/run" "$TMP/suite.sh" || true; } | tail -1
}

test_passes_are_counted() {
	expect_eq "$(verdict 'echo 1..2; echo ok 1; echo ok 2')" "2 passed, 0 failed"
}

test_skip_fails() {
	expect_eq "$(verdict 'echo 1..2; echo ok 1; echo "ok 2 # SKIP"')" "1 passed, 1 failed"
}

test_empty_suite_fails() {
	expect_eq "$(verdict 'echo 1..0')" "0 passed, 1 failed"
}

test_short_suite_fails() {
	expect_eq "$(verdict 'echo 1..2; echo ok 1')" "1 passed, 1 failed"
}

test_bad_status_fails() {
	expect_eq "$(verdict 'echo 1..1; echo ok 1; exit 3')" "1 passed, 1 failed"
}

test_timeout_fails() {
	expect_eq "$(verdict '# suite: timeout=1' 'sleep 30; echo 1..1; echo ok 1')" \
		"0 passed, 1 failed"
}

test_case_stops_at_first_error_and_cleans_up() {
	expect_eq "$(verdict "source $ROOT/selftests/lib.sh" \
		"test_bad() { defer touch $TMP/undone; false; true; }" \
		'test_good() { true; }' run_cases)" "1 passed, 1 failed"
	test -e "$TMP/undone"
}

test_lab_connects_its_hosts_and_leaves_nothing() {
	(
		scope_begin
		lab_up 1
		on client ping -qc1 -w5 192.0.2.11 >/dev/null
		on client ping -qc1 -w5 2001:db8::1 >/dev/null
	)
	expect_eq "$(ip netns list | grep "$LAB" || true)" ""
}

run_cases "$@"
