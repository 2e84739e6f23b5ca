#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: guest
# `slotctl import ipvsadm` on what a real ipvsadm saves.

# shellcheck source=selftests/controller/ipvs.sh
source "$(dirname "$0")/ipvs.sh"

test_what_ipvsadm_saves_is_imported() {
	modprobe -a ip_vs ip_vs_{mh,sh,rr,wlc}
	host_add ipvs
	on ipvs ipvsadm --restore <"$RULES"
	on ipvs ipvsadm-save -n >"$TMP/saved"
	expect_eq "$(wc -l <"$TMP/saved")" "$(wc -l <"$RULES")" rules
	expect_import "$TMP/saved"
}

run_cases "$@"
