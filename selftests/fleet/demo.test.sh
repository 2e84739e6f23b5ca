#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow
# scripts/demo --fleet, as the manual has a user run it.
source "$(dirname "$0")/../lib.sh"

test_breaks_nothing_and_cleans_up() {
	local namespaces

	namespaces=$(ip netns list)
	env -u LAB "$ROOT/scripts/demo" --fleet >"$TMP/output"
	expect_eq "$(awk '/ of 600/ { print $1 }' "$TMP/output" | xargs)" 'b1 b2 b3 b1 b2 b3 b2 b3 b4'
	grep -q '120 connections held, 0 broke' "$TMP/output"
	expect_match "$(tail -1 "$TMP/output")" 'directors that answer agree'
	expect_eq "$(ip netns list)" "$namespaces"
}

run_cases "$@"
