#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# scripts/demo, as the README has a new user run it.
source "$(dirname "$0")/../lib.sh"

demo() {
	exec env -u LAB TMPDIR="$TMP/demo" "$ROOT/scripts/demo" "$@" >"$TMP/output"
}

case_setup() {
	mkdir "$TMP/demo"
	namespaces=$(ip netns list)
}

expect_nothing_left() {
	expect_eq "$(ip netns list)" "$namespaces"
	expect_eq "$(ls -A "$TMP/demo")" ""
	wait_for 10 not pgrep -f "$TMP/demo" >/dev/null
}

test_balances_breaks_nothing_and_cleans_up() {
	(demo)
	expect_eq "$(awk '/ of 600/ { print $1 }' "$TMP/output" | xargs)" "b1 b2 b3 b1 b2 b3 b4 b1 b2 b4"
	grep -q '120 connections held, 0 broke' "$TMP/output"
	expect_nothing_left
}

test_ctrl_c_cleans_up() {
	local status=0

	# With job control the demo has a process group, and does not ignore the signal.
	set -m
	demo &
	wait_for 60 grep -qs 'Requests split' "$TMP/output"
	kill -INT -- -$!
	wait $! || status=$?
	expect_eq $status 130
	expect_nothing_left
}

test_keep_leaves_a_lab_that_works() {
	(demo --keep)
	sed -n 's/^  \(export \|ip netns \|bash \)/\1/p' "$TMP/output" >"$TMP/advice"
	expect_match "$(no_proxy='*' bash -e "$TMP/advice" | tail -1)" '^b[124]$'
	expect_nothing_left
}

run_cases "$@"
